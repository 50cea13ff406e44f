package train

// This file is the record of a run, and the two ways to show it to people:
// as tables for a terminal, and as the Markdown card in the model's folder.

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// A Record says how a model was trained. It is saved as JSON, and as a card for people.
type Record struct {
	Version  int           `json:"version"`
	Summary  string        `json:"summary"`
	Command  string        `json:"command"`
	Seed     uint64        `json:"seed"`
	Corpus   []string      `json:"corpus"`
	Curve    Table         `json:"curve"`
	HeldOut  Table         `json:"held_out,omitzero"`
	Features []learn.Range `json:"features"`
}

const recordVersion = 1

// A Table holds figures. Its first column names the rows.
type Table struct {
	Columns []string `json:"columns"`
	Rows    []Row    `json:"rows"`
}

// A Row is a line of a [Table].
type Row struct {
	Name   string    `json:"name"`
	Values []float64 `json:"values"`
}

// Add appends a row.
func (t *Table) Add(name any, values ...float64) {
	t.Rows = append(t.Rows, Row{fmt.Sprint(name), values})
}

// evenlySpaced returns at most limit of the rows, from the first to the last.
func (t Table) evenlySpaced(limit int) []Row {
	rows := make([]Row, min(limit, len(t.Rows)))
	for i := range rows {
		rows[i] = t.Rows[i*(len(t.Rows)-1)/max(1, len(rows)-1)]
	}
	return rows
}

// cells returns the heading and at most limit rows, as text.
func (t Table) cells(limit int) [][]string {
	cells := [][]string{t.Columns}
	for _, row := range t.evenlySpaced(limit) {
		line := []string{row.Name}
		for _, v := range row.Values {
			line = append(line, formatFigure(v))
		}
		cells = append(cells, line)
	}
	return cells
}

// formatFigure gives counts and other large figures in full, and the rest to four digits.
func formatFigure(v float64) string {
	const large, huge = 1e4, 1e15
	if large <= math.Abs(v) && math.Abs(v) < huge {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.4g", v)
}

// sparkline draws the first column of figures.
func sparkline(t Table) string {
	const width = 60
	bars := []rune("▁▂▃▄▅▆▇█")
	var values []float64
	for _, row := range t.evenlySpaced(width) {
		values = append(values, row.Values[0])
	}
	var line []rune
	for _, v := range values {
		height := (v - slices.Min(values)) / (slices.Max(values) - slices.Min(values))
		if !learn.IsFinite(height) {
			height = 0 // the line is flat
		}
		line = append(line, bars[int(math.Round(height*float64(len(bars)-1)))])
	}
	return t.Columns[1] + "  " + string(line)
}

// curveRows is the most rounds that a table of the learning curve shows.
const curveRows = 12

// Print writes the learning curve and the held-out results for a terminal.
func (r *Record) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\n\n%s\n", r.Summary, sparkline(r.Curve))
	for _, cells := range [][][]string{r.Curve.cells(curveRows), r.HeldOut.cells(len(r.HeldOut.Rows))} {
		if len(cells) > 1 {
			fmt.Fprintln(w)
			for _, line := range cells {
				fmt.Fprintln(w, strings.Join(line, "\t"))
			}
		}
	}
	return w.Flush()
}

// cardMark tells our cards from a README that a person wrote.
const cardMark = "<!-- Written by mlpolicy train. -->"

// card returns the record as Markdown.
func (r *Record) card() []byte {
	var b bytes.Buffer
	// Paths and commands go in indented blocks, where Markdown leaves them alone.
	block := func(lines ...string) {
		for line := range strings.Lines(strings.ReplaceAll(strings.Join(lines, "\n"), "\r", "\n") + "\n") {
			b.WriteString("    " + line)
		}
	}
	table := func(cells [][]string) {
		for i, line := range cells {
			fmt.Fprintf(&b, "| %s |\n", strings.Join(line, " | "))
			if i == 0 {
				fmt.Fprintf(&b, "| ---%s |\n", strings.Repeat(" | ---:", len(line)-1))
			}
		}
	}
	fmt.Fprintf(&b, "%s\n# Model card\n\n%s\n\nThis command made it, with seed %d:\n\n", cardMark, r.Summary, r.Seed)
	block(r.Command)
	if len(r.HeldOut.Rows) > 0 {
		b.WriteString("\n## Results\n\n")
		table(r.HeldOut.cells(len(r.HeldOut.Rows)))
	}
	b.WriteString("\n## Learning curve\n\n")
	block(sparkline(r.Curve))
	b.WriteString("\n")
	table(r.Curve.cells(curveRows))
	b.WriteString("\n## Corpus\n\n")
	const listed = 60
	block(r.Corpus[:min(listed, len(r.Corpus))]...)
	if len(r.Corpus) > listed {
		fmt.Fprintf(&b, "\n%s lists %d more.\n", recordFile, len(r.Corpus)-listed)
	}
	return b.Bytes()
}
