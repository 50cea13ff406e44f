// Package outline is the decision point of outlining: whether the repeated sequences in a block may become calls.
//
// A rule may forbid that in a whole function, which is then one decision. In any other function, each block that has such
// a sequence is a question, with its own features (features.go). The first rule that applies decides (rules.go), or else the model.
package outline

import (
	"fmt"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/gooutline"
)

// The verbs by which a plan allows or forbids outlining in all of a function.
const (
	Outline   plan.Verb = "outline"
	NoOutline plan.Verb = "nooutline"
)

// Verbs lists all that have a say. A function that is to be fast, or as under stock, is not outlined either.
var Verbs = []plan.Verb{Outline, NoOutline, plan.Fast, plan.Stock}

// Point is what the driver knows of outlining.
var Point = &point.Point{
	Point:   gooutline.Point,
	Subject: "a block's outlining",
	Folder:  "outline",
	Grammar: plan.Grammar{
		{Verbs: []plan.Verb{Outline, NoOutline}, Kinds: []string{plan.Package, plan.Func}, Question: "outlining"},
	},
	Yes:      Outline,
	LogFlag:  "outline-log",
	LogsOnce: true,
	Explain:  explain,
	Missing:  "no block that a model or a plan could have outlined",
}

// wholeFunction is the subject of a decision that is about all the blocks of a function.
const wholeFunction = "every block"

// A Policy decides about the blocks of one package, and records that.
type Policy struct{ *point.Session }

// Forbids reports whether a rule forbids outlining in all of a function. Any worker may call it.
func Forbids(h *callsite.Holder) bool { return firstRule(holderRules, h) != nil }

// RecordForbidden records the rule that [Forbids] outlining in a function.
func (p Policy) RecordForbidden(h *callsite.Holder) {
	d := newDecision(&callsite.Block{Holder: h, File: h.File, Line: h.Line}, wholeFunction)
	rule := firstRule(holderRules, h)
	d.Settle(rule.name, rule.by, false)
	p.Record.Add(d)
}

// Decide reports whether a block may be outlined.
func (p Policy) Decide(b *callsite.Block) bool {
	d := newDecision(b, fmt.Sprint("block ", b.Number))
	name := symbol.PlainName(d.Func)
	id := symbol.NameID(name).Step(d.Subject)
	if rule := firstRule(blockRules, b); rule != nil {
		d.Settle(rule.name, rule.by, rule.outlines)
	} else {
		p.Consult(&d, id)
	}
	p.Bisect(&d, id, func() string {
		undo := plan.Entry{Verb: NoOutline, Kind: plan.Func, Pattern: name}
		return fmt.Sprintf("%v  # %s:%d", undo, b.File, b.Line)
	})
	p.Record.Add(d)
	return d.Outcome
}

func newDecision(b *callsite.Block, subject string) wire.Decision {
	features := make([]int64, len(Features))
	for i, f := range Features {
		features[i] = int64(f.Value(b))
	}
	return wire.Decision{Func: b.Holder.Name, Subject: subject, File: b.File, Line: b.Line, Column: b.Column, Parent: -1, Features: features}
}
