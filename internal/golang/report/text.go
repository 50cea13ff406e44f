package report

// This file prints a report's tables for a terminal.

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/mlpolicy/mlpolicy/internal/golang/compare"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

// Text prints a comparison, with the summary last so that it stays on the screen.
// Names come after the figures, as they can be very long.
func Text(out io.Writer, r *compare.Result, rows int) {
	for _, t := range tables(r, rows) {
		printTable(out, t)
		fmt.Fprintln(out)
	}
	for _, chain := range chains(r) {
		fmt.Fprintln(out, chain.Title)
		for _, step := range chain.Steps {
			fmt.Fprintln(out, " ", logfile.Printable(step))
		}
		fmt.Fprintln(out, chain.Advice)
		for _, line := range chain.Lines {
			fmt.Fprintln(out, " ", logfile.Printable(line))
		}
		fmt.Fprintln(out)
	}
	printTable(out, summary(r))
}

func printTable(out io.Writer, t Table) {
	fmt.Fprintln(out, t.Title)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, column := range t.Columns[1:] {
		fmt.Fprint(w, column, "\t")
	}
	fmt.Fprintln(w, " ", t.Columns[0])
	for _, row := range t.Rows {
		for _, cell := range row[1:] {
			fmt.Fprint(w, cell.Text, "\t")
		}
		fmt.Fprintln(w, " ", logfile.Printable(row[0].Text))
	}
	w.Flush()
	if t.Omitted > 0 {
		fmt.Fprintf(out, "  and %d more\n", t.Omitted)
	}
}
