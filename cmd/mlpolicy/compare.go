package main

// This file is the command "mlpolicy compare", which checks its flags, runs package compare, and prints the report.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/compare"
	"github.com/mlpolicy/mlpolicy/internal/golang/report"
	"github.com/mlpolicy/mlpolicy/internal/progress"
	"github.com/mlpolicy/mlpolicy/internal/shell"
)

type compareCommand struct {
	flags          goFlags
	opts           compare.Options
	gate           compare.Gate
	html, baseline string
	rows           int
	asJSON         bool
}

// programWord stands for each build in a command for --run.
var programWord = shell.Variable(compare.ProgramVariable)

func init() {
	c := new(compareCommand)
	cmd := &cobra.Command{
		Use:   "compare [flags] PACKAGES... [-- BUILD FLAGS]",
		Short: "Show what a policy saves and costs on your own program",
		Long: `Compare builds each program among the packages three times, with -trimpath and stripped: with the
stock compiler, with no inlining (-l), and under the policy. It prints their sizes by section, package
and function. With --bench or --run it also times each build in turn.

It exits with 1 past --max-size or --max-slowdown. Their percentages are against stock, or against
--baseline, a file that --json wrote earlier. With only that, nothing may get larger or surely slower.`,
		Example: `  mlpolicy compare ./cmd/server
  mlpolicy compare --profile cpu.pprof --bench . --html report.html ./...
  mlpolicy compare --run '"$PROGRAM" -n testdata/large.json' --max-size=-10% --max-slowdown 3% .`,
		RunE: c.run,
	}
	c.flags.add(cmd)
	c.flags.addStrict(cmd)
	cmd.Flags().StringVar(&c.opts.Bench, "bench", "", "also run the benchmarks that match this `regexp`")
	cmd.Flags().StringArrayVar(&c.opts.Workloads, "run", nil, "also take the CPU time of this shell `command`, which runs "+programWord+"; repeat it for several")
	cmd.Flags().IntVar(&c.opts.Count, "count", 10,
		fmt.Sprintf("how often to run each benchmark and command under each build; at least %d, for a confidence interval", compare.MinCount))
	cmd.Flags().StringVar(&c.opts.Benchtime, "benchtime", "300ms", "the `time` of each run, as go test takes it")
	cmd.Flags().Var(&c.gate.MaxSize, "max-size", "fail if a program is larger than this, such as 12MB or -10%")
	cmd.Flags().Var(&c.gate.MaxSlowdown, "max-slowdown", "fail if the time grows by more than this, such as 3%")
	cmd.Flags().StringVar(&c.baseline, "baseline", "", "set the limits against this `file`, which --json wrote")
	cmd.Flags().StringVar(&c.html, "html", "", "also write the report to this `file`, as one page")
	cmd.Flags().IntVar(&c.rows, "rows", 10, "how many sections, packages and functions to print")
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print all the figures as JSON")
	root.AddCommand(cmd)
}

func (c *compareCommand) checkUsage() error {
	const maxCount = 10000
	lacksProgram := func(command string) bool { return !strings.Contains(command, compare.ProgramVariable) }
	switch {
	case len(c.opts.Packages) == 0:
		return usagef("compare needs packages, such as . or ./...")
	case c.opts.Count < compare.MinCount || c.opts.Count > maxCount || c.rows < 1:
		return usagef("--count must be from %d to %d, and --rows positive", compare.MinCount, maxCount)
	case slices.ContainsFunc(c.opts.Workloads, lacksProgram):
		return usagef(`--run needs a command that uses %s, in single quotes, such as '"%[1]s" input.txt'`, programWord)
	case c.gate.MaxSlowdown.Bytes > 0:
		return usagef("--max-slowdown needs a percentage, such as 3%%")
	case c.gate.MaxSlowdown.Ratio > 0 && c.opts.Bench == "" && len(c.opts.Workloads) == 0:
		return usagef("--max-slowdown needs --bench or --run")
	}
	return nil
}

func (c *compareCommand) run(cmd *cobra.Command, args []string) (err error) {
	c.opts.Packages, c.opts.BuildFlags = splitBuildFlags(cmd, args)
	if err := c.checkUsage(); err != nil {
		return err
	}
	c.opts.Project, err = c.flags.project(append([]string{"build"}, c.opts.Packages...))
	if err != nil {
		return err
	}
	if c.baseline != "" {
		c.gate.Baseline, err = compare.ReadResult(c.baseline)
		if err != nil {
			return err
		}
	}
	if c.html != "" {
		if err := files.Check(c.html, report.Page); err != nil {
			return err
		}
	}
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	c.opts.Step = func(step string) { progress.Show("%s", step) }
	result, err := compare.Run(ctx, c.opts)
	progress.Clear()
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := c.print(result); err != nil {
		return err
	}
	failures := c.gate.Failures(result)
	if len(failures) > 0 {
		return errors.New(strings.Join(failures, "\nmlpolicy: "))
	}
	return nil
}

func (c *compareCommand) print(result *compare.Result) error {
	err := printResult(result, c.asJSON, func(w io.Writer, r *compare.Result) { report.Text(w, r, c.rows) })
	if err != nil || c.html == "" {
		return err
	}
	page, err := report.HTML(result, commandLine())
	if err != nil {
		return err
	}
	return files.Write(c.html, page, report.Page)
}
