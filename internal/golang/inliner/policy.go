// Package inliner decides the calls of one package: by the rules where they apply, and otherwise by the model.
package inliner

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Policy decides the calls of one package.
type Policy struct {
	// Allow, if set, can veto each departure from the stock decision that no rule demands.
	Allow func(*callsite.Site) bool

	config  wire.Config
	model   evaluator.Evaluator
	binding *evaluator.Binding
	row     []int64
	record  wire.Recorder
}

// New returns the policy that asks model, within the rules.
// A nil model gives the stock policy, which only records what the compiler would do anyway.
func New(model evaluator.Evaluator, config wire.Config) (*Policy, error) {
	p := &Policy{config: config, model: model, row: make([]int64, len(goinline.Features))}
	if model == nil {
		return p, nil
	}
	if len(model.Outputs()) == 0 {
		return nil, errors.New("the model has no output")
	}
	if s := model.Outputs()[0].Spec(); s.Len() != 1 {
		return nil, fmt.Errorf("the inliner's decision is one number, but the model's first output is %v", s)
	}
	var err error
	p.binding, err = evaluator.Bind(model, featureSpecs())
	return p, err
}

func featureSpecs() []spec.Spec {
	specs := make([]spec.Spec, len(goinline.Features))
	for i, f := range goinline.Features {
		specs[i] = spec.Of[int64](f.Name, 1)
	}
	return specs
}

// Decide reports whether to inline s, and records the decision.
// The compiler must abide by it, and must not ask about a call twice.
func (p *Policy) Decide(s *callsite.Site) (inline bool, err error) {
	for i, f := range goinline.Features {
		p.row[i] = 0
		if !f.Local || !s.Caller.Is(callsite.Shared) {
			p.row[i] = int64(f.Value(s))
		}
	}
	s.SetName()
	s.Verb, s.Edge = p.config.Calls[s.ID], edgeHeat(p.config.Profile, s)
	d := wire.Decision{
		Caller: s.Caller.Name, Callee: s.Callee.Name,
		File: s.File, Line: s.Line, Column: s.Column,
		Parent: -1, Step: s.Step, Features: p.row, Default: s.Default,
	}
	if s.Parent != nil {
		d.Parent = s.Parent.Index
	}

	if p.model == nil {
		d.Answer, d.Inlined = s.Default, s.Default
	} else if r, inline := goinline.Settle(s); r != nil {
		d.By, d.Rule, d.Inlined = r.By, r.Name, inline
	} else {
		if d.Answer, err = p.Ask(p.row, s.ID); err != nil {
			return false, err
		}
		for _, out := range otherOutputs(p.model.Outputs()) {
			d.Outputs = append(d.Outputs, out.Bytes()...)
		}
		d.Inlined = stray(p.config.Explore, s, d.Answer)
	}
	if d.Inlined != s.Default && d.By != wire.ByRule && p.Allow != nil && !p.Allow(s) {
		d.Inlined = s.Default
	}

	if d.Inlined && !s.Default {
		goinline.Grow(s.Caller, s)
	}
	s.Index = p.record.Add(&d)
	return d.Inlined, nil
}

// Ask returns the model's own answer for a call, given one value for each of [Features].
// The stock policy has no model to ask.
func (p *Policy) Ask(features []int64, call symbol.ID) (bool, error) {
	p.binding.Feed(unsafe.Slice((*byte)(unsafe.Pointer(&features[0])), 8*len(features)))
	if sampler, ok := p.model.(evaluator.Sampler); ok {
		sampler.Seed(uint64(call) ^ p.config.Explore.Seed)
	}
	err := p.model.Evaluate()
	// This reads 0 or 1 of any type, and a probability. NaN declines.
	out := p.model.Outputs()[0]
	return out.Spec().Type.Float(out.Bytes(), 0) > 0.5, err
}

// Finish returns the encoded record of the package. The policy must not be used afterwards.
func (p *Policy) Finish(shared []wire.SharedBody) []byte { return p.record.Finish(shared) }
