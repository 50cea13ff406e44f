// Package inline is the decision point of Go's inliner: whether to inline a call.
//
// The hook describes each call as a [callsite.Site]. The first rule that applies to the site decides it (rules.go),
// and if none does, the model answers from the site's features (features.go). Some rules can judge a call that stock
// would not inline only after the compiler has copied the callee's body, so such a call goes through the rules twice.
package inline

import (
	"fmt"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// Point is what the driver knows of inlining.
var Point = &point.Point{
	Point:   goinline.Point,
	Subject: "a call",
	Grammar: plan.Grammar{
		{Verbs: []plan.Verb{plan.Stock, plan.Keep}, Kinds: []string{plan.Package, plan.Func}},
		{Verbs: []plan.Verb{plan.Stock, plan.Inline, plan.NoInline}, Kinds: []string{plan.Call}, Question: "call"},
	},
	LogFlag: "log",
	Explain: explain,
	Missing: "no call that the compiler could inline: " +
		"it never inlines an indirect call, a very large function, or one with defer, go, recover or go:noinline",
}

// A Policy decides the calls of one package. It is not safe for concurrent use.
type Policy struct {
	*point.Session
	features []int64
}

// New returns the policy of a session. One with no model only records what the stock compiler does.
func New(session *point.Session) *Policy {
	return &Policy{Session: session, features: make([]int64, len(Features))}
}

// Decide reports whether to inline s, and records the decision. The compiler must abide by it.
// Before a call is inlined beyond stock, makeCopy must set its Copy, or else mark it Fixed.
func (p *Policy) Decide(s *callsite.Site, makeCopy func()) bool {
	s.SetName()
	s.Verb = p.Config.Plan.Call(s.ID)
	s.Edge = edgeHeat(p.Config.Profile, s)
	d := p.describe(s)

	if rule, inline := Settle(s); rule != nil && p.HasModel() {
		d.Settle(rule.Name, rule.By, inline)
	} else {
		p.Consult(&d, s.ID)
	}
	if d.By == policies.ByModel && p.HasModel() {
		d.Outcome = explore(p.Config.Explore, s, d.Answer)
	}
	if d.Outcome && !s.Default {
		makeCopy()
		if rule, _ := Settle(s); rule != nil && rule.By == policies.ByRule {
			d.Settle(rule.Name, rule.By, false)
		}
	}
	p.Bisect(&d, s.ID, func() string {
		undo := plan.Entry{Verb: plan.Stock, Kind: plan.Call, Pattern: s.CallName()}
		return fmt.Sprintf("%v  # %s:%d:%d", undo, s.File, s.Line, s.Column)
	})

	Charge(s.Caller, s, d.Outcome)
	s.Index = p.Record.Add(d)
	return d.Outcome
}

// describe returns the question about s, with no answer yet. Its features are valid until the next call.
func (p *Policy) describe(s *callsite.Site) wire.Decision {
	for i, f := range Features {
		p.features[i] = 0
		// Every package that compiles a shared body must decide it alike.
		if !f.Local || !s.Caller.Is(callsite.Shared) {
			p.features[i] = int64(f.Value(s))
		}
	}
	d := wire.Decision{
		Func: s.Caller.Name, Subject: s.Callee.Name,
		File: s.File, Line: s.Line, Column: s.Column,
		Parent: -1, Step: s.Step, Features: p.features, Default: s.Default,
	}
	if s.Parent != nil {
		d.Parent = s.Parent.Index
	}
	return d
}
