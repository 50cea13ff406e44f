package main

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	clangenv "github.com/mlpolicy/mlpolicy/internal/clang/environment"
	"github.com/mlpolicy/mlpolicy/internal/golang/environment"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

func init() {
	var (
		common                      train.Options
		logs                        train.LogOptions
		packages                    environment.Options
		fromLogs, fromClang, asJSON bool
		launcher                    string
		memory                      int
	)
	cmd := &cobra.Command{
		Use:   "train --out DIR [--init MODEL] (--logs LOG... | PACKAGES...)",
		Short: "Train a policy",
		Long: `Train writes a model folder, with a card that says how it was made.

With --logs it imitates the decisions in logs of any compiler, weighted by their
rewards if they have any.

Otherwise it trains the Go inliner on the packages: it builds them again and again
with some decisions reversed, and learns what each call does to the binaries' size.

The same command and seed give the same model. After a kill, the same command resumes.`,
		Example: `  mlpolicy train --out policy --logs logs/
  mlpolicy train --out policy --init size --counts bench.cover ./cmd/...`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&common.Out, "out", "", "write the model to the folder `DIR`")
	flags.StringVar(&common.Init, "init", "", "fine-tune `MODEL` instead of starting afresh")
	flags.Uint64Var(&common.Seed, "seed", 1, "the seed of everything random")
	flags.IntSliceVar(&common.Hidden, "hidden", []int{48, 24}, "the `WIDTHS` of a new network's layers; multiples of 8 are fastest")
	flags.StringVar(&common.Work, "work", "", "keep checkpoints and rollouts in `DIR` (default: under --out)")
	flags.BoolVar(&asJSON, "json", false, "print the record of training as JSON")
	flags.BoolVar(&fromLogs, "logs", false, "the arguments are logs, or folders of them")
	flags.BoolVar(&fromClang, "compile-commands", false, "the arguments are compile_commands.json files of clang builds, one for each project, or their folders")
	flags.StringVar(&logs.Label, "label", "", "with --logs: the `COLUMN` that holds the decision (default: a well-known name, or the last)")
	flags.StringSliceVar(&logs.Ignore, "ignore", nil, "with --logs: `COLUMNS` that the model must not read")
	flags.IntVar(&logs.Epochs, "epochs", 0, "with --logs: passes over the logs (default: by their size)")
	flags.IntVar(&memory, "memory", 256, "with --logs: `MiB` of examples to hold; larger logs are streamed")
	flags.Float64Var(&packages.Speed, "speed", 0.12, "the `PERCENT` of size that 1% of run time is worth; 0 ignores time")
	flags.StringArrayVar(&packages.Counts, "counts", nil, "a coverage `PROFILE` of CPU-bound work, or a folder of them, to show which calls are hot")
	flags.StringSliceVar(&packages.HeldOut, "held-out", nil, "commands to measure the policy on, as `PACKAGES`")
	flags.IntVar(&packages.Rounds, "rounds", 3, "rounds of building and learning")
	flags.IntVar(&packages.Rollouts, "rollouts", 1, "builds in each round; the first has twice as many, and one more")
	flags.BoolVar(&common.Launcher.Slurm, "slurm", false, "run each build as a Slurm job; the nodes must share --work and the source")
	flags.StringVar(&launcher, "launcher", "", "run each build through `COMMAND`, such as 'srun -c 8 -p batch'")
	flags.IntVar(&common.Launcher.Retries, "retries", 2, "how often to try again a build that fails under a scheduler")
	cmd.MarkFlagRequired("out")
	cmd.MarkFlagsMutuallyExclusive("slurm", "launcher")
	cmd.MarkFlagsMutuallyExclusive("init", "hidden")
	cmd.MarkFlagsMutuallyExclusive("init", "ignore")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if common.Out == "" {
			return usagef("--out needs a folder")
		}
		if logs.Epochs < 0 || memory < 1 || memory > 1<<20 || slices.ContainsFunc(common.Hidden, func(w int) bool { return w < 1 || w > 4096 }) {
			return usagef("--epochs and --memory must be positive, and each of --hidden from 1 to 4096")
		}
		if !(packages.Speed >= 0 && packages.Speed <= 1000) || min(packages.Rounds, packages.Rollouts) < 1 || max(packages.Rounds, packages.Rollouts) > 1000 || common.Launcher.Retries < 0 {
			return usagef("--speed must be from 0 to 1000, --rounds and --rollouts from 1 to 1000, and --retries at least 0")
		}
		for _, name := range []string{"label", "ignore", "epochs", "memory"} {
			if flags.Changed(name) && !fromLogs {
				return usagef("--%s needs --logs", name)
			}
		}
		for _, name := range []string{"speed", "counts", "held-out", "rounds", "rollouts", "slurm", "launcher", "retries"} {
			if flags.Changed(name) && fromLogs {
				return usagef("--%s is for training on packages, not on --logs", name)
			}
		}
		common.Command = commandLine()
		common.Notes, common.Progress = os.Stderr, showStep
		ctx, stop := untilInterrupted(cmd)
		defer stop()

		var record *train.Record
		var err error
		if fromLogs {
			logs.Options, logs.Logs, logs.Memory = common, args, memory<<20
			record, err = train.Logs(ctx, logs)
		} else {
			common.Launcher.Prefix = strings.Fields(launcher)
			packages.Options, packages.Packages = common, args
			if fromClang {
				record, err = clangenv.Train(ctx, clangenv.Options{CriticOptions: packages.CriticOptions, Databases: args, HeldOut: packages.HeldOut})
			} else {
				record, err = environment.Train(ctx, packages)
			}
		}
		switch {
		case err != nil:
			return err
		case asJSON:
			return json.NewEncoder(os.Stdout).Encode(record)
		}
		return record.Print(os.Stdout)
	}
	root.AddCommand(cmd)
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
