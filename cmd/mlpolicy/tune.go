package main

// This file is the command "mlpolicy tune", which runs the search in package tune and shows its progress.

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/report"
	"github.com/mlpolicy/mlpolicy/internal/golang/tune"
	linktune "github.com/mlpolicy/mlpolicy/internal/llvm/tune"
	"github.com/mlpolicy/mlpolicy/internal/progress"
)

func init() {
	var flags goFlags
	var opts tune.Options
	var asJSON bool
	var link string
	cmd := &cobra.Command{
		Use:   "tune [flags] (PACKAGE [-- BUILD FLAGS] | --out FILE --link COMMAND)",
		Short: "Search for the smallest binary of one program, and write a plan",
		Long: `Tune builds a program again and again, starting from the model's decisions, and writes those
that gave the smallest stripped binary as a plan. Speed does not count, except in the code
that a profile shows to be hot.

With --link it searches the decisions of a C or C++ program's link, for mlpolicy cc --plan.

The file always holds the best plan so far, so you can interrupt it. If it exists, the search
goes on from it, and the lines that you wrote there stay.`,
		Example: `  mlpolicy tune --profile cpu.pprof ./cmd/server
  mlpolicy tune --out server.plan --budget 30m ./cmd/server -- -tags netgo
  mlpolicy tune --out tool.plan --link 'clang++ -Oz -flto -fuse-ld=lld *.o -o tool'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Budget <= 0 || opts.Builds < 0 {
				return usagef("--budget and --builds must be positive")
			}
			if opts.Builds > 0 && !cmd.Flags().Changed("budget") {
				opts.Budget = 0
			}
			if cmd.Flags().Changed("link") {
				return tuneLink(cmd, args, linktune.Options{Command: link, Policy: flags.Policy, Out: opts.Out, Budget: opts.Budget, Links: opts.Builds}, asJSON)
			}
			args, opts.BuildFlags = splitBuildFlags(cmd, args)
			if len(args) != 1 {
				return usagef("tune takes one package, and build flags after --")
			}
			opts.Flags, opts.Package = flags.Flags, args[0]
			opts.Step, opts.Report = tuneProgress(time.Now())
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			status, err := tune.Run(ctx, opts)
			progress.Clear()
			if err != nil {
				return err
			}
			return printResult(status, asJSON, printTuned)
		},
	}
	flags.addModel(cmd)
	cmd.Flags().StringVar(&opts.Out, "out", "", "write the plan to this `file` (default: "+gotool.PlanName+" beside go.mod)")
	cmd.Flags().DurationVar(&opts.Budget, "budget", 10*time.Minute, "how long it may take in all; with --builds there is no limit unless you give one")
	cmd.Flags().IntVar(&opts.Builds, "builds", 0, "stop after this many builds, for a plan that does not depend on the machine's speed")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the sizes as JSON")
	cmd.Flags().StringVar(&link, "link", "", "tune the program that this shell `command` links with clang, -flto and lld")
	root.AddCommand(cmd)
}

func printTuned(w io.Writer, s tune.Status) {
	fmt.Fprintf(w, "stock  %d bytes\n", s.Stock)
	fmt.Fprintf(w, "model  %d bytes  %s\n", s.Model, change(s.Stock, s.Model))
	fmt.Fprintf(w, "tuned  %d bytes  %s\n", s.Best, change(s.Stock, s.Best))
	builds := counted(s.Builds, "build")
	switch {
	case s.Tried == 0:
		fmt.Fprintf(w, "stopped before it had tried any other decisions, which takes a larger --budget or more --builds; %s has %s\n",
			s.Plan, counted(s.Entries, "tuned line"))
	case s.Best == s.Model:
		fmt.Fprintf(w, "found nothing smaller than the model's own binary in %s, so %s has no tuned lines for it\n", builds, s.Plan)
	case s.Best == s.Earlier:
		fmt.Fprintf(w, "found nothing smaller than %s already gave in %s; it has %s\n", s.Plan, builds, counted(s.Entries, "tuned line"))
	default:
		fmt.Fprintf(w, "%s has %s, after %s\n", s.Plan, counted(s.Entries, "tuned line"), builds)
	}
}

func change(stock, other int) string { return report.Percent(float64(other) / float64(stock)) }

// tuneProgress shows each step, and each new best size.
func tuneProgress(start time.Time) (step func(string), status func(tune.Status)) {
	elapsed := func() time.Duration { return time.Since(start).Round(time.Second) }
	shown := 0
	step = func(what string) { progress.Step("%v: %s", elapsed(), what) }
	status = func(s tune.Status) {
		if s.Best != shown {
			progress.Note("build %d, %v: the best so far is %d bytes, %s", s.Builds, elapsed(), s.Best, change(s.Stock, s.Best))
		}
		shown = s.Best
	}
	return step, status
}
