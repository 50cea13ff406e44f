// Package shape decides the shape of each function: by the rules where they apply, and otherwise by the model.
package shape

import (
	"cmp"
	"encoding/binary"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// A Policy decides the shapes of functions, and is not safe for concurrent use.
type Policy struct {
	// Allow, if set, can veto each compact form.
	Allow func(*callsite.Code, goshape.Part, symbol.ID) bool
	// Failure is the first error that the model gave.
	Failure error

	model   evaluator.Evaluator
	advisor *policies.Advisor
}

// New returns the policy that asks model. With a nil model, only a plan can make a function compact.
func New(model evaluator.Evaluator) (*Policy, error) {
	p := &Policy{model: model}
	if model == nil {
		return p, nil
	}
	var err error
	p.advisor, err = goshape.Point.Bind(model, goshape.Point.Features)
	return p, err
}

// ID returns the hash by which one part of a function is known in every build.
func ID(function string, part goshape.Part) symbol.ID {
	return symbol.NameID(symbol.PlainName(function)).Step(part.String())
}

// Decide settles each part that has a compact form on an architecture.
func (p *Policy) Decide(c *callsite.Code, goarch string) wire.Shape {
	shape := wire.Shape{Name: c.Name, File: c.File, Line: c.Line, EndLine: c.EndLine, Features: make([]int64, len(goshape.Features))}
	for i, f := range goshape.Features {
		shape.Features[i] = int64(f.Value(c))
	}
	costs := machine.For(goarch).Costs()
	for part := range goshape.Part(goshape.Parts) {
		cost, ok := costs[part]
		if !ok {
			continue
		}
		id := ID(c.Name, part)
		form := p.choose(c, part, cost, id, shape.Features)
		if form.Compact && p.Allow != nil {
			form.Compact = p.Allow(c, part, id)
		}
		shape.Forms = append(shape.Forms, form)
	}
	return shape
}

func (p *Policy) choose(c *callsite.Code, part goshape.Part, cost form.Cost, id symbol.ID, features []int64) wire.Form {
	rule := Settle(c, cost)
	if rule == nil {
		answer, err := p.Ask(features, part, id)
		if err == nil {
			return wire.Form{Part: int(part), Answer: answer, Compact: answer}
		}
		p.Failure = cmp.Or(p.Failure, err)
		rule = ModelFailed
	}
	return wire.Form{Part: int(part), Compact: rule.Compact, By: rule.By, Rule: rule.Name}
}

// Ask returns the model's own answer for one part of a function. Without a model it is no.
func (p *Policy) Ask(features []int64, part goshape.Part, id symbol.ID) (bool, error) {
	if p.model == nil {
		return false, nil
	}
	if sampler, ok := p.model.(evaluator.Sampler); ok {
		sampler.Seed(uint64(id))
	}
	decision, err := p.advisor.Advise(Row(features, part))
	return err == nil && binary.NativeEndian.Uint64(decision) != 0, err
}

// Row returns a function's features as a model reads them, for the question about one part.
func Row(features []int64, part goshape.Part) []byte {
	const valueSize = 8
	row := make([]byte, 0, valueSize*len(features))
	for _, value := range features {
		row = binary.NativeEndian.AppendUint64(row, uint64(value))
	}
	binary.NativeEndian.PutUint64(row[valueSize*goshape.PartFeature:], uint64(part))
	return row
}
