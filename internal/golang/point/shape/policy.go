// Package shape is the decision point of code shape: whether to make one part of a function's machine code compact.
//
// The hook describes each function as a [callsite.Code]. Each part is then a question of its own, with the
// function's features (features.go). The first rule that applies decides it (rules.go), and otherwise the model.
package shape

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// Point is what the driver knows of code shape.
var Point = &point.Point{
	Point:   goshape.Point,
	Subject: "a function's code shape",
	Folder:  "shape",
	Grammar: plan.Grammar{
		{Verbs: []plan.Verb{plan.Compact, plan.Fast}, Kinds: []string{plan.Package, plan.Func}, Question: "shape"},
	},
	Smallest: plan.Compact,
	Aligns:   true,
	LogFlag:  "shape-log",
	LogsOnce: true,
	Explain:  explain,
	Missing:  "no function whose shape a model or a plan decided",
}

// A Policy decides the shapes of one package's functions. The back end's workers may all call it at once.
type Policy struct {
	*point.Session
	readsCosts bool // the model does

	mu      sync.Mutex
	decided [][]wire.Decision // those of each function
}

// New returns the policy of a session. If that has no model, only a plan can make a function compact.
func New(session *point.Session) *Policy {
	return &Policy{Session: session, readsCosts: session.Reads(goshape.PartBytes)}
}

// Decide reports which parts of a function are to be compact. It asks about
// each part that has a compact form on the architecture, which must have some.
func (p *Policy) Decide(c *callsite.Code, goarch string) (compact [goshape.Parts]bool) {
	features := make([]int64, len(Features))
	for i, f := range Features {
		features[i] = int64(f.Value(c))
	}
	name, costs := symbol.PlainName(c.Name), machine.For(goarch).Costs()

	p.mu.Lock()
	defer p.mu.Unlock()
	var decisions []wire.Decision
	for part := range goshape.Part(goshape.Parts) {
		cost, ok := costs[part]
		if !ok {
			continue
		}
		d := wire.Decision{
			Func: c.Name, Subject: part.String(), File: c.File, Line: c.Line, EndLine: c.EndLine,
			Parent: -1, Features: Question(features, part, cost),
		}
		id := symbol.NameID(name).Step(d.Subject)
		if rule := Settle(c, cost); rule != nil {
			d.Settle(rule.Name, rule.By, rule.Compact)
		} else if part >= goshape.Prologue && !p.readsCosts {
			d.Settle(unpriced.Name, unpriced.By, unpriced.Compact)
		} else {
			p.Consult(&d, id)
		}
		p.Bisect(&d, id, func() string {
			undo := plan.Entry{Verb: plan.Fast, Kind: plan.Func, Pattern: name}
			return fmt.Sprintf("%v  # %s:%d, %v", undo, c.File, c.Line, part)
		})
		compact[part] = d.Outcome
		decisions = append(decisions, d)
	}
	p.decided = append(p.decided, decisions)
	return compact
}

// Finish records the decisions. It sorts the functions first, because the workers came in no fixed order.
func (p *Policy) Finish() {
	slices.SortFunc(p.decided, func(a, b []wire.Decision) int {
		return cmp.Or(cmp.Compare(a[0].Func, b[0].Func), cmp.Compare(a[0].Line, b[0].Line), slices.Compare(a[0].Features, b[0].Features))
	})
	for _, d := range slices.Concat(p.decided...) {
		p.Record.Add(d)
	}
}

// Funcs groups the decisions of a record by function. Each group has one decision for each part, and is not empty.
func Funcs(decisions []wire.Decision) (funcs [][]wire.Decision) {
	start := 0
	for i := range decisions {
		// A function's parts are in rising order, and every function of a build has the same ones.
		if i+1 == len(decisions) || PartOf(&decisions[i+1]) <= PartOf(&decisions[i]) {
			funcs = append(funcs, decisions[start:i+1])
			start = i + 1
		}
	}
	return funcs
}

// PartOf returns the part that a decision is about.
func PartOf(d *wire.Decision) goshape.Part { return goshape.Part(d.Features[goshape.PartFeature]) }
