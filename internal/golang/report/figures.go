// Package report presents a comparison, as text for a terminal and as one page of HTML.
// Both show the same tables, which this file makes.
package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"golang.org/x/perf/benchunit"

	"github.com/mlpolicy/mlpolicy/internal/golang/compare"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
)

// A Table is one breakdown. Its first column has names.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]Cell
	Omitted int // rows
	// OfSizes marks a table whose middle columns a narrow page can do without.
	OfSizes bool
}

// A Cell has what to show, and unless it is a name, what to sort by.
type Cell struct {
	Text  string
	Value float64
}

// Percent returns a ratio as a change.
func Percent(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }

// span returns a ratio and its confidence interval as changes.
func span(ratio compare.Interval) string {
	return fmt.Sprintf("%s (%s to %s)", Percent(ratio.Median), Percent(ratio.Low), Percent(ratio.High))
}

// grouped returns a number with commas between its thousands.
func grouped(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// summary returns the table of each build's size and time against stock.
func summary(r *compare.Result) Table {
	t := Table{Title: "Against stock", Columns: []string{"build", "size"}}
	if r.Time != nil {
		t.Columns = append(t.Columns, fmt.Sprintf("time (%.0f%% confidence)", 100*compare.Confidence))
	}
	for _, build := range []int{compare.NoInlining, compare.Policy} {
		row := []Cell{{Text: r.Builds[build]}, {Percent(r.Size[build]), r.Size[build]}}
		if r.Time != nil {
			row = append(row, Cell{span(r.Time[build]), r.Time[build].Median})
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// sizes returns a table of at most limit parts. Kind heads the column of their names.
func sizes(r *compare.Result, title, kind string, parts []compare.Part, limit int) Table {
	t := Table{Title: title, Columns: []string{kind, r.Builds[0], r.Builds[1], r.Builds[2], "change", "%"}, OfSizes: true, Omitted: max(0, len(parts)-limit)}
	for _, p := range parts[:len(parts)-t.Omitted] {
		row := []Cell{{Text: p.Name}}
		for _, bytes := range append(p.Bytes[:], p.Change()) {
			row = append(row, Cell{grouped(bytes), float64(bytes)})
		}
		share := Cell{"new", math.MaxFloat32}
		stock := p.Bytes[compare.Stock]
		if stock > 0 {
			share.Value = float64(p.Bytes[compare.Policy]) / float64(stock)
			share.Text = Percent(share.Value)
		}
		t.Rows = append(t.Rows, append(row, share))
	}
	return t
}

// benchmarks returns the table of stock's time for each benchmark, and the other builds' against that.
func benchmarks(r *compare.Result) Table {
	t := Table{Title: "Time for one operation", Columns: []string{"benchmark", r.Builds[0], r.Builds[1], r.Builds[2]}}
	allocates := slices.ContainsFunc(r.Benchmarks, func(b compare.Benchmark) bool { return b.Allocs != nil })
	if allocates {
		t.Title += ", and what it allocates under stock -> policy"
		t.Columns = append(t.Columns, "allocs", "bytes")
	}
	for _, b := range r.Benchmarks {
		name, seconds := b.Name, b.Seconds[compare.Stock].Median
		if b.Allocs != nil && slices.ContainsFunc(r.Benchmarks, func(other compare.Benchmark) bool { return other.Package != b.Package }) {
			name = b.Package + "." + name
		}
		row := []Cell{{Text: name}, {benchunit.Scale(seconds, benchunit.Decimal) + "s", seconds}}
		for _, ratio := range b.Ratio[compare.NoInlining:] {
			row = append(row, Cell{span(ratio), ratio.Median})
		}
		if allocates {
			row = append(row, allocated(b.Allocs), allocated(b.Bytes))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// allocated shows stock's figure, and the policy's if it differs. It sorts by the difference.
func allocated(perOp *[compare.Builds]float64) Cell {
	if perOp == nil {
		return Cell{}
	}
	stock, policy := int64(math.Round(perOp[compare.Stock])), int64(math.Round(perOp[compare.Policy]))
	if stock == policy {
		return Cell{Text: grouped(stock)}
	}
	return Cell{grouped(stock) + " -> " + grouped(policy), float64(policy - stock)}
}

func changed(parts []compare.Part) []compare.Part {
	return slices.DeleteFunc(slices.Clone(parts), func(p compare.Part) bool { return p.Change() == 0 })
}

// A Chain says why a program keeps methods that it may never call.
type Chain struct {
	Title, Advice string
	Steps         []string
	// Lines are for a plan, and go with the advice.
	Lines []string
}

func chains(r *compare.Result) (all []Chain) {
	for _, p := range r.Programs {
		if len(p.Reflection) == 0 {
			continue
		}
		chain := Chain{
			Title:  "Reflection makes the linker keep every exported method in " + p.Name,
			Steps:  p.Reflection,
			Advice: "The last of these looks up a method by a name that is not a constant.",
		}
		if without := p.WithoutReflection; without != nil {
			chain.suggest(without, p.Bytes[compare.Stock])
		}
		all = append(all, chain)
	}
	return all
}

// suggest adds what a plan's reflect lines would save, and the lines that the program may need.
func (c *Chain) suggest(without *compare.WithoutReflection, stockBytes int64) {
	const listed = 40
	c.Advice += fmt.Sprintf("\nIf it never finds one, the plan's line \"reflect none\" would save %d more bytes, or %.1f%% of the stock size.",
		without.Saving, 100*float64(without.Saving)/float64(stockBytes))
	if len(without.Methods) > 0 {
		c.Advice += "\nOtherwise list the methods that it finds. The program's strings and embedded files have the names of these:"
	}
	for _, method := range without.Methods[:min(listed, len(without.Methods))] {
		c.Lines = append(c.Lines, plan.Entry{Verb: plan.Reflect, Kind: plan.Func, Pattern: method}.String())
	}
	if more := len(without.Methods) - listed; more > 0 {
		c.Lines = append(c.Lines, fmt.Sprintf("# and %d more, which --json lists", more))
	}
}

// tables returns every breakdown but the summary, with at most limit rows for the parts of a program.
// Parts that the policy did not change are left out.
func tables(r *compare.Result, limit int) []Table {
	var binaries []compare.Part
	for _, p := range r.Programs {
		binaries = append(binaries, p.Part, compare.Part{Name: p.Name + " (gzip)", Bytes: p.Gzip})
	}
	all := []Table{sizes(r, "Stripped binaries, in bytes", "program", binaries, len(binaries)), benchmarks(r)}
	for _, p := range r.Programs {
		all = append(all,
			sizes(r, "Sections of "+p.Name, "section", changed(p.Sections), limit),
			sizes(r, "Machine code of "+p.Name+", by package", "package", changed(p.Packages), limit),
			sizes(r, "Functions of "+p.Name+" that changed most", "function", changed(p.Functions), limit))
	}
	return slices.DeleteFunc(all, func(t Table) bool { return len(t.Rows) == 0 })
}
