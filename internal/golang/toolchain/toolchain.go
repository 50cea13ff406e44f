// Package toolchain finds an installation of Go, and builds its tools with our hooks inside.
//
// A patched [Tool] is built from the toolchain's own source by the toolchain's own go command. Our changes
// reach that command as an overlay, so GOROOT is never written to. The result is kept in mlpolicy's cache.
package toolchain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/cache"
)

// supported lists the releases whose source has been read for all that the hooks assume of it.
var supported = []string{"go1.26", "go1.27"}

// A Toolchain is an installation of Go.
type Toolchain struct {
	Version       string
	root, toolDir string
	// whole means that its tools are not pruned (prune.go).
	whole bool
}

// Find returns the toolchain whose tools are in toolDir, which is GOROOT/pkg/tool/OS_ARCH. It must be a supported one.
func Find(toolDir string) (*Toolchain, error) {
	t := &Toolchain{Version: "the toolchain", root: filepath.Join(toolDir, "../../.."), toolDir: toolDir}
	text, err := os.ReadFile(filepath.Join(t.root, "VERSION"))
	if err != nil {
		return nil, t.unsupported(err)
	}
	t.Version, _, _ = strings.Cut(string(text), "\n")
	release, _, _ := strings.Cut(strings.TrimSpace(t.Version), " ") // some vendors add " X:experiment"
	if !slices.Contains(supported, version.Lang(release)) {
		return nil, t.unsupported(errors.New("its compiler is not one that mlpolicy knows"))
	}
	return t, nil
}

func (t *Toolchain) unsupported(why error) error {
	return fmt.Errorf("cannot patch %s in %s: %w\nmlpolicy supports %s; GOTOOLCHAIN selects another toolchain",
		t.Version, t.root, why, strings.Join(supported, " and "))
}

// Exe returns the name of a program's file on this system.
func Exe(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// A Progress is told that a tool of some version of Go is about to be built.
// It returns a writer that gets the name of each package in turn, one a line.
type Progress func(version string) io.WriteCloser

// Patched returns the path of a patched tool, and builds it if the cache has none. ModelFile is the path of generated
// code to compile in, or "". Variant must cover that code and [Tool.SourceHash]. Progress may be nil.
func (t *Toolchain) Patched(ctx context.Context, tool *Tool, variant, modelFile string, progress Progress) (string, error) {
	texts, err := t.stockFiles(tool)
	if err != nil {
		return "", err
	}
	stock, err := cache.ProgramStart(filepath.Join(t.toolDir, Exe(tool.Name)))
	if err != nil {
		return "", err
	}
	key := cache.NewKey(tool.Name, append(texts, variant, t.Version, stock, fmt.Sprint(t.cuts()))...)
	dir, err := cache.GetContext(ctx, key, func(dir string) error {
		model, err := os.ReadFile(modelFile)
		if err != nil && modelFile != "" {
			return err
		}
		files, err := t.Overlay(tool, string(model))
		if err != nil {
			return err
		}
		return t.Build(ctx, tool, dir, files, progress)
	})
	// Other -toolexec programs know a tool by its file name.
	return filepath.Join(dir, Exe(tool.Name)), err
}

// cheapFlags build a tool with the least work. Nobody reads its debug information. A compiler spends less
// on one thread, and other packages keep the other processors busy, except while all wait for package ssa.
var cheapFlags = []string{
	"-pgo=off", "-ldflags=-s -w", "-gcflags=all=-dwarf=false -c=1", "-gcflags=cmd/compile/internal/ssa=-dwarf=false",
}

// Build builds a tool with some files overlaid, and leaves it in dir. The flags do not vary and no path
// of ours reaches the packages that are not patched, so Go's cache serves those to every later build.
func (t *Toolchain) Build(ctx context.Context, tool *Tool, dir string, files map[string]string, progress Progress) error {
	work := filepath.Join(dir, "work")
	defer os.RemoveAll(work)
	args := slices.Concat(cheapFlags, []string{"-v", "-o", filepath.Join(dir, Exe(tool.Name)), "cmd/" + tool.Name})
	cmd, goCache, err := t.Command(ctx, work, files, "build", args...)
	if err != nil {
		return err
	}
	var output bytes.Buffer
	cmd.Stderr = &output
	if progress != nil {
		names := progress(t.Version)
		defer names.Close()
		cmd.Stderr = io.MultiWriter(&output, names)
	}
	// Tools for different models have nearly all their packages in common, so their builds take
	// turns at Go's cache and do not each compile them. Without the lock they still succeed.
	if filepath.IsAbs(goCache) {
		lock, _ := cache.Lock(ctx, filepath.Join(goCache, "mlpolicy.lock"))
		defer lock.Unlock()
	}
	if err := cmd.Run(); err != nil {
		isPackageName := func(line string) bool { return !strings.ContainsAny(line, " \t") }
		messages := slices.DeleteFunc(strings.Split(output.String(), "\n"), isPackageName)
		// The error is not wrapped, or it would pass for that of a child whose messages the user has seen.
		return fmt.Errorf("building cmd/%s of %s: %v\n%s", tool.Name, t.Version, err, strings.Join(messages, "\n"))
	}
	return nil
}

// buildSettings are the variables that change what the go command builds. They are meant for the user's program,
// and not for the tools. Other variables that start with GO may be for a GOCACHEPROG, so those stay.
var buildSettings = strings.Fields(`GOOS GOARCH GO386 GOAMD64 GOARM GOARM64 GOMIPS GOMIPS64 GOPPC64 GORISCV64 GOWASM
	GOFLAGS GOEXPERIMENT GOFIPS140 GO111MODULE GO_EXTLINK_ENABLED GO_LDSO GOCOMPILEDEBUG GOCLOBBERDEADHASH GOSSAFUNC GOSSADIR`)

// fewerCollections lets the heap of each compiler grow fivefold between collections, but to no more than
// package ssa takes under the default settings.
var fewerCollections = []string{"GOGC=400", "GOMEMLIMIT=1GiB"}

// Command returns a go command that sees some files in GOROOT/src, and that targets this machine
// whatever the user's build does. It also returns the command's GOCACHE. Its own files go in work.
func (t *Toolchain) Command(ctx context.Context, work string, files map[string]string, verb string, args ...string) (_ *exec.Cmd, goCache string, _ error) {
	overlay, err := t.writeOverlay(work, files)
	if err != nil {
		return nil, "", err
	}
	goTool := filepath.Join(t.root, "bin", Exe("go"))
	if _, err := os.Stat(goTool); err != nil {
		goTool = "go" // some packagers move it out of GOROOT
	}
	thisToolchain := []string{"GOTOOLCHAIN=local", "GOWORK=off", "GOROOT=" + t.root}

	// The command ignores the settings of "go env -w", but must keep those that say where to put files.
	places := []string{"GOCACHE", "GOCACHEPROG", "GOTMPDIR"}
	query := exec.Command(goTool, append([]string{"env"}, places...)...)
	query.Dir, query.Env, query.Stderr = work, append(os.Environ(), thisToolchain...), os.Stderr
	out, err := query.Output()
	values := strings.Split(string(out), "\n")
	if err != nil || len(values) < len(places) {
		return nil, "", fmt.Errorf("%s env failed: %v", goTool, err)
	}
	cmd := Interruptible(ctx, goTool, append([]string{verb, "-overlay=" + overlay, "-tags=" + hookTag, "-buildvcs=false"}, args...)...)
	cmd.Dir = filepath.Join(t.root, "src", "cmd")
	cmd.Env = slices.DeleteFunc(query.Env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(buildSettings, name)
	})
	goCache, program, temp := values[0], values[1], values[2]
	if program == "" {
		program, err = cacheProgram(filepath.Join(work, "packages"))
	}
	cmd.Env = append(cmd.Env, "GOCACHE="+goCache, "GOCACHEPROG="+program, "GOTMPDIR="+temp)
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		cmd.Env = append(cmd.Env, fewerCollections...)
	}
	// The go command refuses to overlay the module cache, where downloaded toolchains live, so it is given another.
	cmd.Env = append(cmd.Env, "GOENV=off", "CGO_ENABLED=0", "PWD="+cmd.Dir, "GOMODCACHE="+filepath.Join(work, "mod"))
	return cmd, goCache, err
}

// Interruptible returns a go command that is interrupted when ctx is done, and so removes its temporary files.
func Interruptible(ctx context.Context, goTool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, goTool, args...)
	if runtime.GOOS != "windows" { // which has no such signal
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	}
	if ctx.Done() != nil {
		cmd.WaitDelay = 5 * time.Second
	}
	return cmd
}

// writeOverlay writes files under dir/src, and returns the path to give to the go command's -overlay flag.
func (t *Toolchain) writeOverlay(dir string, files map[string]string) (string, error) {
	replace := make(map[string]string)
	for name, text := range files {
		actual := filepath.Join(dir, "src", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(actual), 0o777), os.WriteFile(actual, []byte(text), 0o666)); err != nil {
			return "", err
		}
		replace[filepath.Join(t.root, "src", name)] = actual
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	list := filepath.Join(dir, "overlay.json")
	return list, errors.Join(err, os.WriteFile(list, data, 0o666))
}
