// Package toolchain finds an installation of Go, and builds its compiler with our hook inside.
package toolchain

import (
	"bytes"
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

	"github.com/gofrs/flock"

	"github.com/mlpolicy/mlpolicy/internal/cache"
)

// supported lists the releases whose compilers have been read for what they assume of inlining.
var supported = []string{"go1.26", "go1.27"}

// A Toolchain is an installation of Go. It is never written to.
type Toolchain struct {
	Root    string
	version string
	sources []string // of the files in patches
	head    string   // of the stock compiler, which includes its build ID
}

// Find returns the toolchain whose compiler is at GOROOT/pkg/tool/OS_ARCH/compile.
func Find(compile string) (*Toolchain, error) {
	t := &Toolchain{Root: Root(compile)}
	var err error
	t.version, err = ReadVersion(t.Root)
	if err != nil {
		t.version = "the toolchain"
		return nil, t.unsupported(err)
	}
	release, _, _ := strings.Cut(strings.TrimSpace(t.version), " ") // some vendors add " X:experiment"
	if !slices.Contains(supported, version.Lang(release)) {
		return nil, t.unsupported(errors.New("its compiler is not one that mlpolicy knows"))
	}
	for _, patch := range patches {
		src, err := os.ReadFile(filepath.Join(t.Root, "src", internalDir, patch.file))
		if err != nil {
			return nil, t.unsupported(err)
		}
		t.sources = append(t.sources, string(src))
	}
	f, err := os.Open(compile)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	head := make([]byte, 32<<10) // as far as the go command looks for a build ID
	n, err := io.ReadAtLeast(f, head, 1)
	t.head = string(head[:n])
	return t, err
}

// Root returns the GOROOT of a tool in GOROOT/pkg/tool/OS_ARCH.
func Root(tool string) string { return filepath.Join(tool, "../../../..") }

func ReadVersion(root string) (string, error) {
	text, err := os.ReadFile(filepath.Join(root, "VERSION"))
	first, _, _ := strings.Cut(string(text), "\n")
	return first, err
}

func (t *Toolchain) unsupported(why error) error {
	return fmt.Errorf("cannot patch %s in %s: %w\nmlpolicy supports %s; GOTOOLCHAIN selects another toolchain",
		t.version, t.Root, why, strings.Join(supported, " and "))
}

func Exe(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// Compiler returns the path of t's compiler with the hook inside, and builds it if the cache has none.
func (t *Toolchain) Compiler(variant string, generate func() ([]byte, error), progress Progress) (string, error) {
	key := cache.NewKey("compiler", append([]string{variant, t.version, t.head}, t.sources...)...)
	dir, err := cache.Get(key, func(dir string) error {
		model, err := generate()
		if err != nil {
			return err
		}
		files, err := t.Overlay(model)
		if err != nil {
			return err
		}
		return t.Build(dir, files, progress)
	})
	// Other -toolexec programs know a tool by its file name.
	return filepath.Join(dir, Exe("compile")), err
}

// Build leaves the compiler in dir. The flags do not vary and no path of ours reaches
// the packages that are not patched, so Go's cache serves those to every later build.
func (t *Toolchain) Build(dir string, files map[string]string, progress Progress) error {
	work := filepath.Join(dir, "work")
	defer os.RemoveAll(work)
	cmd, err := t.Overlaid(work, files, "build", "-v", "-pgo=off", "-gcflags=cmd/...=-dwarf=false", "-ldflags=-s -w",
		"-o", filepath.Join(dir, Exe("compile")), "cmd/compile")
	if err != nil {
		return err
	}
	output := &buildOutput{progress: progress(t.version)}
	defer output.progress.Close()
	// Compilers for different models have nearly all their packages in common, so they take
	// turns at Go's cache rather than each compile them. Without the lock they still succeed.
	cacheDir := lastValue(cmd.Env, "GOCACHE")
	if filepath.IsAbs(cacheDir) {
		lock := flock.New(filepath.Join(cacheDir, "mlpolicy.lock"))
		lock.Lock()
		defer lock.Unlock()
	}
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Run(); err != nil {
		// An [exec.ExitError] would pass for that of a child whose messages the user has seen.
		return fmt.Errorf("building the compiler of %s: %v\n%s", t.version, err, bytes.TrimSpace(output.errors()))
	}
	return nil
}

// buildSettings are the variables that change what the go command builds. They are meant for the user's program,
// and not for the compiler. Others that start with GO may be for a GOCACHEPROG.
var buildSettings = strings.Fields(`GOOS GOARCH GO386 GOAMD64 GOARM GOARM64 GOMIPS GOMIPS64 GOPPC64 GORISCV64 GOWASM
	GOFLAGS GOEXPERIMENT GOFIPS140 GO111MODULE GO_EXTLINK_ENABLED GO_LDSO GOCOMPILEDEBUG GOCLOBBERDEADHASH GOSSAFUNC GOSSADIR`)

// Overlaid returns a go command that sees files in GOROOT, and targets this machine
// whatever the user's build does. Its own files go in work.
func (t *Toolchain) Overlaid(work string, files map[string]string, verb string, args ...string) (*exec.Cmd, error) {
	overlay, err := t.writeOverlay(work, files)
	if err != nil {
		return nil, err
	}
	goTool := filepath.Join(t.Root, "bin", Exe("go"))
	if _, err := os.Stat(goTool); err != nil {
		goTool = "go" // some packagers move it out of GOROOT
	}
	query := exec.Command(goTool)
	query.Dir, query.Env = work, append(os.Environ(), "GOTOOLCHAIN=local", "GOWORK=off", "GOROOT="+t.Root)
	kept, err := Env(query, "GOCACHE", "GOCACHEPROG", "GOTMPDIR")
	if err != nil {
		return nil, err
	}

	cmd := exec.Command(goTool, append([]string{verb, "-overlay=" + overlay, "-tags=" + hookTag, "-buildvcs=false"}, args...)...)
	cmd.Dir = filepath.Join(t.Root, "src", "cmd")
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains(buildSettings, name)
	})
	for name, value := range kept {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, "GOENV=off", "GOTOOLCHAIN=local", "GOWORK=off", "CGO_ENABLED=0", "GOROOT="+t.Root, "PWD="+cmd.Dir,
		// The go command refuses to overlay the module cache, where downloaded toolchains live.
		"GOMODCACHE="+filepath.Join(work, "mod"))
	return cmd, nil
}

func lastValue(env []string, name string) string {
	for _, v := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(v, name+"="); ok {
			return value
		}
	}
	return ""
}

// A Progress is told that the compiler of a version of Go is about to be built.
// It returns a writer that gets the name of each package in turn, one a line.
type Progress func(version string) io.WriteCloser

// Quiet is the Progress that shows nothing.
func Quiet(string) io.WriteCloser { return discard{io.Discard} }

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

// buildOutput takes the stderr of go build -v.
type buildOutput struct {
	progress io.WriteCloser
	text     []byte
}

func (b *buildOutput) Write(p []byte) (int, error) {
	b.text = append(b.text, p...)
	b.progress.Write(p)
	return len(p), nil
}

// errors returns the lines that are not just a package's name.
func (b *buildOutput) errors() (text []byte) {
	for line := range bytes.Lines(b.text) {
		if bytes.ContainsAny(line, " \t") {
			text = append(text, line...)
		}
	}
	return text
}
