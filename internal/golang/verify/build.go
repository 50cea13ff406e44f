package verify

// This file makes the two builds of each program among some packages.

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

// Options configure [Packages].
type Options struct {
	Project              *gotool.Project
	Packages, BuildFlags []string
	// Step hears of each thing that takes a while.
	Step func(string)
	// Done gets the report on each program, by its import path. An error from it ends the work.
	Done func(program string, report Report) error
}

// withDWARF are the linker's flags. They undo any that strip the binary, which changes none of its code.
const withDWARF = "-s=false -w=false -compressdwarf=false"

type builder struct {
	Options
	ctx     context.Context
	goflags string
	scratch string
}

// Packages builds each command among the packages with the stock compiler and under its policy, and checks the promises.
func Packages(ctx context.Context, o Options) error {
	env, err := gotool.Env(gotool.Command(ctx), "GOFLAGS")
	if err != nil {
		return err
	}
	b := &builder{Options: o, ctx: ctx, goflags: env["GOFLAGS"]}
	commands, err := b.listCommands()
	if err != nil {
		return err
	}
	b.scratch, err = os.MkdirTemp("", "mlpolicy-verify-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	for _, command := range commands {
		report, err := b.verify(command)
		if err != nil {
			return err
		}
		if err := o.Done(command, report); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) listCommands() (commands []string, err error) {
	args := slices.Concat([]string{"list", "-json=ImportPath,Name"}, b.BuildFlags, []string{"--"}, b.Packages)
	packages, err := gotool.List[gotool.Package](gotool.Command(b.ctx, args...))
	if err != nil {
		return nil, err
	}
	patterns := strings.Join(b.Packages, " ")
	for _, pkg := range packages {
		if pkg.ImportPath == "command-line-arguments" {
			return nil, fmt.Errorf("name packages, not files as in %s", patterns)
		}
		if pkg.Name == "main" {
			commands = append(commands, pkg.ImportPath)
		}
	}
	if commands == nil {
		return nil, fmt.Errorf("%s has no command, so there is no binary to verify", patterns)
	}
	return commands, nil
}

func (b *builder) verify(command string) (Report, error) {
	opts, err := b.Project.Options(command)
	if err != nil {
		return nil, err
	}
	stockPath, ourPath := filepath.Join(b.scratch, "stock"), filepath.Join(b.scratch, "policy")
	b.Step(fmt.Sprintf("building %s: policy", command))
	if err := b.buildUnderPolicy(opts, ourPath, command); err != nil {
		return nil, err
	}
	b.Step(fmt.Sprintf("building %s: stock", command))
	pgo, err := b.stockProfile(opts.Profile, ourPath)
	if err != nil {
		return nil, err
	}
	args := slices.Concat(b.buildArgs(stockPath), pgo, gotool.WithoutPolicy(b.goflags, command))
	if err := runBuild(gotool.Command(b.ctx, args...), command, "with the stock compiler"); err != nil {
		return nil, err
	}
	b.Step("verifying " + command)
	return Binaries(stockPath, ourPath)
}

func (b *builder) buildArgs(output string) []string {
	return slices.Concat([]string{"build", "-trimpath"}, gotool.WithLinkFlags(b.BuildFlags, b.goflags, withDWARF), []string{"-o", output})
}

func (b *builder) buildUnderPolicy(opts gotool.Options, output, command string) error {
	policy, err := gotool.Prepare(opts)
	if err != nil {
		return err
	}
	build, err := policy.Build(b.ctx, "", append(b.buildArgs(output), command)...)
	if err != nil {
		return err
	}
	if err := runBuild(build.Cmd, command, "under the policy"); err != nil {
		return err
	}
	// A stale plan or profile is reported as by any other build.
	compiled, err := build.Packages()
	if err != nil {
		return err
	}
	return opts.Check(compiled, true)
}

func runBuild(cmd *exec.Cmd, command, how string) error {
	if printed, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s %s: %v\n%s", command, how, err, bytes.TrimSpace(printed))
	}
	return nil
}
