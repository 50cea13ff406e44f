package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mlpolicy/mlpolicy/internal/golang/report"
	"github.com/mlpolicy/mlpolicy/internal/golang/tune"
)

func init() {
	var flags goFlags
	var opts tune.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "tune --out FILE [flags] PACKAGE [-- BUILD FLAGS]",
		Short: "Search for the smallest binary of one program, and write a plan",
		Long: `Tune builds a command again and again, starting from the model's decisions, and writes those
that gave the smallest stripped binary as a plan for "mlpolicy go --plan". Speed does not count,
except in the code that --profile shows to be hot.

The file always holds the best plan so far, so you can interrupt it. If it exists, the search
goes on from it, and the lines that you wrote there stay.`,
		Example: `  mlpolicy tune --out mlpolicy.plan --profile cpu.pprof ./cmd/server
  mlpolicy tune --out mlpolicy.plan --budget 30m ./cmd/server -- -tags netgo`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			args, opts.BuildFlags = splitBuildFlags(cmd, args)
			if len(args) != 1 {
				return usagef("tune takes one package, and build flags after --")
			}
			if opts.Out == "" || opts.Budget <= 0 || opts.Builds < 0 {
				return usagef("--out needs a file, and --budget and --builds must be positive")
			}
			if opts.Options, err = flags.options(); err != nil {
				return err
			}
			opts.Package, opts.Report = args[0], tuneProgress(time.Now())
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			status, err := tune.Run(ctx, opts)
			if err != nil {
				return err
			}
			return printResult(status, asJSON, func(w io.Writer, s tune.Status) {
				fmt.Fprintf(w, "stock  %d bytes\nmodel  %d bytes  %s\ntuned  %d bytes  %s\n", s.Stock, s.Model, change(s.Stock, s.Model), s.Best, change(s.Stock, s.Best))
				fmt.Fprintf(w, "%s decides %s, after %s\n", opts.Out, counted(s.Entries, "call"), counted(s.Builds, "build"))
			})
		},
	}
	flags.addModel(cmd)
	cmd.Flags().StringVar(&opts.Out, "out", "", "write the plan to this `file`")
	cmd.Flags().DurationVar(&opts.Budget, "budget", 10*time.Minute, "how long to search")
	cmd.Flags().IntVar(&opts.Builds, "builds", 0, "stop after this many builds, for a plan that does not depend on the machine's speed")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the sizes as JSON")
	cmd.MarkFlagRequired("out")
	root.AddCommand(cmd)
}

func change(stock, other int) string { return report.Percent(float64(other) / float64(stock)) }

// tuneProgress shows each new best size, and on a terminal each build.
func tuneProgress(start time.Time) func(tune.Status) {
	shown := 0
	return func(s tune.Status) {
		if s.Best > 0 && (s.Best != shown || term.IsTerminal(int(os.Stderr.Fd()))) {
			fmt.Fprintf(os.Stderr, "mlpolicy: build %d, %v: the best so far is %d bytes, %s\n",
				s.Builds, time.Since(start).Round(time.Second), s.Best, change(s.Stock, s.Best))
		}
		shown = s.Best
	}
}
