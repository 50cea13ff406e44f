package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/explain"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies"
)

func init() {
	var flags goFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain [flags] FILE:LINE|FUNCTION [PACKAGES...] [-- BUILD FLAGS]",
		Short: "Say why the calls on a line or in a function were inlined or not",
		Long: `Explain says what was decided at each call and by what, what the stock compiler would do,
and which features would flip the model's answer. The calls that inlining exposes are indented.

It builds the file's package, or for a function ./..., unless you name others.
Give it the flags of the build that you want explained.`,
		Example: `  mlpolicy explain server/conn.go:120
  mlpolicy explain --profile cpu.pprof conn.serve ./cmd/server -- -trimpath`,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, buildFlags := splitBuildFlags(cmd, args)
			if len(args) == 0 {
				return usagef("explain needs FILE:LINE or a function's name")
			}
			opts, err := flags.options()
			if err != nil {
				return err
			}
			calls, err := explain.Calls(cmd.Context(), opts, args[0], args[1:], buildFlags)
			if err != nil {
				return err
			}
			return printResult(calls, asJSON, printCalls)
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the calls as JSON, with all their features and flips")
	root.AddCommand(cmd)
}

func printCalls(w io.Writer, calls []explain.Call) {
	const shownFlips = 4
	does := map[bool]string{true: "would inline it", false: "would not inline it"}
	for i, c := range calls {
		if i > 0 && c.Depth == 0 {
			fmt.Fprintln(w)
		}
		printf := func(format string, args ...any) { fmt.Fprintf(w, strings.Repeat("    ", c.Depth)+format+"\n", args...) }
		outcome := map[bool]string{true: "inlined", false: "not inlined"}[c.Inlined]
		printf("%s:%d:%d: %s is %s in %s", path.Base(c.File), c.Line, c.Column, symbol.PlainName(c.Callee), outcome, c.Caller)
		if c.Rule == "" {
			printf("  decided by  %s", c.By)
		} else {
			printf("  decided by  %s (%s): %s", c.By, c.Rule, c.Reason)
		}
		printf("  stock       %s", does[c.StockInlines])
		if c.ModelInlines == nil {
			continue
		}
		if c.Rule != "" {
			printf("  model       %s", does[*c.ModelInlines])
		}
		var flips []string
		for _, f := range c.Flips[:min(len(c.Flips), shownFlips)] {
			flips = append(flips, fmt.Sprintf("%s %d -> %d", f.Feature, f.From, f.To))
		}
		printf("  flips with  %s", cmp.Or(strings.Join(flips, ", "), "no single feature"))
		if c.By != policies.ByRule.String() {
			printf("  to reverse  %v", plan.CallEntry(c.Name, !c.Inlined))
		}
	}
}
