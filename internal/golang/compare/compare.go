// Package compare measures what a policy saves and costs, beside the stock compiler and no inlining at all.
//
// It makes each of those three builds as for a release, times them in turn (bench.go), and breaks their sizes down
// by section, package and function (size.go). A [Gate] can then hold the result to limits.
package compare

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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

var buildNames = [Builds]string{"stock", "-l", "policy"}

// Options configure [Run].
type Options struct {
	Project              *gotool.Project
	Packages, BuildFlags []string
	// Bench chooses the benchmarks to run, if any. Each runs Count times under each build, for Benchtime.
	Bench, Benchtime string
	Count            int
	// Workloads are shell commands that run the program in [ProgramVariable]. Each runs Count times too.
	Workloads []string
	// Step hears of each thing that takes a while.
	Step func(string)
}

// Version is that of a [Result] as JSON. The first files had none, and read the same.
const Version = 1

// A Result has each figure once for each build.
type Result struct {
	Version    int            `json:"version"`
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
	goflags string
	scratch string
	// policies has each package's, by import path. A command may have its own lines in the plan.
	policies map[string]*gotool.Policy
	// releases has the path of each stripped binary that has been linked so far.
	releases map[string]string
}

type goPackage struct {
	ImportPath, Name, Dir     string
	TestGoFiles, XTestGoFiles []string
}

func (p goPackage) hasTests() bool  { return len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 }
func (p goPackage) isCommand() bool { return p.Name == "main" }

func filter(packages []goPackage, keep func(goPackage) bool) []goPackage {
	return slices.DeleteFunc(slices.Clone(packages), func(p goPackage) bool { return !keep(p) })
}

// Run measures the commands among the packages. If there are none, their test binaries stand in.
func Run(ctx context.Context, o Options) (*Result, error) {
	c := &comparer{Options: o, ctx: ctx, policies: make(map[string]*gotool.Policy), releases: make(map[string]string)}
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
	commands, tested := filter(packages, goPackage.isCommand), filter(packages, goPackage.hasTests)
	if err := c.checkPackages(packages, commands, tested); err != nil {
		return nil, err
	}
	if err := c.preparePolicies(packages, commands); err != nil {
		return nil, err
	}
	c.scratch, err = os.MkdirTemp("", "mlpolicy-compare-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(c.scratch)

	r := &Result{Version: Version, Builds: buildNames}
	if err := c.time(r, commands, tested); err != nil {
		return nil, err
	}
	if len(commands) == 0 {
		return r, c.measure(r, tested, testVerb)
	}
	return r, c.measure(r, commands, buildVerb)
}

// checkPackages refuses what cannot be compared, before the long builds.
func (c *comparer) checkPackages(packages, commands, tested []goPackage) error {
	patterns := strings.Join(c.Packages, " ")
	switch {
	case slices.ContainsFunc(packages, func(p goPackage) bool { return p.ImportPath == "command-line-arguments" }):
		return fmt.Errorf("name packages, not files as in %s", patterns)
	case len(tested) == 0 && c.Bench != "":
		return fmt.Errorf("%s has no tests, and so no benchmarks: name the packages that do as well, or time a command with --run", patterns)
	case len(tested) == 0 && len(commands) == 0:
		return fmt.Errorf("%s has no command and no test, so there is no binary to measure", patterns)
	case len(c.Workloads) > 0 && len(commands) != 1:
		return fmt.Errorf("--run times one program, but %s has %d", patterns, len(commands))
	}
	return nil
}

// preparePolicies finds each package's policy, and checks that the plan and the profile fit what it compiles.
func (c *comparer) preparePolicies(packages, commands []goPackage) error {
	own := c.Project.File.Entries.Commands()
	groups := make(map[string][]goPackage) // by the command whose lines apply
	for _, pkg := range packages {
		command := ""
		if len(commands) == 1 {
			command = commands[0].ImportPath
		} else if slices.Contains(own, pkg.ImportPath) {
			command = pkg.ImportPath
		}
		groups[command] = append(groups[command], pkg)
	}
	c.Step("compiling under the policy")
	for _, command := range slices.Sorted(maps.Keys(groups)) {
		if err := c.preparePolicy(command, groups[command]); err != nil {
			return err
		}
	}
	return nil
}

// preparePolicy compiles some packages under a command's lines in the plan.
func (c *comparer) preparePolicy(command string, packages []goPackage) error {
	opts, err := c.Project.Options(command)
	if err != nil {
		return err
	}
	policy, err := gotool.Prepare(opts)
	if err != nil {
		return err
	}
	args := slices.Concat(buildVerb, []string{"-trimpath"}, c.BuildFlags)
	for _, pkg := range packages {
		c.policies[pkg.ImportPath] = policy
		args = append(args, pkg.ImportPath)
	}
	compiled, err := policy.Compile(c.ctx, "", args...)
	if err != nil {
		return err
	}
	return opts.Check(compiled, slices.ContainsFunc(packages, goPackage.isCommand))
}

var buildVerb, testVerb = []string{"build"}, []string{"test", "-c", "-vet=off"}

// The linker's flags for a release, and for a binary that tells what is in it.
const stripped, withSymbols = "-s -w", "-s=false -w"

// release returns the path of a package's stripped binary in one of the builds. It links each only once.
func (c *comparer) release(build int, verb []string, pkg goPackage) (_ string, err error) {
	key := fmt.Sprint(build, verb, pkg.ImportPath)
	if c.releases[key] == "" {
		c.releases[key], _, err = c.link(build, verb, pkg, stripped)
	}
	return c.releases[key], err
}

// link builds a package. It returns the binary's path, and what the go command printed.
func (c *comparer) link(build int, verb []string, pkg goPackage, linkFlags string) (binary, output string, err error) {
	c.Step(fmt.Sprintf("building %s: %s", pkg.ImportPath, buildNames[build]))
	dir, err := os.MkdirTemp(c.scratch, "")
	if err != nil {
		return "", "", err
	}
	binary = filepath.Join(dir, filepath.Base(pkg.Dir)) // a program may look at its own name
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	args := slices.Concat(verb, []string{"-trimpath", "-o", binary}, gotool.WithLinkFlags(c.BuildFlags, c.goflags, linkFlags))
	var cmd *exec.Cmd
	switch build {
	case Stock:
		cmd = gotool.Command(c.ctx, append(args, gotool.WithoutPolicy(c.goflags, pkg.ImportPath)...)...)
	case NoInlining:
		cmd = gotool.Command(c.ctx, append(args, gotool.WithoutPolicy(c.goflags, "-gcflags=all=-l", pkg.ImportPath)...)...)
	case Policy:
		b, err := c.policies[pkg.ImportPath].Build(c.ctx, "", append(args, pkg.ImportPath)...)
		if err != nil {
			return "", "", err
		}
		cmd = b.Cmd
	}
	printed, err := cmd.CombinedOutput()
	if err != nil {
		return "", "", fmt.Errorf("building %s as %s: %v\n%s", pkg.ImportPath, buildNames[build], err, lastLines(printed))
	}
	return binary, string(printed), nil
}

// lastLines returns the end of what a command printed, for an error.
func lastLines(output []byte) []byte {
	const enough = 4 << 10
	return bytes.TrimSpace(output[max(0, len(output)-enough):])
}
