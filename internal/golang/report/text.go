package report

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
	for i, t := range append(tables(r, rows), summary(r)) {
		if i > 0 {
			fmt.Fprintln(out)
		}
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
		if w.Flush(); t.Omitted > 0 {
			fmt.Fprintf(out, "  and %d more\n", t.Omitted)
		}
	}
}
