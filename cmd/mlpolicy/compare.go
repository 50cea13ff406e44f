package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/compare"
	"github.com/mlpolicy/mlpolicy/internal/golang/report"
)

func init() {
	var (
		flags  goFlags
		opts   compare.Options
		html   string
		rows   int
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "compare [flags] PACKAGES... [-- BUILD FLAGS]",
		Short: "Show what a policy saves and costs on your own program",
		Long: `Compare builds the commands among the packages three times, with -trimpath and stripped: with the
stock compiler, with no inlining (-l), and under the policy. It prints their sizes by section, package
and function. With --bench it also runs the packages' benchmarks under each build in turn.`,
		Example: `  mlpolicy compare ./cmd/server
  mlpolicy compare --profile cpu.pprof --bench . --html report.html ./...`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Packages, opts.BuildFlags = splitBuildFlags(cmd, args); len(opts.Packages) == 0 {
				return usagef("compare needs packages, such as . or ./...")
			}
			if opts.Count < compare.MinCount || opts.Count > 10000 || rows < 1 {
				return usagef("--count must be from %d to 10000, and --rows positive", compare.MinCount)
			}
			if opts.Options, err = flags.options(); err != nil {
				return err
			}
			if html != "" {
				if err := files.Check(html, report.Page); err != nil {
					return err
				}
			}
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			opts.Step = showStep
			result, err := compare.Run(ctx, opts)
			if showStep(""); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			err = printResult(result, asJSON, func(w io.Writer, r *compare.Result) { report.Text(w, r, rows) })
			if err != nil || html == "" {
				return err
			}
			page, err := report.HTML(result, commandLine())
			if err != nil {
				return err
			}
			return files.Write(html, page, report.Page)
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&opts.Bench, "bench", "", "also run the benchmarks that match this `regexp`")
	cmd.Flags().IntVar(&opts.Count, "count", 10, "how often to run each benchmark under each build")
	cmd.Flags().StringVar(&opts.Benchtime, "benchtime", "300ms", "the `time` of each run, as go test takes it")
	cmd.Flags().StringVar(&html, "html", "", "also write the report to this `file`, as one page")
	cmd.Flags().IntVar(&rows, "rows", 10, "how many sections, packages and functions to print")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print all the figures as JSON")
	root.AddCommand(cmd)
}
