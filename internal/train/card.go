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

// lines returns the heading and at most limit rows as text, with a separator between the cells.
func (t Table) lines(limit int, separator string) []string {
	lines := []string{strings.Join(t.Columns, separator)}
	for _, row := range t.evenlySpaced(limit) {
		line := row.Name
		for _, v := range row.Values {
			line += separator + formatFigure(v)
		}
		lines = append(lines, line)
	}
	return lines
}

// markdown returns at most limit rows as a table in Markdown, with the figures to the right.
func (t Table) markdown(limit int) string {
	rule := "---" + strings.Repeat(" | ---:", len(t.Columns)-1)
	lines := slices.Insert(t.lines(limit, " | "), 1, rule)
	return "| " + strings.Join(lines, " |\n| ") + " |\n"
}

// verbatim returns lines as an indented block, where Markdown leaves paths and commands alone.
func verbatim(lines ...string) string {
	indent := strings.NewReplacer("\r", "\n    ", "\n", "\n    ")
	return "    " + indent.Replace(strings.Join(lines, "\n")) + "\n"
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
	fmt.Fprintf(w, "\n%s\n", strings.Join(r.Curve.lines(curveRows, "\t"), "\n"))
	if len(r.HeldOut.Rows) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(r.HeldOut.lines(math.MaxInt, "\t"), "\n"))
	}
	return w.Flush()
}

// cardMark tells our cards from a README that a person wrote.
const cardMark = "<!-- Written by mlpolicy train. -->"

// card returns the record as Markdown.
func (r *Record) card() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s\n# Model card\n\n%s\n\n", cardMark, r.Summary)
	fmt.Fprintf(&b, "This command made it, with seed %d:\n\n%s", r.Seed, verbatim(r.Command))
	if len(r.HeldOut.Rows) > 0 {
		fmt.Fprintf(&b, "\n## Results\n\n%s", r.HeldOut.markdown(math.MaxInt))
	}
	fmt.Fprintf(&b, "\n## Learning curve\n\n%s\n%s", verbatim(sparkline(r.Curve)), r.Curve.markdown(curveRows))
	const listed = 60
	fmt.Fprintf(&b, "\n## Corpus\n\n%s", verbatim(r.Corpus[:min(listed, len(r.Corpus))]...))
	if len(r.Corpus) > listed {
		fmt.Fprintf(&b, "\n%s lists %d more.\n", recordFile, len(r.Corpus)-listed)
	}
	return b.Bytes()
}
