package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/logs/inspect"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model"
)

type inspectFlags struct {
	model    string
	filter   logfile.Filter
	contexts int
	json     bool
}

func init() {
	f := new(inspectFlags)
	cmd := &cobra.Command{
		Use:   "inspect [MODEL] [LOG...]",
		Short: "Describe a model, logs, or how well one suits the other",
		Long: `For a model, inspect lists its inputs, outputs, operators and optimized program, and the
decision points that it fits. For logs, it sums up the contexts, the rewards and each feature.
Given both, it also shows the features that fall outside what the model was trained on.

` + logsHelp,
		Example: `  mlpolicy inspect size
  mlpolicy inspect build.log
  mlpolicy inspect --rows 0,10-12 build.log
  mlpolicy inspect size build.log`,
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.model, "model", "", "the `model`, where its name could be taken for a log")
	cmd.Flags().IntVar(&f.contexts, "contexts", 5, "list the `N` largest contexts")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON, one object a line")
	addFilterFlags(cmd, &f.filter, "print")
	root.AddCommand(cmd)
}

func (f *inspectFlags) run(_ *cobra.Command, args []string) error {
	i := slices.IndexFunc(args, model.Is)
	if f.model == "" && i >= 0 {
		f.model = args[i]
		args = slices.Delete(args, i, i+1)
	}
	if f.model == "" {
		return f.inspectLogs(args, nil)
	}
	if !f.filter.All() {
		return usagef("--rows and --context print a log's rows, and take no model")
	}
	m, err := model.Load(f.model)
	if err != nil {
		return err
	}
	described, err := inspect.Describe(m)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		return printResult(described, f.json, printModel)
	}
	return f.inspectLogs(args, described)
}

// inspectLogs prints the chosen rows, or else a summary. The model may be nil.
func (f *inspectFlags) inspectLogs(args []string, m *inspect.Model) error {
	paths, err := findLogs(args)
	if err != nil {
		return err
	}
	if !f.filter.All() {
		return toStdout(func(w io.Writer) error { return printRows(w, paths, f.filter, f.json) })
	}
	summaries, err := inspect.Logs(paths, f.contexts, m)
	if err != nil {
		return err
	}
	var cut logfile.Cut
	for i, summary := range summaries {
		if i > 0 && !f.json {
			fmt.Println()
		}
		if err := printResult(summary, f.json, printSummary); err != nil {
			return err
		}
		cut = append(cut, summary.Cut...)
	}
	return cut.Err()
}

func printModel(w io.Writer, m *inspect.Model) {
	fmt.Fprintf(w, "%s: %s, %s, %s\n", m.Name, counted(len(m.Inputs), "input"), counted(len(m.Outputs), "output"), counted(m.Parameters, "parameter"))
	port := func(p inspect.Port) string {
		var notes []string
		if p.Unused {
			notes = append(notes, "unused")
		}
		if p.Sampled {
			notes = append(notes, "sampled at random")
		}
		if p.Trained != nil {
			notes = append(notes, "trained on "+p.Trained.String())
		}
		for _, axis := range p.UnknownAxes {
			notes = append(notes, fmt.Sprintf("axis %d is of unknown size, taken as 1", axis))
		}
		return fmt.Sprintf("%s\t%v%v\t%s:%d\t%s", logfile.Printable(p.Name), p.Spec.Type, p.Spec.Shape,
			logfile.Printable(p.Spec.Name), p.Spec.Port, strings.Join(notes, ", "))
	}
	printTable(w, "input\ttype\ttensor\t", m.Inputs, port)
	printTable(w, "output\ttype\ttensor\t", m.Outputs, port)
	printTrees(w, m.Trees)
	printTable(w, "operator\tcount", slices.Sorted(maps.Keys(m.Operators)), func(op string) string {
		return fmt.Sprintf("%s\t%d", logfile.Printable(op), m.Operators[op])
	})
	step := 0
	printTable(w, "call\toptimized program", m.Program, func(call string) string {
		step++
		return fmt.Sprintf("%d\t%s", step, logfile.Printable(call))
	})
	printTable(w, "decision point\tfits", m.Points, func(p inspect.Fit) string {
		if p.Problem == "" {
			return fmt.Sprintf("%s\tyes: %s %s", p.Name, p.Use, m.Name)
		}
		problem, _, _ := strings.Cut(p.Problem, ":\n")
		return fmt.Sprintf("%s\tno: %s", p.Name, problem)
	})
}

func printSummary(w io.Writer, s inspect.Summary) {
	name := s.Logs[0]
	if len(s.Logs) > 1 {
		name += " and " + counted(len(s.Logs)-1, "other log")
	}
	fmt.Fprintf(w, "%s: %s, %s, %s, %s\n", name, counted(len(s.Features), "feature"), counted(s.Contexts, "context"),
		counted(s.Observations, "observation"), counted(s.Outcomes, "reward"))
	if s.Advice != nil {
		fmt.Fprintf(w, "the compiler asked for %s\n", logfile.Printable(s.Advice.String()))
	}
	if s.Decision != nil {
		fmt.Fprintf(w, "the decision is %s (%s), as for %s\n", s.Decision.Name, s.Decision.Kind, s.Decision.Use)
	}
	printTable(w, "decided by\tobservations", slices.Sorted(maps.Keys(s.DecidedBy)), func(by string) string {
		return fmt.Sprintf("%s\t%d", by, s.DecidedBy[by])
	})
	const columns = "\ttype\tmin\tmax\tmean\thistogram\tnot finite"
	printTable(w, "feature"+columns, s.Features, featureRow)
	heading := "observations\tcontext"
	if s.Score != nil {
		printTable(w, "score"+columns, []inspect.Feature{*s.Score}, featureRow)
		heading = "reward\t" + heading
	}
	printTable(w, heading, s.Largest, func(c logfile.Context) (row string) {
		if s.Score != nil {
			row = fmt.Sprintf("%.6g\t", c.Reward)
		}
		return row + fmt.Sprintf("%d\t%s", c.Observations, logfile.Printable(c.Name))
	})
	if s.Model != "" {
		printOutside(w, s)
	}
}

const histogramWidth = 16 // characters

func featureRow(f inspect.Feature) string {
	stats := "\t\t"
	if f.Finite > 0 {
		stats = fmt.Sprintf("%s\t%s\t%.4g", f.Min, f.Max, f.Mean)
	}
	var notFinite []string
	if f.NaN > 0 {
		notFinite = append(notFinite, fmt.Sprint(f.NaN, " NaN"))
	}
	if f.Inf > 0 {
		notFinite = append(notFinite, fmt.Sprint(f.Inf, " Inf"))
	}
	return fmt.Sprintf("%s\t%v%v\t%s\t%s\t%s", logfile.Printable(f.Spec.Name), f.Spec.Type, f.Spec.Shape, stats,
		f.Sparkline(histogramWidth), strings.Join(notFinite, ", "))
}

// printOutside lists the features with values that the model did not see in training.
func printOutside(w io.Writer, s inspect.Summary) {
	known := slices.DeleteFunc(slices.Clone(s.Features), func(f inspect.Feature) bool { return f.Outside == nil })
	if len(known) == 0 {
		fmt.Fprintf(w, "\n%s does not record what it was trained on\n", s.Model)
		return
	}
	total := len(known)
	outside := slices.DeleteFunc(known, func(f inspect.Feature) bool { return f.Outside.Below+f.Outside.Above == 0 })
	fmt.Fprintf(w, "\noutside what %s was trained on: %d of %s with a known range\n", s.Model, len(outside), counted(total, "feature"))
	printTable(w, "feature\ttrained on\tin the log\tbelow\tabove\tof", outside, func(f inspect.Feature) string {
		return fmt.Sprintf("%s\t%v\t%s to %s\t%d\t%d\t%d", logfile.Printable(f.Spec.Name), f.Outside.Trained, f.Min, f.Max,
			f.Outside.Below, f.Outside.Above, f.Finite)
	})
}

func printRows(w io.Writer, paths []string, filter logfile.Filter, asJSON bool) error {
	return inspect.Rows(paths, filter, func(row inspect.Row) error {
		if asJSON {
			return json.NewEncoder(w).Encode(row)
		}
		fmt.Fprintln(w, row.Place)
		printValues(w, "features:", row.Features, 0)
		if row.Score != nil {
			printValues(w, "score:   ", []logfile.Value{*row.Score}, 0)
		}
		return nil
	})
}
