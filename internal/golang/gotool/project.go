package gotool

// This file works out which policy a build gets. The user's flags come first, then the plan beside go.mod,
// and then the defaults. A plan may give each command lines of its own, so one command line can need several builds.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/build"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/model"
)

const (
	// DefaultPolicy is the one that builds get unless a flag or a plan names another.
	DefaultPolicy = "size"
	// PlanName is the name of the plan that is used with no flag, if it is beside go.mod.
	PlanName = "mlpolicy.plan"
	// NoPlan, in place of a plan's path, leaves that one out.
	NoPlan = "off"
)

// Flags are what the user says on the command line. An empty one leaves the choice to the plan.
type Flags struct {
	Policy, Plan string
	Profiles     []string
	// Command is the import path of the command whose lines in the plan apply.
	Command string

	// These are as in [Options].
	Backend  mlpolicy.Backend
	Bisect   string
	Strict   bool
	Progress toolchain.Progress
	Warnings io.Writer
}

// A PlanFile is a plan, and where it came from.
type PlanFile struct {
	Path    string
	Entries plan.Plan
	// Found means that it lies beside go.mod and no flag named it. Then only whole programs are checked against it.
	Found bool
}

// A Project is the user's flags and the whole of their plan.
type Project struct {
	Flags
	File PlanFile
}

// OpenProject reads the plan for the go command with these arguments.
func OpenProject(flags Flags, args []string) (*Project, error) {
	return openProject(flags, parseCommandLine(args))
}

func openProject(flags Flags, line *commandLine) (*Project, error) {
	p := &Project{Flags: flags, File: PlanFile{Path: flags.Plan, Found: flags.Plan == ""}}
	if p.File.Found && flags.Policy != Stock {
		p.File.Path = line.planPath()
	}
	if p.File.Path == "" || p.File.Path == NoPlan {
		return p, nil
	}
	text, err := files.ReadText(p.File.Path)
	if p.File.Found && errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	p.File.Entries, err = registry.Grammar.Parse(p.File.Path, text)
	return p, err
}

// PlanPath returns where the plan of the go command with these arguments would be, or "" if it has no main module.
func PlanPath(args []string) string { return parseCommandLine(args).planPath() }

func (c *commandLine) planPath() string {
	if c.versioned() {
		return ""
	}
	// The top of a workspace may be in no module. The packages then say which is meant.
	starts := []string{c.folder()}
	for _, pattern := range c.packages {
		if build.IsLocalImport(pattern) {
			starts = append(starts, filepath.Join(c.folder(), pattern))
		}
	}
	for _, start := range starts {
		if root := moduleRoot(start); root != "" {
			return filepath.Join(root, PlanName)
		}
	}
	return ""
}

// moduleRoot returns the nearest folder at or above dir that has a go.mod, or "". It is relative if it is the current one.
func moduleRoot(dir string) string {
	here, _ := os.Getwd()
	dir, err := filepath.Abs(dir)
	for below := ""; err == nil && dir != below; below, dir = dir, filepath.Dir(dir) {
		if info, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil || info.IsDir() {
			continue
		}
		if dir == here {
			return "."
		}
		return dir
	}
	return ""
}

// Options returns the policy for a command, given its import path. For "" it is that of the plan's common lines.
func (p *Project) Options(command string) (opts Options, err error) {
	entries := p.File.Entries.For(cmp.Or(p.Command, command))
	opts = Options{Model: p.Policy, Backend: p.Backend, Bisect: p.Bisect, Strict: p.Strict, Progress: p.Progress, Warnings: p.Warnings}
	if named := entries.Setting(plan.Policy); opts.Model == "" && len(named) > 0 {
		opts.Model = named[0]
		if opts.Model == Stock {
			entries = nil
		}
		if IsPath(opts.Model) {
			opts.Model = p.File.beside(opts.Model)
		}
	}
	opts.Model = cmp.Or(opts.Model, DefaultPolicy)

	profiles := p.Profiles
	if len(profiles) == 0 {
		for _, path := range entries.Setting(plan.Profile) {
			profiles = append(profiles, p.File.beside(path))
		}
	} else {
		entries = slices.DeleteFunc(entries, func(e plan.Entry) bool { return e.Verb == plan.Profile })
	}
	opts.Plan = PlanFile{Path: p.File.Path, Entries: entries, Found: p.File.Found}
	opts.Profile, err = profile.Read(profiles)
	return opts, err
}

// IsPath reports whether a policy's name is that of a folder or a file.
func IsPath(policy string) bool { return policy != Stock && !slices.Contains(model.Bundled(), policy) }

// beside resolves a path in the plan. The result is never taken for a bundled policy's name.
func (f PlanFile) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Dir(f.Path) + string(filepath.Separator) + filepath.Clean(path)
}

// OptionsFor returns the policy for a go command. A command's own lines apply if it is the only one that is named.
func (p *Project) OptionsFor(ctx context.Context, args []string) (Options, error) {
	commands, _ := p.listCommands(ctx, parseCommandLine(args))
	return p.Options(sole(commands))
}

// sole returns the only command in a list, or "" if there are more or none.
func sole(commands []string) string {
	if len(commands) == 1 {
		return commands[0]
	}
	return ""
}

// listCommands sorts the packages of a command line into commands and others, if the plan needs to know.
// It leaves any error for the go command to report.
func (p *Project) listCommands(ctx context.Context, line *commandLine) (commands, others []string) {
	if p.Command != "" || len(p.File.Entries.Commands()) == 0 {
		return nil, nil
	}
	if line.versioned() {
		return line.unversioned(), nil
	}
	for _, pkg := range line.find(ctx, line.packages) {
		if pkg.Name == "main" {
			commands = append(commands, pkg.ImportPath)
		} else {
			others = append(others, pkg.ImportPath)
		}
	}
	return commands, others
}

// find returns the names of some packages, as the command line would see them.
func (c *commandLine) find(ctx context.Context, patterns []string) []Package {
	list := []string{"list", "-e", "-find", "-toolexec=", "-json=ImportPath,Name,Dir"}
	packages, _ := List[Package](Command(ctx, slices.Concat(c.chdir, list, c.buildFlags, []string{"--"}, patterns)...))
	return packages
}

// checkCommands reports the lines of a command that was renamed or mistyped, which no build would ever check.
func (p *Project) checkCommands(ctx context.Context, line *commandLine) error {
	own := p.File.Entries.Commands()
	if len(own) == 0 || line.versioned() {
		return nil
	}
	opts := Options{Strict: p.Strict, Warnings: p.Warnings}
	var err error
	for _, pkg := range line.find(ctx, own) {
		// A command for another platform has no name here, but it has a folder.
		if pkg.Dir == "" || pkg.Name != "" && pkg.Name != "main" {
			err = errors.Join(err, opts.stale("%s has lines for %s, which is not a command", p.File.Path, pkg.ImportPath))
		}
	}
	return err
}

// Go runs the go command under the project's policy, and writes any logs. It may replace this process.
func (p *Project) Go(args []string, logs []Log) error {
	ctx, line := context.Background(), parseCommandLine(args)
	if err := p.checkCommands(ctx, line); err != nil {
		return err
	}
	commands, others := p.listCommands(ctx, line)
	own := p.File.Entries.Commands()
	hasLines := func(command string) bool { return slices.Contains(own, command) }
	if len(commands) < 2 || !slices.ContainsFunc(commands, hasLines) || !line.keepsEveryProgram() {
		return p.build(ctx, sole(commands), args, logs, Exec)
	}

	// One go command compiles a package once for all its programs. So each
	// command with lines of its own is built alone, and then the rest together.
	if len(logs) > 0 {
		return fmt.Errorf("%s gives these commands different lines, so log one at a time", p.File.Path)
	}
	var rest []string
	for _, command := range commands {
		if !hasLines(command) {
			rest = append(rest, command)
		} else if err := p.build(ctx, command, line.withPackages([]string{command}), nil, Run); err != nil {
			return err
		}
	}
	if rest == nil {
		return nil
	}
	return p.build(ctx, "", line.withPackages(append(rest, others...)), nil, Run)
}

// build runs one go command under the policy for a command. Finish is as for [Build.run].
func (p *Project) build(ctx context.Context, command string, args []string, logs []Log, finish func(*exec.Cmd) error) error {
	opts, err := p.Options(command)
	if err != nil {
		return err
	}
	policy, err := Prepare(opts)
	if err != nil {
		return err
	}
	if err := policy.checkLogs(logs, args); err != nil {
		return err
	}
	b, err := policy.Build(ctx, "", args...)
	if err != nil {
		return err
	}
	return b.run(logs, finish)
}
