package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/explain"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

func init() {
	var flags goFlags
	var asJSON, shapesOnly bool
	cmd := &cobra.Command{
		Use:   "explain [flags] FILE:LINE|FUNCTION [PACKAGES...] [-- BUILD FLAGS]",
		Short: "Say what a policy decided on a line or in a function, and why",
		Long: `Explain says what was decided at each call and by what, what the stock compiler would do, which change
in one feature would reverse the model's answer, and which line of a plan would reverse the decision.
The calls that inlining exposes are indented. For a function it also gives the shape of its code.

It builds the file's package, or for a function ./..., unless you name others.
Give it the flags of the build that you want explained.`,
		Example: `  mlpolicy explain server/conn.go:120
  mlpolicy explain --profile cpu.pprof conn.serve ./cmd/server -- -trimpath`,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, buildFlags := splitBuildFlags(cmd, args)
			if len(args) == 0 {
				return usagef("explain needs FILE:LINE or a function's name")
			}
			checked, err := flags.checked()
			if err != nil {
				return err
			}
			r, err := explain.Explain(cmd.Context(), checked, args[0], args[1:], buildFlags)
			switch {
			case err != nil:
				return err
			case shapesOnly && len(r.Shapes) == 0:
				return fmt.Errorf("no model or plan decided the shape of a function at %s", args[0])
			case shapesOnly:
				return printResult(r.Shapes, asJSON, func(w io.Writer, shapes []explain.Shape) { printExplained(w, nil, shapes) })
			}
			calls := append([]explain.Call{}, r.Calls...) // none is [] in JSON
			return printResult(calls, asJSON, func(w io.Writer, calls []explain.Call) { printExplained(w, calls, r.Shapes) })
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the calls as JSON, with all their features and flips")
	cmd.Flags().BoolVar(&shapesOnly, "shape", false, "print only the code shapes, also as JSON")
	root.AddCommand(cmd)
}

func printExplained(w io.Writer, calls []explain.Call, shapes []explain.Shape) {
	for i, c := range calls {
		if i > 0 && c.Depth == 0 {
			fmt.Fprintln(w)
		}
		printCall(w, c)
	}
	for i, s := range shapes {
		if i > 0 || len(calls) > 0 {
			fmt.Fprintln(w)
		}
		printShape(w, s)
	}
}

func printCall(w io.Writer, c explain.Call) {
	const shownFlips = 4
	printf := func(format string, args ...any) { fmt.Fprintf(w, strings.Repeat("    ", c.Depth)+format+"\n", args...) }
	outcome := map[bool]string{true: "inlined", false: "not inlined"}
	would := map[bool]string{true: "would inline it", false: "would not inline it"}

	printf("%s:%d:%d: %s is %s in %s", path.Base(c.File), c.Line, c.Column, symbol.PlainName(c.Callee), outcome[c.Inlined], c.Caller)
	printf("  decided by  %s", decidedBy(c.By, c.Rule, c.Reason))
	printf("  stock       %s", would[c.StockInlines])
	if c.ModelInlines != nil {
		if c.Rule != "" {
			printf("  model       %s", would[*c.ModelInlines])
		}
		var flips []string
		for _, f := range c.Flips[:min(len(c.Flips), shownFlips)] {
			flips = append(flips, fmt.Sprintf("%s %d -> %d", f.Feature, f.From, f.To))
		}
		printf("  flips with  %s", cmp.Or(strings.Join(flips, ", "), "no single feature"))
	}
	if c.Reverse != "" {
		printf("  to reverse  %s", c.Reverse)
	}
	if c.Obstacle != "" {
		printf("  held by     %s: %s", c.Obstacle, inline.Reason(c.Obstacle))
	}
}

func decidedBy(by, rule, reason string) string {
	if rule == "" {
		return by
	}
	return fmt.Sprintf("%s (%s): %s", by, rule, reason)
}

func printShape(w io.Writer, s explain.Shape) {
	form := map[bool]string{true: "compact", false: "fast"}
	fmt.Fprintf(w, "%s:%d: the code of %s\n", path.Base(s.File), s.Line, s.Name)
	for _, f := range s.Forms {
		fmt.Fprintf(w, "  %-12s  %-7s  by %s\n", f.Part, form[f.Compact], decidedBy(f.By, f.Rule, f.Reason))
	}
	for _, line := range s.Changes {
		fmt.Fprintf(w, "  %-12s  %s\n", "to change", line)
	}
}
