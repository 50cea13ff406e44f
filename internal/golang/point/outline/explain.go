package outline

// This file explains the blocks at a target: whether each was outlined, who chose that, and the lines of a plan that would change it.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies"
)

// A function is the explanation of some of a function's blocks. Its JSON is what "mlpolicy explain --outline --json" prints.
type function struct {
	Name   string    `json:"name"`
	Blocks []verdict `json:"blocks"`
	// Changes has the lines of a plan that would each change some decision.
	Changes []string `json:"to_change,omitempty"`
}

// A verdict is the decision for one block, or for all of them.
type verdict struct {
	Block    string `json:"block"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Outlined bool   `json:"outlined"`
	point.Cause
	Features map[string]int64 `json:"features"`
}

// explain finds the blocks on a target's line, or in the functions that it names.
func explain(q *point.Inquiry) (findings []fmt.Stringer, err error) {
	t := q.Target
	seen := make(map[string]bool) // several packages may compile an instance
	for _, record := range q.Records {
		funcs := make(map[string]*function)
		for _, d := range record.Decisions {
			onLine := d.Line == t.Line && t.InFile(d.File)
			if !onLine && !t.IsFunc(record.Package, d.Func) || seen[d.Func] && funcs[d.Func] == nil {
				continue
			}
			f := funcs[d.Func]
			if f == nil {
				f = &function{Name: d.Func}
				funcs[d.Func], seen[d.Func] = f, true
				findings = append(findings, f)
			}
			f.Blocks = append(f.Blocks, verdict{d.Subject, d.File, d.Line, d.Outcome, q.Cause(&d, reason), q.Features(&d)})
			if d.By != policies.ByRule {
				f.suggest(q, !d.Outcome)
			}
		}
	}
	return findings, nil
}

// suggest adds the line of a plan that gives every block of the function some outcome.
func (f *function) suggest(q *point.Inquiry, outlined bool) {
	line := plan.Entry{Verb: NoOutline, Kind: plan.Func, Pattern: symbol.PlainName(f.Name)}
	if outlined {
		line.Verb = Outline
	}
	canBeNamed := !strings.Contains(line.Pattern, ":") // unlike type:.eq.T
	if text := q.Suggest(line); canBeNamed && !slices.Contains(f.Changes, text) {
		f.Changes = append(f.Changes, text)
	}
}

func (f *function) String() string {
	outcome := map[bool]string{true: "outlined", false: "in place"}
	text := fmt.Sprintf("\nthe repeated code in %s\n", f.Name)
	for _, b := range f.Blocks {
		text += fmt.Sprintf("  %-12s  %s  by %s, at %s:%d\n", b.Block, outcome[b.Outlined], b.Text(), path.Base(b.File), b.Line)
	}
	for _, line := range f.Changes {
		text += fmt.Sprintf("  %-12s  %s\n", "to change", line)
	}
	return text
}
