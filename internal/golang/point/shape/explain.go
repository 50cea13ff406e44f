package shape

// This file explains the shape of the functions at a target: the form of each part, who chose it,
// and the lines of a plan that would change it.

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies"
)

// A function is the explanation of one function's shape. Its JSON is what "mlpolicy explain --shape --json" prints.
type function struct {
	Name     string           `json:"name"`
	File     string           `json:"file"`
	Line     int              `json:"line"`
	Forms    []partForm       `json:"parts"`
	Features map[string]int64 `json:"features"`
	// Changes has the lines of a plan that would each change some part.
	Changes []string `json:"to_change,omitempty"`
}

// A partForm is the decision for one part of a function.
type partForm struct {
	Part    string `json:"part"`
	Compact bool   `json:"compact"`
	point.Cause
}

// explain finds the functions that a target names. For a position, that is the last to start
// on or before its line. If an earlier point found decisions there, only their functions count.
func explain(q *point.Inquiry) (findings []fmt.Stringer, err error) {
	t := q.Target
	seen := make(map[string]bool) // several packages may compile an instance
	latest := 0                   // the line on which the findings so far start
	for _, record := range q.Records {
		for _, parts := range Funcs(record.Decisions) {
			d := &parts[0]
			key := d.Func + " " + d.File
			around := latest <= d.Line && d.Line <= t.Line && t.InFile(d.File) && (len(t.Holders) == 0 || t.Holders[d.Func])
			if seen[key] || !around && !t.IsFunc(record.Package, d.Func) {
				continue
			}
			if around && d.Line > latest {
				findings, latest = nil, d.Line
			}
			seen[key] = true
			findings = append(findings, newFunction(q, parts))
		}
	}
	return findings, nil
}

func newFunction(q *point.Inquiry, parts []wire.Decision) *function {
	first := &parts[0]
	f := &function{Name: first.Func, File: first.File, Line: first.Line, Features: q.Features(first)}
	maps.DeleteFunc(f.Features, func(name string, _ int64) bool { return strings.HasPrefix(name, "part") })
	for _, d := range parts {
		f.Forms = append(f.Forms, partForm{d.Subject, d.Outcome, q.Cause(&d, Reason)})
	}
	// A line for the one function outranks a profile and any wider line, but not a rule.
	name := symbol.PlainName(f.Name)
	for _, verb := range []plan.Verb{plan.Compact, plan.Fast} {
		changes := func(d wire.Decision) bool {
			return d.Outcome != (verb == plan.Compact) && (d.By != policies.ByRule || d.Rule == Unpriced)
		}
		if slices.ContainsFunc(parts, changes) && !strings.Contains(name, ":") { // a plan cannot name type:.eq.T
			f.Changes = append(f.Changes, q.Suggest(plan.Entry{Verb: verb, Kind: plan.Func, Pattern: name}))
		}
	}
	return f
}

func (f *function) String() string {
	outcome := map[bool]string{true: "compact", false: "fast"}
	text := fmt.Sprintf("\n%s:%d: the code of %s\n", path.Base(f.File), f.Line, f.Name)
	for _, form := range f.Forms {
		text += fmt.Sprintf("  %-12s  %-7s  by %s\n", form.Part, outcome[form.Compact], form.Text())
	}
	for _, line := range f.Changes {
		text += fmt.Sprintf("  %-12s  %s\n", "to change", line)
	}
	return text
}
