package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/logs/inspect"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model"
)

func init() {
	var (
		name     string
		filter   logfile.Filter
		contexts int
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "inspect [MODEL] [LOG...]",
		Short: "Describe a model, logs, or how well one suits the other",
		Long: `For a model, inspect lists its ports, its operators, its optimized program and the decision
points that it fits. For logs, it sums up the contexts, the rewards and each feature.
Given both, it also shows the features that fall outside what the model was trained on.

` + logsHelp,
		Example: `  mlpolicy inspect size
  mlpolicy inspect build.log
  mlpolicy inspect --rows 0,10-12 build.log
  mlpolicy inspect size build.log`,
	}
	cmd.Flags().StringVar(&name, "model", "", "the `model`, where its name could be taken for a log")
	cmd.Flags().IntVar(&contexts, "contexts", 5, "list the `N` largest contexts")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, one object a line")
	addFilterFlags(cmd, &filter, "print")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if i := slices.IndexFunc(args, isModel); name == "" && i >= 0 {
			name = args[i]
			args = slices.Delete(args, i, i+1)
		}
		var described *inspect.Model
		if name != "" {
			if !filter.All() {
				return usagef("--rows and --context print a log's rows, and take no model")
			}
			m, err := model.Load(name)
			if err != nil {
				return err
			}
			if described, err = inspect.Describe(m); err != nil {
				return err
			}
			if len(args) == 0 {
				return printResult(described, asJSON, printModel)
			}
		}
		paths, err := findLogs(args)
		if err != nil {
			return err
		}
		if !filter.All() {
			return toStdout(func(w io.Writer) error { return printRows(w, paths, filter, asJSON) })
		}
		summaries, err := inspect.Logs(paths, contexts, described)
		if err != nil {
			return err
		}
		var cut logfile.Cut
		for i, summary := range summaries {
			if i > 0 && !asJSON {
				fmt.Println()
			}
			cut, err = append(cut, summary.Cut...), cmp.Or(err, printResult(summary, asJSON, printSummary))
		}
		return cmp.Or(err, cut.Err())
	}
	root.AddCommand(cmd)
}

// isModel tells a model from a log by its name, or by those in its folder.
func isModel(arg string) bool {
	isModelFile := func(name string) bool {
		return slices.Contains([]string{".tflite", ".onnx", ".pb", ".pbtxt"}, strings.ToLower(filepath.Ext(name)))
	}
	entries, _ := os.ReadDir(arg)
	return slices.Contains(model.Bundled(), arg) || isModelFile(arg) ||
		slices.ContainsFunc(entries, func(e os.DirEntry) bool { return isModelFile(e.Name()) })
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
		return fmt.Sprintf("%s\t%v%v\t%s:%d\t%s", logfile.Printable(p.Name), p.Spec.Type, p.Spec.Shape,
			logfile.Printable(p.Spec.Name), p.Spec.Port, strings.Join(notes, ", "))
	}
	printTable(w, "input\ttype\ttensor\t", m.Inputs, port)
	printTable(w, "output\ttype\ttensor\t", m.Outputs, port)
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
		f.Sparkline(16), strings.Join(notFinite, ", "))
}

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
	for row, err := range inspect.Rows(paths, filter) {
		switch {
		case err != nil:
			return err
		case asJSON:
			if err := json.NewEncoder(w).Encode(row); err != nil {
				return err
			}
		default:
			fmt.Fprintln(w, row.Place)
			printValues(w, "features:", row.Features, 0)
			if row.Score != nil {
				printValues(w, "score:   ", []logfile.Value{*row.Score}, 0)
			}
		}
	}
	return nil
}
