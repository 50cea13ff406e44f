package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/internal/logs/diff"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model"
)

type diffFlags struct {
	models   []string
	decision string
	show     int
	json     bool
}

func init() {
	f := new(diffFlags)
	cmd := &cobra.Command{
		Use:   "diff (MODEL MODEL LOG... | LOG LOG)",
		Short: "Show where two models, or two logs, decide differently",
		Long: `Diff compares the decisions of two models on the same logs, or those that two logs record
for the same context and observation. It gives the rate of agreement, and the contexts and
features where they differ. Differences are not a failure: it exits 0.

` + logsHelp,
		Example: `  mlpolicy diff size ./policy build.log
  mlpolicy diff before.log after.log`,
		RunE: f.run,
	}
	cmd.Flags().StringArrayVar(&f.models, "model", nil, "a `model`, where its name could be taken for a log; give it twice")
	cmd.Flags().StringVar(&f.decision, "decision", "", "for two logs, the `feature` that holds the decision")
	cmd.Flags().IntVar(&f.show, "show", 5, "list up to `N` contexts, features and differences")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
	root.AddCommand(cmd)
}

func (f *diffFlags) run(_ *cobra.Command, args []string) (err error) {
	models := f.models
	onlyModels := len(args) == 2 && model.Is(args[0]) && model.Is(args[1]) // the log is on standard input
	if models == nil && (len(args) > 2 || onlyModels) {
		models, args = args[:2], args[2:]
	}
	show := max(f.show, 0)
	var result diff.Result
	switch {
	case len(models) == 2 && f.decision == "":
		result, err = diffModels(models, args, show)
	case len(models) == 2:
		return usagef("--decision is for two logs: a model's outputs give its decision")
	case models == nil && len(args) == 2 && !slices.ContainsFunc(args, model.Is):
		result, err = diffLogs(args, f.decision, show)
	default:
		return usagef("give two models and a log, or two logs")
	}
	if err != nil {
		return err
	}
	return cmp.Or(printResult(result, f.json, printDiff), result.Cut.Err())
}

func diffModels(names, args []string, show int) (diff.Result, error) {
	logs, err := joinLogs(args)
	if err != nil {
		return diff.Result{}, err
	}
	defer logs.Close()
	var models [2]diff.Model
	for i, name := range names {
		ev, err := mlpolicy.Open(name, mlpolicy.Auto)
		if err != nil {
			return diff.Result{}, err
		}
		defer ev.Close()
		models[i] = diff.Model{Name: name, Evaluator: ev}
	}
	return diff.Models(models, logs, show)
}

func diffLogs(args []string, decision string, show int) (result diff.Result, err error) {
	if args[0] == logfile.Stdin && args[1] == logfile.Stdin {
		return result, usagef("only one log can be standard input")
	}
	var logs [2]*logfile.Joined
	for i := range logs {
		logs[i], err = joinLogs(args[i : i+1])
		if err != nil {
			return result, err
		}
		defer logs[i].Close()
	}
	return diff.Logs(logs, decision, show)
}

func joinLogs(args []string) (*logfile.Joined, error) {
	paths, err := findLogs(args)
	if err != nil {
		return nil, err
	}
	return logfile.Join(paths)
}

func printDiff(w io.Writer, r diff.Result) {
	if r.Decision == "" {
		fmt.Fprintln(w, agreement(r.Agree, r.Compared, "observations"), "on every feature; there is no decision in the logs")
	} else {
		fmt.Fprintln(w, agreement(r.Agree, r.Compared, "decisions"), "on", logfile.Printable(r.Decision))
	}
	printNotAsked(w, r.NotAsked)
	for i, side := range []string{"first", "second"} {
		if r.Unpaired[i] > 0 {
			fmt.Fprintf(w, "only in the %s log: %s\n", side, counted(r.Unpaired[i], "observation"))
		}
		if r.Unshared[i] != nil {
			fmt.Fprintf(w, "only in the %s log: %s\n", side, logfile.Printable(strings.Join(r.Unshared[i], ", ")))
		}
	}
	printTable(w, "differ\tof\tcontext", r.Contexts, func(c logfile.Context) string {
		return fmt.Sprintf("%d\t%d\t%s", c.Differ, c.Observations, logfile.Printable(c.Name))
	})
	printTable(w, "differ\tfeature", r.Changed, func(c diff.Change) string {
		return fmt.Sprintf("%d\t%s", c.Differ, logfile.Printable(c.Name))
	})
	printTable(w, "feature\tmean where they agree\twhere they differ\tstandard deviations apart", r.Shifted, func(s diff.Shift) string {
		return fmt.Sprintf("%s\t%.4g\t%.4g\t%.2f", logfile.Printable(s.Name), s.Agree, s.Differ, s.Deviations)
	})
	for _, d := range r.Differences {
		fmt.Fprintf(w, "\n%v\n", d.Place)
		printValues(w, "first:   ", d.A, briefElements)
		printValues(w, "second:  ", d.B, briefElements)
		printValues(w, "features:", d.Features, briefElements)
	}
}
