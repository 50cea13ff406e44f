// Package compare measures what a policy saves and costs, beside the stock compiler and no inlining at all.
package compare

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

// The builds that are compared.
const (
	Stock = iota
	NoInlining
	Policy
	Builds
)

// Options configure [Run].
type Options struct {
	gotool.Options
	Packages, BuildFlags []string
	// Bench chooses the benchmarks to run, if any. Each runs Count times under each build, for Benchtime.
	Bench, Benchtime string
	Count            int
	// Step hears of each thing that takes a while.
	Step func(string)
}

// A Result has each figure once for each build.
type Result struct {
	Builds     [Builds]string `json:"builds"`
	Programs   []Program      `json:"programs"`
	Benchmarks []Benchmark    `json:"benchmarks,omitempty"`
	// Size and Time are geometric means over all of those, as ratios to stock.
	Size [Builds]float64   `json:"size_ratio"`
	Time *[Builds]Interval `json:"time_ratio,omitempty"`
}

type comparer struct {
	Options
	ctx     context.Context
	policy  *gotool.Policy
	goflags string
	scratch string
	names   [Builds]string
}

type goPackage struct {
	ImportPath, Name, Dir     string
	TestGoFiles, XTestGoFiles []string
}

func (p goPackage) hasTests() bool { return len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 }

// Run measures the commands among the packages. If there are none, their test binaries stand in.
func Run(ctx context.Context, o Options) (_ *Result, err error) {
	c := &comparer{Options: o, ctx: ctx, names: [Builds]string{"stock", "-l", "policy"}}
	if c.policy, err = gotool.Prepare(o.Options); err != nil {
		return nil, err
	}
	env, err := gotool.Env(gotool.Command(ctx), "GOFLAGS")
	if err != nil {
		return nil, err
	}
	c.goflags = env["GOFLAGS"]
	packages, err := gotool.List[goPackage](gotool.Command(ctx, slices.Concat(
		[]string{"list", "-json=ImportPath,Name,Dir,TestGoFiles,XTestGoFiles"}, o.BuildFlags, []string{"--"}, o.Packages)...))
	if err != nil {
		return nil, err
	}
	if err := c.check(packages); err != nil {
		return nil, err
	}
	if c.scratch, err = os.MkdirTemp("", "mlpolicy-compare-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(c.scratch)

	tested := slices.DeleteFunc(slices.Clone(packages), func(p goPackage) bool { return !p.hasTests() })
	measured, verb := slices.DeleteFunc(packages, func(p goPackage) bool { return p.Name != "main" }), buildVerb
	if len(measured) == 0 {
		measured, verb = tested, testVerb
	}
	r := &Result{Builds: c.names}
	if o.Bench != "" {
		if err := c.benchmark(r, tested); err != nil {
			return nil, err
		}
	}
	return r, c.measure(r, measured, verb)
}

// check refuses what cannot be compared before the long builds, and a profile of another program.
func (c *comparer) check(packages []goPackage) error {
	patterns := strings.Join(c.Packages, " ")
	switch tests := slices.ContainsFunc(packages, goPackage.hasTests); {
	case slices.ContainsFunc(packages, func(p goPackage) bool { return p.ImportPath == "command-line-arguments" }):
		return fmt.Errorf("name packages, not files as in %s", patterns)
	case !tests && c.Bench != "":
		return fmt.Errorf("%s has no tests, and so no benchmarks: name the packages that do as well", patterns)
	case !tests && !slices.ContainsFunc(packages, func(p goPackage) bool { return p.Name == "main" }):
		return fmt.Errorf("%s has no command and no test, so there is no binary to measure", patterns)
	}
	c.Step("compiling under the policy")
	build, err := c.policy.Build(c.ctx, "", slices.Concat([]string{"build", "-trimpath"}, c.BuildFlags, c.Packages)...)
	if err != nil {
		return err
	}
	compiled, err := build.Packages()
	if err != nil {
		return err
	}
	return c.CheckMatches(compiled)
}

var buildVerb, testVerb = []string{"build"}, []string{"test", "-c", "-vet=off"}

// link builds a package as for a release, with or without its symbols, and returns the binary's path.
func (c *comparer) link(build int, verb []string, pkg goPackage, symbols bool) (string, error) {
	c.Step(fmt.Sprintf("building %s: %s", pkg.ImportPath, c.names[build]))
	dir, err := os.MkdirTemp(c.scratch, "")
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "program.exe")
	args := slices.Concat(verb, []string{"-trimpath", "-o", binary}, gotool.WithLinkFlags(c.BuildFlags, c.goflags, fmt.Sprintf("-s=%v -w", !symbols)))
	var cmd *exec.Cmd
	switch build {
	case Stock:
		cmd = gotool.Command(c.ctx, append(args, pkg.ImportPath)...)
	case NoInlining:
		cmd = gotool.Command(c.ctx, append(args, "-gcflags=all=-l", pkg.ImportPath)...)
	case Policy:
		b, err := c.policy.Build(c.ctx, "", append(args, pkg.ImportPath)...)
		if err != nil {
			return "", err
		}
		cmd = b.Cmd
	}
	_, err = gotool.Output(cmd)
	return binary, err
}
