package gotool

// This file runs one go command under a policy. It adds the shim to the command line, and afterwards
// finds the packages that were compiled, for the logs and for the checks in match.go.

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
)

// A Build is one go build, install, run or test under a policy.
type Build struct {
	// Cmd is ready to run. Its Env and streams may be changed first: with another
	// GOCACHE there, the patched compiler is still not built again.
	Cmd *exec.Cmd

	ctx      context.Context
	policy   *Policy
	line     *commandLine
	env      map[string]string // some of the go command's variables
	toolexec string
}

// Build returns the go command with the given arguments, to run in dir, or in the current
// folder if that is empty. It first builds the patched tools that the command will need.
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
	env, err := Env(query, "GOTOOLDIR", "GOFLAGS", "GOCACHE", "GOCACHEPROG", "GOARCH", "GOEXPERIMENT")
	if err != nil {
		return nil, err
	}
	chain, err := line.userToolexec(env["GOFLAGS"])
	if err != nil {
		return nil, err
	}
	if err := checkWrappers(chain); err != nil {
		return nil, err
	}
	getenv := func(name string) string { return env[name] }
	for _, tool := range toolchain.Tools {
		if tool == toolchain.Link && p.Settings.Stock {
			continue
		}
		if _, err := p.patched(ctx, tool, env["GOTOOLDIR"], getenv, p.opts.Progress); err != nil {
			return nil, err
		}
	}
	b := &Build{ctx: ctx, policy: p, line: line, env: env}
	b.toolexec, err = p.toolexecFlag(chain, !b.isSet("a"))
	if err != nil {
		return nil, err
	}
	ours := []string{line.verb, b.toolexec}
	if line.verb == "test" && p.opts.Bisect != "" {
		ours = append(ours, "-vet=off") // it would go over every package again, to say the same
	}
	b.Cmd = Command(ctx, slices.Concat(line.chdir, ours, line.args)...)
	b.Cmd.Dir = dir
	return b, nil
}

// Compile returns the packages of the go command with the given arguments, compiled but not linked.
func (p *Policy) Compile(ctx context.Context, dir string, args ...string) ([]Package, error) {
	b, err := p.Build(ctx, dir, args...)
	if err != nil {
		return nil, err
	}
	return b.Packages()
}

func (b *Build) isSet(name string) bool { return b.line.isSet(name, b.env["GOFLAGS"]) }

// run runs the build on this process's standard streams, reports what went amiss, and writes the logs.
// If nothing is left to do afterwards, it gives b.Cmd to finish, which may replace this process.
func (b *Build) run(logs []Log, finish func(*exec.Cmd) error) error {
	opts := &b.policy.opts
	check := (opts.namesCode() || opts.modelCanFail()) && opts.Bisect == "" && !b.line.versioned()
	if b.isSet("n") {
		check, logs = false, nil // it compiles nothing
	}
	// The check comes first where it can, so that a refused program is neither written nor run. It cannot for
	// a test, since only go test knows what that needs. Nor can it under a flag that shows the work being done,
	// since the check compiles the packages and would leave the go command nothing to show.
	if check && b.line.verb != "test" && !b.isSet("v") && !b.isSet("x") && !b.isSet("json") {
		check = false
		// If they do not compile, the go command will say why.
		if packages, err := b.Packages(); err == nil {
			if err := opts.Check(packages, b.linksProgram(packages)); err != nil {
				return err
			}
		}
	}
	if !check && len(logs) == 0 {
		return finish(b.Cmd)
	}
	return b.runAndInspect(logs, check)
}

// runAndInspect runs the build, and then reads its packages for the logs and, if check is set, for what went amiss.
func (b *Build) runAndInspect(logs []Log, check bool) error {
	list := b.Packages
	if b.line.verb == "test" {
		graph, err := b.recordActions(len(logs) > 0)
		if err != nil {
			return err
		}
		defer os.Remove(graph)
		list = func() ([]Package, error) { return readActions(graph, b.env["GOCACHE"]) }
	}
	runErr := Run(b.Cmd)
	// A test or a program that fails was still built.
	state := b.Cmd.ProcessState
	if runErr != nil && (state == nil || !state.Exited() || b.line.verb != "test" && b.line.verb != "run") {
		return runErr
	}
	packages, err := list()
	if err != nil && len(logs) == 0 {
		return runErr // only the warnings are lost
	}
	if err != nil {
		return cmp.Or(runErr, err)
	}
	for _, log := range logs {
		if err := b.policy.writeLog(log, packages); err != nil {
			return err
		}
	}
	if check {
		return cmp.Or(b.policy.opts.Check(packages, b.linksProgram(packages)), runErr)
	}
	return runErr
}

// linksProgram reports whether the packages are those of a whole program, and not of a test or a library.
func (b *Build) linksProgram(packages []Package) bool {
	return b.line.verb != "test" && slices.ContainsFunc(packages, func(pkg Package) bool { return pkg.Name == "main" })
}

var errVersioned = errors.New("the go command cannot list what it compiled for pkg@version: build in a checkout of the module")

// Packages returns every package that the build compiles, dependencies first. Those that
// are not in Go's cache get compiled, so this need not follow a run of b.Cmd.
func (b *Build) Packages() ([]Package, error) {
	if b.line.versioned() {
		return nil, errVersioned
	}
	packages, err := b.listPackages()
	// A GOCACHEPROG may drop its files when the go command ends. Then the packages are listed again
	// without it, which is quick, since the shim has kept their objects.
	gone := func(pkg Package) bool {
		_, err := os.Stat(pkg.Export)
		return err != nil
	}
	if err == nil && b.env["GOCACHEPROG"] != "" && slices.ContainsFunc(packages, gone) {
		return b.listPackages(noCacheProgram)
	}
	return packages, err
}

func (b *Build) listPackages(env ...string) ([]Package, error) {
	list := []string{"list", b.toolexec, "-deps", "-export", "-buildvcs=false", "-json=ImportPath,Name,Dir,Export"}
	if b.line.verb == "test" {
		list = append(list, "-test")
	}
	cmd := Command(b.ctx, slices.Concat(b.line.chdir, list, b.line.buildFlags, []string{"--"}, b.line.packages)...)
	cmd.Dir, cmd.Env = b.Cmd.Dir, append(b.Cmd.Environ(), env...)
	packages, err := List[Package](cmd)
	return slices.DeleteFunc(packages, func(pkg Package) bool { return pkg.Export == "" }), err // package unsafe has none
}
