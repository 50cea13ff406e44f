// This file compiles the programs in each of the ways that are compared. A binary is made when it is first asked for,
// and is kept in the experiment's folder. Its path there has a digest of mlpolicy and of the policy's files,
// so a later run reuses it only as long as those stay the same.

package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/outline"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/models"
)

// A build is a way to compile a program.
type build struct {
	name     string
	policy   string // a bundled name or an absolute path; empty for plain Go
	version  string // a digest of mlpolicy and the policy's files
	profiled bool
	flags    []string
	target   string // GOOS/GOARCH; empty for this machine
}

var stock = build{name: "stock"}

// parseBuilds returns stock, and then the other builds of a list.
func (e *experiment) parseBuilds(list string) []build {
	builds := []build{stock}
	for name := range strings.SplitSeq(list, ",") {
		b := build{name: name}
		switch name {
		case stock.name, "":
			continue
		case "control":
		case "l":
			b.flags = []string{"-gcflags=all=-l"}
		case "pgo":
			b.profiled = true
		case "shapes":
			b.policy = e.shapesPolicy()
		default:
			if parts, ok := strings.CutPrefix(name, "only="); ok {
				b.policy = e.partsPolicy(parts)
				break
			}
			b.policy, b.profiled = strings.CutSuffix(name, "+profile")
			if !must(model.Load(b.policy)).Bundled {
				b.policy = must(filepath.Abs(b.policy))
			}
		}
		builds = append(builds, b)
	}
	return builds
}

// shapesPolicy returns a copy of the folder of the policy size, in which the inliner gives the stock compiler's answer.
func (e *experiment) shapesPolicy() string {
	dir := e.path("shapes")
	exitOn(os.RemoveAll(dir))
	exitOn(os.CopyFS(dir, must(fs.Sub(models.FS, "size"))))
	exitOn(train.WriteModel(dir, stockInliner()))
	return dir
}

// policyVersion builds mlpolicy, which holds the bundled policies, and returns a digest of it and of a policy's own files.
func (e *experiment) policyVersion(policy string) string {
	output(".", "go", "build", "-buildvcs=false", "-o", e.path("mlpolicy"), "./cmd/mlpolicy")
	paths := []string{e.path("mlpolicy")}
	if m := must(model.Load(policy)); !m.Bundled {
		for _, dir := range []string{m.Dir, filepath.Join(m.Dir, shape.Point.Folder), filepath.Join(m.Dir, outline.Point.Folder)} {
			entries, _ := os.ReadDir(dir) // a policy need not have shapes
			for _, entry := range entries {
				if !entry.IsDir() {
					paths = append(paths, filepath.Join(dir, entry.Name()))
				}
			}
		}
	}
	var contents []byte
	for _, path := range paths {
		contents = append(contents, must(os.ReadFile(path))...)
	}
	return digest(contents)
}

func digest(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

// binary returns the path of a program as it would be released.
func (e *experiment) binary(b build, p program) (string, error) {
	return e.compile(b, p, p.name, "-ldflags=-s -w")
}

// compile returns the path of a binary of some name, and makes it unless an earlier run has.
func (e *experiment) compile(b build, p program, name string, flags ...string) (string, error) {
	if b.name == "control" {
		b.name = stock.name
	}
	path := e.path("bin", b.target, filepath.Base(b.name), b.version, name)
	if exists(path) {
		return path, nil
	}

	command := []string{"go", "build"}
	switch {
	case b.policy != "" && b.profiled:
		command = []string{e.path("mlpolicy"), "go", "--policy", b.policy, "--profile", e.profile(p), "build"}
	case b.policy != "":
		command = []string{e.path("mlpolicy"), "go", "--policy", b.policy, "build"}
	case b.profiled:
		command = append(command, "-pgo="+e.profile(p))
	}
	partial := path + ".partial"
	command = slices.Concat(command, []string{"-trimpath", "-buildvcs=false", "-o", partial}, b.flags, flags, []string{p.pkg})

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = e.source(), os.Stderr
	if goos, goarch, ok := strings.Cut(b.target, "/"); ok {
		cmd.Env = append(cmd.Environ(), "GOOS="+goos, "GOARCH="+goarch)
	}
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	log.Printf("built %s in %.1f s of CPU time", path, cpuSeconds(cmd))
	return path, os.Rename(partial, path)
}

// buildAll makes every binary that the measurements need. It drops the programs that stock Go cannot build for another
// target, and those that are to be timed there but cannot run.
func (e *experiment) buildAll() {
	e.programs = slices.DeleteFunc(e.programs, func(p program) bool {
		_, err := e.binary(e.builds[0], p)
		if err != nil && *target != "" {
			log.Printf("%s is left out, as it has no stock build for %s", p.name, *target)
			return true
		}
		exitOn(err)
		return e.launcher != nil && !e.canTime(p)
	})
	if len(e.programs) == 0 {
		log.Fatal("no program is left to measure")
	}
	for _, b := range e.builds {
		for _, p := range e.programs {
			must(e.binary(b, p))
			if *target == "" {
				e.probed(b, p)
			}
		}
	}
}

// source returns a copy of the programs' module, with its dependencies vendored and the probe in each command.
// The module cache could not take the probe, even through an overlay.
func (e *experiment) source() string {
	dir := e.path("source")
	if exists(dir) {
		return dir
	}
	partial := dir + ".partial"
	exitOn(os.RemoveAll(partial))
	exitOn(os.CopyFS(partial, os.DirFS(e.module)))
	output(partial, "go", "mod", "vendor")
	commands := output(partial, "go", "list", "-f", `{{if eq .Name "main"}}{{.Dir}}{{end}}`, e.commands)
	for command := range strings.SplitSeq(commands, "\n") {
		exitOn(os.WriteFile(filepath.Join(command, "measure_probe.go"), probeSource, 0o666))
	}
	exitOn(os.Rename(partial, dir))
	return dir
}
