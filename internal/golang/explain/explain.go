// Package explain says why the Go compiler, under a policy, inlined a call or did not, and how it shaped a function.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// A Call is one decision. The calls in a body that is inlined follow the call that inlined it.
type Call struct {
	Name   string `json:"name"` // in a plan
	Caller string `json:"caller"`
	Callee string `json:"callee"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	Depth  int    `json:"depth"` // below the call that the target names

	Inlined      bool   `json:"inlined"`
	StockInlines bool   `json:"stock_inlines"`
	By           string `json:"decided_by"`
	Rule         string `json:"rule,omitempty"`
	Reason       string `json:"reason,omitempty"`
	// ModelInlines is the model's answer, even if it was not asked. The stock policy has none.
	ModelInlines *bool            `json:"model_inlines,omitempty"`
	Flips        []Flip           `json:"flips,omitempty"`
	Features     map[string]int64 `json:"features"`

	// Reverse is a line of a plan that reverses the decision. If there is none, Obstacle may name the rule in the way.
	Reverse  string `json:"to_reverse,omitempty"`
	Obstacle string `json:"obstacle,omitempty"`
}

// A Result has what was decided at a target.
type Result struct {
	Calls  []Call
	Shapes []Shape
}

// A query is a target, and the build to look for it in.
type query struct {
	ctx    context.Context
	target *target
	opts   gotool.Options
	dir    string
	args   []string // of the go command
}

// Explain builds some packages and explains the decisions at a target: FILE:LINE, or a function's name.
// With no packages it takes the file's own, or else all those below the current folder.
func Explain(ctx context.Context, flags gotool.Flags, target string, patterns, buildFlags []string) (*Result, error) {
	t, err := parseTarget(target)
	if err != nil {
		return nil, err
	}
	q := &query{ctx: ctx, target: t}
	verb := "build"
	if strings.HasSuffix(t.file, "_test.go") {
		verb = "test"
	}
	if len(patterns) == 0 {
		patterns = []string{"./..."}
		if _, err := os.Stat(t.file); err == nil {
			q.dir, patterns = filepath.Dir(t.file), []string{"."}
		}
	}
	q.args = slices.Concat([]string{verb}, buildFlags, patterns)
	if err := q.choosePolicy(flags); err != nil {
		return nil, err
	}
	r, err := q.explain()
	if err == nil && len(r.Calls)+len(r.Shapes) == 0 {
		return nil, fmt.Errorf("in %s, %s has no call that the compiler could inline: "+
			"it never inlines an indirect call, a very large function, or one with defer, go, recover or go:noinline", strings.Join(patterns, " "), target)
	}
	return r, err
}

func (q *query) choosePolicy(flags gotool.Flags) error {
	args := append([]string{"-C", cmp.Or(q.dir, ".")}, q.args...)
	project, err := gotool.OpenProject(flags, args)
	if err != nil {
		return err
	}
	q.opts, err = project.OptionsFor(q.ctx, args)
	if err != nil {
		return err
	}
	own := project.File.Entries.Commands()
	if len(own) > 0 && len(q.opts.Plan.Entries.Commands()) == 0 && flags.Warnings != nil {
		fmt.Fprintf(flags.Warnings, "mlpolicy: this leaves out the lines that %s has for %s: name one as the package to build\n",
			project.File.Path, strings.Join(own, " and "))
	}
	return nil
}

func (q *query) compile(opts gotool.Options) (*gotool.Policy, []gotool.Package, error) {
	policy, err := gotool.Prepare(opts)
	if err != nil {
		return nil, nil, err
	}
	build, err := policy.Build(q.ctx, q.dir, q.args...)
	if err != nil {
		return nil, nil, err
	}
	packages, err := build.Packages()
	return policy, packages, err
}

func (q *query) explain() (*Result, error) {
	policy, packages, err := q.compile(q.opts)
	if err != nil {
		return nil, err
	}
	q.target.locate(packages)
	r, values := new(Result), newValues()
	r.Calls, err = q.findCalls(packages, values.add)
	if err != nil {
		return nil, err
	}
	if q.opts.Model == gotool.Stock {
		for i := range r.Calls {
			r.Calls[i].By = gotool.Stock
		}
		return r, nil
	}
	for i := range r.Calls {
		values.consult(policy, &r.Calls[i])
	}
	r.Shapes, err = q.findShapes(packages, r.Calls)
	if err != nil {
		return nil, err
	}
	return r, q.findReversals(r.Calls)
}

// findCalls returns the target's calls in all packages. It shows each package's record to visit.
func (q *query) findCalls(packages []gotool.Package, visit func(*wire.Record)) (calls []Call, err error) {
	seen := make(map[string]bool)
	for _, pkg := range packages {
		record, err := pkg.Record()
		if err != nil {
			return nil, err
		}
		visit(record)
		for _, c := range q.target.find(pkg, record) {
			// Several packages may compile an instance, and they decide it alike.
			if !seen[c.key()] {
				seen[c.key()] = true
				calls = append(calls, c)
			}
		}
	}
	return calls, nil
}

func (c *Call) key() string { return c.Caller + " " + c.Name + " " + c.File }

// find returns the target's calls in one package, in the order of the source.
func (t *target) find(pkg gotool.Package, record *wire.Record) (calls []Call) {
	inside := make(map[int][]int)
	var outermost []int
	for i, d := range record.Decisions {
		inside[d.Parent] = append(inside[d.Parent], i)
		if t.matches(pkg, &d) {
			outermost = append(outermost, i)
		}
	}
	var add func(indices []int, depth int)
	add = func(indices []int, depth int) {
		slices.SortStableFunc(indices, func(i, j int) int { return compare(&record.Decisions[i], &record.Decisions[j]) })
		for _, i := range indices {
			calls = append(calls, newCall(record, i, depth))
			add(inside[i], depth+1)
		}
	}
	add(outermost, 0)
	return calls
}

func compare(a, b *wire.Decision) int {
	return cmp.Or(strings.Compare(a.Caller, b.Caller), a.Line-b.Line, a.Column-b.Column)
}

func newCall(record *wire.Record, i, depth int) Call {
	d := &record.Decisions[i]
	c := Call{
		Name: record.CallName(i), Caller: d.Caller, Callee: d.Callee,
		File: d.File, Line: d.Line, Column: d.Column, Depth: depth,
		Inlined: d.Inlined, StockInlines: d.Default, By: d.By.String(), Rule: d.Rule, Reason: inline.Reason(d.Rule),
		Features: make(map[string]int64),
	}
	for j, f := range goinline.Features {
		c.Features[f.Name] = d.Features[j]
	}
	return c
}
