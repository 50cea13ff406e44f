package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify"
	"github.com/mlpolicy/mlpolicy/internal/progress"
)

type verifyCommand struct {
	flags    goFlags
	binaries bool
	broken   bool // by some program so far
}

func init() {
	c := new(verifyCommand)
	cmd := &cobra.Command{
		Use:   "verify [flags] PACKAGES... [-- BUILD FLAGS]",
		Short: "Check on your own program that a policy keeps its promises",
		Long: `Verify builds each program among the packages with the stock compiler and under the policy, and reads
the machine code of both. It names each function that breaks a promise of docs/safety.md, and then
exits with 1. It also says what it could not check.

With --binaries it takes two builds of one program, the stock one first. It can check more if the
second has its debug information.`,
		Example: `  mlpolicy verify ./cmd/server
  mlpolicy verify --policy speed ./... -- -tags netgo
  mlpolicy verify --binaries server.stock server`,
		RunE: c.run,
	}
	c.flags.add(cmd)
	c.flags.addStrict(cmd)
	cmd.Flags().BoolVar(&c.binaries, "binaries", false, "take two binaries, STOCK and OTHER, in place of packages")
	root.AddCommand(cmd)
}

func (c *verifyCommand) run(cmd *cobra.Command, args []string) error {
	check := c.checkPackages
	if c.binaries {
		check = c.checkBinaries
	}
	if err := check(cmd, args); err != nil {
		return err
	}
	if c.broken {
		return exitCode(exitFailure)
	}
	return nil
}

func (c *verifyCommand) checkBinaries(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return usagef("--binaries needs two files, the stock build and then the other")
	}
	if cmd.Flags().NFlag() > 1 {
		return usagef("--binaries builds nothing, so it takes no other flag")
	}
	report, err := verify.Binaries(args[0], args[1])
	if err != nil {
		return err
	}
	return c.print(args[1], report)
}

func (c *verifyCommand) checkPackages(cmd *cobra.Command, args []string) (err error) {
	opts := verify.Options{Step: func(step string) { progress.Show("%s", step) }, Done: c.print}
	opts.Packages, opts.BuildFlags = splitBuildFlags(cmd, args)
	if len(opts.Packages) == 0 {
		return usagef("verify needs packages, such as . or ./..., or --binaries")
	}
	opts.Project, err = c.flags.project(append([]string{"build"}, opts.Packages...))
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	defer progress.Clear()
	if err := verify.Packages(ctx, opts); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// print gives a line to each breach, and ends with a table of the promises and what was left out.
func (c *verifyCommand) print(program string, report verify.Report) error {
	progress.Clear()
	return toStdout(func(w io.Writer) error {
		for _, breach := range report.Breaches() {
			c.broken = true
			fmt.Fprintln(w, breach)
		}
		printTable(w, program+"\tchecked\tresult", report, func(r verify.Result) string {
			return fmt.Sprintf("%s\t%d %s\t%s", r.Promise, r.Checked, r.Counts, verdict(r))
		})
		for _, result := range report {
			for _, what := range result.Unchecked {
				fmt.Fprintf(w, "Not checked for %s: %s.\n", result.Promise, what)
			}
		}
		return nil
	})
}

func verdict(r verify.Result) string {
	switch {
	case len(r.Breaches) > 0:
		return fmt.Sprintf("broken by %d", len(r.Breaches))
	case len(r.Unchecked) == 0:
		return "holds"
	case r.Checked == 0:
		return "not checked"
	}
	return "holds where checked"
}
