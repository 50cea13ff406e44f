// Package explain says why the Go compiler, under a policy, inlined a call or did not.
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
}

// Calls builds some packages and explains the calls at a target: FILE:LINE, or a function's name.
// With no packages it takes the file's own, or else all those below the current folder.
func Calls(ctx context.Context, opts gotool.Options, target string, patterns, buildFlags []string) ([]Call, error) {
	t, err := parseTarget(target)
	if err != nil {
		return nil, err
	}
	policy, err := gotool.Prepare(opts)
	if err != nil {
		return nil, err
	}
	verb, dir := "build", ""
	if strings.HasSuffix(t.file, "_test.go") {
		verb = "test"
	}
	if _, err := os.Stat(t.file); err == nil && len(patterns) == 0 {
		dir, patterns = filepath.Dir(t.file), []string{"."}
	} else if len(patterns) == 0 {
		patterns = []string{"./..."}
	}
	build, err := policy.Build(ctx, dir, slices.Concat([]string{verb}, buildFlags, patterns)...)
	if err != nil {
		return nil, err
	}
	packages, err := build.Packages()
	if err != nil {
		return nil, err
	}

	var calls []Call
	values, seen := newValues(), make(map[string]bool)
	t.locate(packages)
	for _, pkg := range packages {
		record, err := pkg.Record()
		if err != nil {
			return nil, err
		}
		values.add(record)
		for _, c := range t.find(pkg, record) {
			// Several packages may compile an instance, and they decide it alike.
			if key := c.Caller + c.Name; !seen[key] {
				seen[key], calls = true, append(calls, c)
			}
		}
	}
	if len(calls) == 0 {
		return nil, fmt.Errorf("in %s, %s has no call that the compiler could inline: "+
			"it never inlines an indirect call, a very large function, or one with defer, go, recover or go:noinline", strings.Join(patterns, " "), target)
	}
	for i := range calls {
		if opts.Model != gotool.Stock {
			if err := values.consult(policy, &calls[i]); err != nil {
				return nil, err
			}
		} else {
			calls[i].By = gotool.Stock
		}
	}
	return calls, nil
}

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
		Inlined: d.Inlined, StockInlines: d.Default, By: d.By.String(), Rule: d.Rule, Reason: goinline.Reason(d.Rule),
		Features: make(map[string]int64),
	}
	for j, f := range goinline.Features {
		c.Features[f.Name] = d.Features[j]
	}
	return c
}
