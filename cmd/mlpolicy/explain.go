package main

// This file is the command "mlpolicy explain", which prints what each decision point finds at a place in the source.

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/explain"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
)

func init() {
	var flags goFlags
	var asJSON bool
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
			opts := explain.Options{Flags: flags.Flags, Points: chosenPoints(cmd)}
			args, opts.BuildFlags = splitBuildFlags(cmd, args)
			if len(args) == 0 {
				return usagef("explain needs FILE:LINE or a function's name")
			}
			opts.Target, opts.Packages = args[0], args[1:]
			findings, err := explain.Explain(cmd.Context(), opts)
			if err != nil {
				return err
			}
			// Each point's JSON has its own fields, so only the first is printed that way. No findings are [] and not null.
			return printResult(append([]fmt.Stringer{}, findings[0]...), asJSON, func(w io.Writer, _ []fmt.Stringer) {
				var text strings.Builder
				for _, finding := range slices.Concat(findings...) {
					text.WriteString(finding.String())
				}
				fmt.Fprint(w, strings.TrimPrefix(text.String(), "\n"))
			})
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the calls as JSON, with all their features and flips")
	for _, p := range registry.Points[1:] {
		cmd.Flags().Bool(p.Name, false, "print only the decisions on "+p.Subject+", also as JSON")
	}
	root.AddCommand(cmd)
}

// chosenPoints returns the point that a flag names, or else all of them.
func chosenPoints(cmd *cobra.Command) []*point.Point {
	for _, p := range registry.Points[1:] {
		if chosen, _ := cmd.Flags().GetBool(p.Name); chosen {
			return []*point.Point{p}
		}
	}
	return registry.Points
}
