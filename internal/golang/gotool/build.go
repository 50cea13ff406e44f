package gotool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Build is one go build, install, run or test under a policy.
type Build struct {
	// Cmd is ready to run. Its Env and streams may be changed first: with another
	// GOCACHE there, the patched compiler is still not built again.
	Cmd *exec.Cmd

	ctx      context.Context
	policy   *Policy
	line     *commandLine
	toolexec string
}

// Build returns the go command with the given arguments, to run in dir, or in the current
// folder if that is empty. It first builds the compiler that the command will need.
// When ctx is done, the go command is interrupted.
func (p *Policy) Build(ctx context.Context, dir string, args ...string) (*Build, error) {
	line := parseCommandLine(args)
	query := exec.Command("go", line.chdir...)
	query.Dir = dir
	if line.versioned() {
		// The current module's toolchain does not count. If the named one
		// needs a newer toolchain, the shim meets it and patches that.
		query.Env = append(query.Environ(), "GOWORK=off")
		query.Args, query.Dir = query.Args[:1], p.dir
	}
	env, err := Env(query, "GOTOOLDIR", "GOFLAGS")
	if err != nil {
		return nil, err
	}
	chain, err := line.userToolexec(env["GOFLAGS"])
	if err != nil {
		return nil, err
	}
	t, err := findToolchain(filepath.Join(env["GOTOOLDIR"], exe("compile")))
	if err != nil {
		return nil, err
	}
	if _, err := t.compiler(p.setup, p.opts.Progress); err != nil {
		return nil, err
	}
	b := &Build{ctx: ctx, policy: p, line: line}
	if b.toolexec, err = p.toolexecFlag(chain); err != nil {
		return nil, err
	}
	b.Cmd = Command(ctx, slices.Concat(line.chdir, []string{line.verb, b.toolexec}, line.args)...)
	b.Cmd.Dir = dir
	return b, nil
}

// Run runs the build on this process's standard streams, and then writes the decisions to
// the file log. If that is empty, it may replace this process.
func (b *Build) Run(log string) error {
	if b.policy.opts.namesCode() {
		// This compiles, and leaves it to the go command to say why that fails.
		if packages, err := b.Packages(); err == nil {
			if err := b.policy.opts.CheckMatches(packages); err != nil {
				return err
			}
		}
	}
	if log == "" {
		return Exec(b.Cmd)
	}
	runErr := Run(b.Cmd)
	// A test or a program that fails was still built.
	if state := b.Cmd.ProcessState; runErr != nil && (state == nil || !state.Exited() || b.line.verb != "test" && b.line.verb != "run") {
		return runErr
	}
	packages, err := b.Packages()
	if err != nil {
		return cmp.Or(runErr, err)
	}
	return cmp.Or(b.policy.WriteLog(log, packages), runErr)
}

// A Package is one compiled package of a build.
type Package struct {
	ImportPath, Dir string
	// Export is the path of its archive in Go's build cache.
	Export string
}

var errVersioned = errors.New("the go command cannot list what it compiled for pkg@version: build in a checkout of the module")

// Packages returns every package that the build compiles, dependencies first. Those that
// are not in Go's cache get compiled, so this need not follow a run of b.Cmd.
func (b *Build) Packages() ([]Package, error) {
	if b.line.versioned() {
		return nil, errVersioned
	}
	list := []string{"list", b.toolexec, "-deps", "-export", "-buildvcs=false", "-json=ImportPath,Dir,Export"}
	if b.line.verb == "test" {
		list = append(list, "-test")
	}
	cmd := Command(b.ctx, slices.Concat(b.line.chdir, list, b.line.buildFlags, []string{"--"}, b.line.packages)...)
	cmd.Dir, cmd.Env = b.Cmd.Dir, b.Cmd.Env
	packages, err := List[Package](cmd)
	return slices.DeleteFunc(packages, func(pkg Package) bool { return pkg.Export == "" }), err // package unsafe has none
}

// Member returns a file that the hook put in the package's archive.
func (pkg Package) Member(name string) ([]byte, error) {
	f, err := os.Open(pkg.Export)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// Each member has a header of fixed columns, and is padded to an even size.
	var header [60]byte
	for offset := int64(len("!<arch>\n")); ; {
		if _, err := f.ReadAt(header[:], offset); err != nil {
			return nil, fmt.Errorf("the archive of %s has no %s: %w", pkg.ImportPath, name, err)
		}
		size, err := strconv.ParseUint(string(bytes.TrimSpace(header[48:58])), 10, 63)
		if err != nil {
			return nil, fmt.Errorf("the archive of %s is corrupt: %w", pkg.ImportPath, err)
		}
		offset += int64(len(header))
		if string(bytes.TrimSpace(header[:16])) == name {
			return io.ReadAll(io.NewSectionReader(f, offset, int64(size)))
		}
		offset += int64(size + size%2)
	}
}

// Record returns what the policy did to the package.
func (pkg Package) Record() (*wire.Record, error) {
	data, err := pkg.Member(wire.RecordMember)
	if err != nil {
		return nil, err
	}
	return wire.DecodeRecord(data)
}
