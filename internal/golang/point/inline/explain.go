package inline

// This file explains the calls at a target: what became of each and why, what would flip the model's answer,
// and which line of a plan would reverse the decision. The calls that inlining exposed follow the one that exposed them.

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A call is the explanation of one decision. Its JSON is what "mlpolicy explain --json" prints.
type call struct {
	Name   string `json:"name"` // in a plan
	Caller string `json:"caller"`
	Callee string `json:"callee"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	Depth  int    `json:"depth"` // below the call that the target names

	Inlined      bool `json:"inlined"`
	StockInlines bool `json:"stock_inlines"`
	point.Cause
	// ModelInlines is the model's answer, even if it was not asked. The stock policy has none.
	ModelInlines *bool            `json:"model_inlines,omitempty"`
	Flips        []point.Flip     `json:"flips,omitempty"`
	Features     map[string]int64 `json:"features"`

	// Reverse is a line of a plan that reverses the decision. If there is none, Obstacle may name the rule in the way.
	Reverse  string `json:"to_reverse,omitempty"`
	Obstacle string `json:"obstacle,omitempty"`
	// Cycle leads from the caller back to it, if the rule on recursion decided or is the obstacle, and direct calls make one.
	Cycle []string `json:"cycle,omitempty"`

	features  []int64
	recursive []wire.Call // in its package
}

func (c *call) blamesRecursion() bool { return c.Rule == Recursion || c.Obstacle == Recursion }

// key is the same for a call in every package that compiles it, and in every build.
func (c *call) key() string { return c.Caller + " " + c.Name + " " + c.File }

func explain(q *point.Inquiry) (findings []fmt.Stringer, err error) {
	calls := findCalls(q, q.Records)
	for _, c := range calls {
		c.ModelInlines, c.Flips = q.Flips(c.features, symbol.NameID(c.Name))
		q.Target.Holders[c.Caller] = true
		findings = append(findings, c)
	}
	err = findReversals(q, calls)
	for _, c := range calls {
		if c.blamesRecursion() {
			c.Cycle = shortestCycle(c.recursive, c.Caller)
		}
	}
	return findings, err
}

// findCalls returns the target's calls in all packages, in the order of each one's source.
func findCalls(q *point.Inquiry, records []*wire.Record) (calls []*call) {
	seen := make(map[string]bool) // several packages may compile an instance, and they decide it alike
	for _, record := range records {
		exposed := make(map[int][]int) // by the index of each decision, those in the body that it inlined
		var outermost []int
		for i, d := range record.Decisions {
			exposed[d.Parent] = append(exposed[d.Parent], i)
			if atTarget(q.Target, record.Package, &d) {
				outermost = append(outermost, i)
			}
		}
		var add func(indices []int, depth int)
		add = func(indices []int, depth int) {
			slices.SortStableFunc(indices, func(i, j int) int {
				a, b := &record.Decisions[i], &record.Decisions[j]
				return cmp.Or(strings.Compare(a.Func, b.Func), a.Line-b.Line, a.Column-b.Column)
			})
			for _, i := range indices {
				if c := newCall(q, record, i, depth); !seen[c.key()] {
					seen[c.key()] = true
					calls = append(calls, c)
				}
				add(exposed[i], depth+1)
			}
		}
		add(outermost, 0)
	}
	return calls
}

func atTarget(t *point.Target, importPath string, d *wire.Decision) bool {
	if t.File == "" {
		return d.Parent < 0 && t.IsFunc(importPath, d.Func)
	}
	return d.Line == t.Line && (t.Column == 0 || d.Column == t.Column) && t.InFile(d.File)
}

func newCall(q *point.Inquiry, record *wire.Record, i, depth int) *call {
	d := &record.Decisions[i]
	return &call{
		Name: record.Name(i), Caller: d.Func, Callee: d.Subject,
		File: d.File, Line: d.Line, Column: d.Column, Depth: depth,
		Inlined: d.Outcome, StockInlines: d.Default, Cause: q.Cause(d, Reason),
		Features: q.Features(d), features: d.Features, recursive: record.Recursive,
	}
}

func (c *call) String() (text string) {
	const shownFlips = 4
	if c.Depth == 0 {
		text = "\n"
	}
	printf := func(format string, args ...any) {
		text += strings.Repeat("    ", c.Depth) + fmt.Sprintf(format, args...) + "\n"
	}
	outcome := map[bool]string{true: "inlined", false: "not inlined"}
	would := map[bool]string{true: "would inline it", false: "would not inline it"}

	printf("%s:%d:%d: %s is %s in %s", path.Base(c.File), c.Line, c.Column, symbol.PlainName(c.Callee), outcome[c.Inlined], c.Caller)
	printf("  decided by  %s", c.Text())
	printf("  stock       %s", would[c.StockInlines])
	if c.ModelInlines != nil {
		if c.Rule != "" {
			printf("  model       %s", would[*c.ModelInlines])
		}
		var flips []string
		for _, f := range c.Flips[:min(len(c.Flips), shownFlips)] {
			flips = append(flips, fmt.Sprintf("%s %d -> %d", f.Feature, f.From, f.To))
		}
		printf("  flips with  %s", cmp.Or(strings.Join(flips, ", "), "no single feature"))
	}
	if c.Reverse != "" {
		printf("  to reverse  %s", c.Reverse)
	}
	if c.Obstacle != "" {
		printf("  held by     %s: %s", c.Obstacle, Reason(c.Obstacle))
	}
	if c.blamesRecursion() {
		printf("  cycle       %s", cycleText(c.Cycle))
	}
	return text
}
