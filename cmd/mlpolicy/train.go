package main

// This file is `mlpolicy train`. It works out from the flags which of four sources to train on,
// refuses the flags that do not suit that source, and hands the rest to the source's package.

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	goenv "github.com/mlpolicy/mlpolicy/internal/golang/environment"
	clangenv "github.com/mlpolicy/mlpolicy/internal/llvm/environment"
	"github.com/mlpolicy/mlpolicy/internal/progress"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// A source is what a policy is trained on, in the words of an error message.
type source = string

const (
	fromLogs     source = "--logs"
	fromCommand  source = "--run"
	fromClang    source = "--compile-commands"
	fromPackages source = "Go packages"
)

// flagSources lists the flags that suit only some sources.
var flagSources = []struct {
	flags   []string
	sources []source
}{
	{[]string{"epochs", "memory"}, []source{fromLogs}},
	{[]string{"label", "ignore"}, []source{fromLogs, fromCommand}},
	{[]string{"choices", "timeout"}, []source{fromCommand}},
	{[]string{"speed", "counts"}, []source{fromPackages}},
	{[]string{"point"}, []source{fromClang}},
	{[]string{"hidden"}, []source{fromLogs, fromCommand, fromPackages}},
	{[]string{"held-out"}, []source{fromPackages, fromClang}},
	{[]string{"budget", "rounds", "rollouts", "jobs", "cpus", "slurm", "launcher", "retries"}, []source{fromPackages, fromClang, fromCommand}},
}

const (
	defaultRounds   = 3
	defaultRollouts = 1
	defaultBudget   = 5 * time.Minute // with --run
	leastTimeout    = 10 * time.Second
)

type trainFlags struct {
	train.Options
	logs, compileCommands, json bool
	init, run, launcher, point  string
	memoryMiB                   int
	speed                       float64
	counts, heldOut             []string
	timeout                     time.Duration
}

func init() {
	var f trainFlags
	cmd := &cobra.Command{
		Use:   "train --out DIR [--init MODEL] (--run COMMAND | --logs LOG... | --compile-commands FILE... | PACKAGES...)",
		Short: "Train a policy",
		Long: `Train writes a model folder, with a README.md that says how it was made and how it did.

With --run it trains your own pass by reinforcement learning. It runs COMMAND again and
again, with a model in $MLPOLICY_MODEL (unset for the pass's own heuristic) and a number
that chooses the work in $MLPOLICY_SEED. COMMAND writes a log with rewards to $MLPOLICY_LOG.

With --logs it imitates the decisions in logs of any compiler, and improves on them where
their rewards show how.

With --compile-commands it trains clang's inliner for the smallest linked programs, on
the sources of real builds. With --point evict or --point priority as well, it trains
clang's register allocator for the fewest loads, stores and copies.

Otherwise it trains the Go inliner on the packages: it builds them again and again
with some decisions reversed, and learns what each call does to the binaries' size.

After a kill, the same command resumes.`,
		Example: `  mlpolicy train --out policy --run './pass corpus/' --choices 1,2,4,8
  mlpolicy train --out policy --logs logs/
  mlpolicy train --out policy --compile-commands build/compile_commands.json
  mlpolicy train --out policy --point evict --compile-commands build/compile_commands.json
  mlpolicy train --out policy --init size --counts bench.cover ./cmd/...`,
		RunE: f.runE,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Out, "out", "", "write the model to the folder `DIR`")
	flags.StringVar(&f.init, "init", "", "start from `MODEL`, not from nothing")
	flags.Uint64Var(&f.Seed, "seed", 1, "the seed of everything random")
	flags.IntSliceVar(&f.Hidden, "hidden", []int{48, 24}, "the `WIDTHS` of a new network's layers; multiples of 8 are fastest")
	flags.StringVar(&f.Work, "work", "", "keep checkpoints and rollouts in `DIR` (default: under --out)")
	flags.BoolVar(&f.json, "json", false, "print the record of training as JSON")

	flags.StringVar(&f.run, "run", "", "train the pass that the shell's `COMMAND` runs")
	flags.Int64SliceVar(&f.Columns.Choices, "choices", nil, "with --run: the `VALUES` of the decision, if the heuristic does not show them all")
	flags.DurationVar(&f.timeout, "timeout", 0, "with --run: fail if one run takes longer than this `TIME` (default: the budget)")

	flags.BoolVar(&f.logs, "logs", false, "the arguments are logs, or folders of them")
	flags.StringVar(&f.Columns.Label, "label", "", "with --logs or --run: the `COLUMN` that holds the decision (default: a well-known name, or the last)")
	flags.StringSliceVar(&f.Columns.Ignore, "ignore", nil, "with --logs or --run: `COLUMNS` that the model must not read")
	flags.IntVar(&f.Epochs, "epochs", 0, "with --logs: passes over the logs (default: by their size)")
	flags.IntVar(&f.memoryMiB, "memory", 256, "with --logs: `MiB` of examples to hold; larger logs are streamed")

	flags.BoolVar(&f.compileCommands, "compile-commands", false, "the arguments are compile_commands.json files of clang builds, one for each project, or their folders")
	flags.StringVar(&f.point, "point", llvm.Inline.Name, "with --compile-commands: the decision `POINT` to train, which is inline, evict or priority")
	flags.Float64Var(&f.speed, "speed", 0, "for Go: the `PERCENT` of size that you would give for 1% less run time; 0 ignores time (default: that of --init, or else 1.5, as size has)")
	flags.StringArrayVar(&f.counts, "counts", nil, "for Go: a coverage `PROFILE` of CPU-bound work, or a folder of them, to show which calls are hot")
	flags.StringSliceVar(&f.heldOut, "held-out", nil, "`PROGRAMS` that are only measured: Go commands, or compile_commands.json files")

	flags.DurationVar(&f.Budget, "budget", 0, "stop after about this `TIME`, such as 10m (default: 5m with --run, unless --rounds is given)")
	flags.IntVar(&f.Rounds, "rounds", 0, "rounds of running and learning (default: 3, or 30 for registers, or with --run as many as the budget allows)")
	flags.IntVar(&f.Rollouts, "rollouts", 0, "builds or runs in each round (default: 1, or with --run as many as it takes)")
	flags.IntVar(&f.Launcher.Jobs, "jobs", 0, "the most rollouts to run at once (default: enough to fill this machine, or 64 under a scheduler)")
	flags.IntVar(&f.Launcher.CPUs, "cpus", 0, "the processors that a rollout needs (default: 1 with --run; for a build all, or 8 under Slurm)")
	flags.BoolVar(&f.Launcher.Slurm, "slurm", false, "run each rollout under Slurm; the nodes must share --work and the source")
	flags.StringVar(&f.launcher, "launcher", "", "run each rollout through `COMMAND`, such as 'srun -N 1 -n 1 -c 8 --exact -p batch'")
	flags.IntVar(&f.Launcher.Retries, "retries", 2, "how often to try again a rollout that fails under a scheduler")

	cmd.MarkFlagRequired("out")
	cmd.MarkFlagsMutuallyExclusive("run", "logs", "compile-commands")
	cmd.MarkFlagsMutuallyExclusive("slurm", "launcher")
	cmd.MarkFlagsMutuallyExclusive("cpus", "launcher")
	root.AddCommand(cmd)
}

func (f *trainFlags) runE(cmd *cobra.Command, args []string) error {
	from := fromPackages
	switch {
	case f.logs:
		from = fromLogs
	case f.compileCommands:
		from = fromClang
	case cmd.Flags().Changed("run"):
		from = fromCommand
	}
	if err := f.check(cmd, from, args); err != nil {
		return err
	}
	f.Command = commandLine()
	f.Launcher.Prefix = strings.Fields(f.launcher)
	f.Notes = os.Stderr
	f.Progress = func(line string) { progress.Show("%s", line) }

	ctx, stop := untilInterrupted(cmd)
	defer stop()
	record, err := f.train(ctx, cmd, from, args)
	if err != nil {
		return err
	}
	if f.json {
		return json.NewEncoder(os.Stdout).Encode(record)
	}
	return record.Print(os.Stdout)
}

// train fills in the defaults that depend on the source, and trains on it.
func (f *trainFlags) train(ctx context.Context, cmd *cobra.Command, from source, args []string) (_ *train.Record, err error) {
	f.Init, err = train.LoadInitial(f.init)
	if err != nil {
		return nil, err
	}
	builds := f.Options
	builds.Rounds, builds.Rollouts = cmp.Or(f.Rounds, defaultRounds), cmp.Or(f.Rollouts, defaultRollouts)
	switch from {
	case fromLogs:
		f.Memory = f.memoryMiB << 20
		return train.Logs(ctx, args, f.Options)
	case fromClang:
		if f.point != llvm.Inline.Name {
			builds.Rounds = cmp.Or(f.Rounds, clangenv.RegisterRounds)
		}
		return clangenv.Train(ctx, clangenv.Options{Options: builds, Point: f.point, Databases: args, HeldOut: f.heldOut})
	case fromPackages:
		o := goenv.Options{Options: builds, Packages: args, HeldOut: f.heldOut, Counts: f.counts}
		if cmd.Flags().Changed("speed") {
			o.Speed = &f.speed
		}
		return goenv.Train(ctx, o)
	}
	timeout := cmp.Or(f.timeout, max(cmp.Or(f.Budget, defaultBudget), leastTimeout))
	if f.Budget == 0 && f.Rounds == 0 {
		f.Budget = defaultBudget
	}
	command, err := train.NewCommand(f.run, timeout)
	if err != nil {
		return nil, err
	}
	return train.Reinforce(ctx, command, f.Options)
}

// check refuses the mistakes that the command line alone shows.
func (f *trainFlags) check(cmd *cobra.Command, from source, args []string) error {
	given := cmd.Flags().Changed
	for _, rule := range flagSources {
		for _, name := range rule.flags {
			if given(name) && !slices.Contains(rule.sources, from) {
				return usagef("--%s is for training on %s, not on %s", name, strings.Join(rule.sources, " or "), from)
			}
		}
	}

	const maxWidth, maxMemory, maxCount = 4096, 1 << 20, 1 << 15
	for _, limit := range []struct {
		flag               string
		value, least, most int
	}{
		{"epochs", f.Epochs, 0, maxCount << 10},
		{"memory", f.memoryMiB, 1, maxMemory},
		{"rounds", f.Rounds, 1, maxCount},
		{"rollouts", f.Rollouts, 1, train.MaxRollouts},
		{"jobs", f.Launcher.Jobs, 1, maxCount},
		{"cpus", f.Launcher.CPUs, 1, maxCount},
		{"retries", f.Launcher.Retries, 0, maxCount},
	} {
		if given(limit.flag) && (limit.value < limit.least || limit.value > limit.most) {
			return usagef("--%s must be from %d to %d", limit.flag, limit.least, limit.most)
		}
	}

	slices.Sort(f.Columns.Choices)
	f.Columns.Choices = slices.Compact(f.Columns.Choices)
	switch {
	case f.Out == "":
		return usagef("--out needs a folder")
	case !slices.Contains([]string{llvm.Inline.Name, llvm.Evict.Name, llvm.Priority.Name}, f.point):
		return usagef("--point must be inline, evict or priority, not %q", f.point)
	case from == fromCommand && strings.TrimSpace(f.run) == "":
		return usagef("--run needs a command")
	case from == fromCommand && len(args) > 0:
		return usagef("--run takes the whole command as one word: put it in quotes, along with %q", args[0])
	case from != fromCommand && len(args) == 0:
		return usagef("name the packages, logs or compile commands to train on, or give --run")
	case given("init") && from != fromCommand && (given("hidden") || given("ignore")):
		return usagef("--hidden and --ignore shape a new network, but --init keeps the model's own")
	case slices.ContainsFunc(f.Hidden, func(width int) bool { return width < 1 || width > maxWidth }):
		return usagef("each of --hidden must be from 1 to %d", maxWidth)
	case !(f.speed >= 0 && f.speed <= goenv.MaxSpeed):
		return usagef("--speed must be from 0 to %d", goenv.MaxSpeed)
	case given("budget") && f.Budget <= 0, given("timeout") && f.timeout <= 0:
		return usagef("--budget and --timeout must be positive")
	case given("choices") && (len(f.Columns.Choices) < 2 || len(f.Columns.Choices) > train.MaxChoices):
		return usagef("--choices needs from 2 to %d different values", train.MaxChoices)
	}
	return nil
}

// commandLine returns this process's arguments as a shell would take them.
func commandLine() string {
	words := []string{"mlpolicy"}
	for _, arg := range os.Args[1:] {
		if arg == "" || strings.ContainsAny(arg, " \t\n\\\"'`$&|;<>()[]{}*?!#~") {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
