package main

import (
	"fmt"
	"log"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A build is a way to compile a program.
type build struct {
	name     string
	policy   string // empty for plain Go
	profiled bool
	flags    []string
}

var (
	stock   = build{name: "stock"}
	control = build{name: "control"}

	plainBuilds = []build{
		control,
		{name: "l", flags: []string{"-gcflags=all=-l"}},
		{name: "pgo", profiled: true},
	}
)

// parseBuilds returns stock, and then the other builds of a list.
func parseBuilds(list string) []build {
	builds := []build{stock}
	for name := range strings.SplitSeq(list, ",") {
		if name == stock.name || name == "" {
			continue
		}
		plain := slices.IndexFunc(plainBuilds, func(b build) bool { return b.name == name })
		if plain >= 0 {
			builds = append(builds, plainBuilds[plain])
			continue
		}
		policy, profiled := strings.CutSuffix(name, "+profile")
		if exists(policy) {
			policy = must(filepath.Abs(policy))
		}
		builds = append(builds, build{name: name, policy: policy, profiled: profiled})
	}
	return builds
}

// binary returns the path of a program as it would be released.
func (e *experiment) binary(b build, p program) string {
	return e.path("bin", strings.ReplaceAll(*target, "/", "-"), url.PathEscape(b.name), p.name)
}

// buildAll leaves it to the go command to see what is up to date, so a policy that has changed is never measured stale.
func (e *experiment) buildAll() {
	if slices.ContainsFunc(e.builds, func(b build) bool { return b.policy != "" }) {
		output(".", "go", "build", "-buildvcs=false", "-o", e.path("mlpolicy"), "./cmd/mlpolicy")
	}
	for _, p := range e.programs {
		for _, b := range e.builds {
			err := e.compile(b, p, e.binary(b, p), "-ldflags=-s -w")
			if err != nil && b.name == stock.name && *target != "" {
				log.Printf("%s does not support %s", p.name, *target)
				break
			}
			exitOn(err)
			if *target == "" {
				e.compileProbed(b, p)
			}
		}
	}
}

func (e *experiment) compile(b build, p program, out string, flags ...string) error {
	command := []string{"go", "build"}
	switch {
	case b.policy != "" && b.profiled:
		command = []string{e.path("mlpolicy"), "go", "--policy", b.policy, "--profile", e.profile(p), "build"}
	case b.policy != "":
		command = []string{e.path("mlpolicy"), "go", "--policy", b.policy, "build"}
	case b.profiled:
		command = append(command, "-pgo="+e.profile(p))
	}
	if b.profiled && !exists(e.profile(p)) {
		return fmt.Errorf("%s has no profile: run the step profile first", p.name)
	}
	command = slices.Concat(command, []string{"-trimpath", "-buildvcs=false", "-o", out}, b.flags, flags, []string{p.pkg})

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = e.source(), os.Stderr
	if *target != "" {
		goos, goarch, _ := strings.Cut(*target, "/")
		cmd.Env = append(cmd.Environ(), "GOOS="+goos, "GOARCH="+goarch)
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	log.Printf("built %s in %.1f s of CPU time", out, cpuSeconds(cmd))
	return nil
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
	commands := output(partial, "go", "list", "-f", `{{if eq .Name "main"}}{{.Dir}}{{end}}`, "./...", "tool")
	for command := range strings.SplitSeq(commands, "\n") {
		exitOn(os.WriteFile(filepath.Join(command, "measure_probe.go"), probeSource, 0o666))
	}
	exitOn(os.Rename(partial, dir))
	return dir
}

func (e *experiment) printSizes() {
	const megabyte = 1e6
	t := e.newTable("Stock size", "%.2f MB")
	for _, p := range e.programs {
		if *target != "" && !exists(e.binary(stock, p)) {
			log.Printf("%s is left out, as it has no stock build for %s", p.name, *target)
			continue
		}
		var sizes []float64
		for _, b := range e.builds {
			sizes = append(sizes, float64(must(os.Stat(e.binary(b, p))).Size()))
		}
		t.addRow(p.name, sizes[0]/megabyte, againstFirst(sizes))
	}
	t.finish()
}
