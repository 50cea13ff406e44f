// Package inline decides the calls of one package: by the rules where they apply, and otherwise by the model.
package inline

import (
	"encoding/binary"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// A Policy decides the calls of one package. It is not safe for concurrent use.
type Policy struct {
	// Allow, if set, can veto each departure from the stock decision.
	Allow func(*callsite.Site) bool

	config  wire.Config
	model   evaluator.Evaluator
	advisor *policies.Advisor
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
	var err error
	p.advisor, err = goinline.Point.Bind(model, goinline.Point.Features)
	return p, err
}

// Decide reports whether to inline s, and records the decision. The compiler must abide by it.
// Before a call is inlined beyond stock, makeCopy must set its Copy, or else mark it Fixed.
func (p *Policy) Decide(s *callsite.Site, makeCopy func()) bool {
	for i, f := range goinline.Features {
		p.row[i] = 0
		if !f.Local || !s.Caller.Is(callsite.Shared) {
			p.row[i] = int64(f.Value(s))
		}
	}
	s.SetName()
	s.Verb = p.config.Calls[s.ID]
	s.Edge = edgeHeat(p.config.Profile, s)
	d := wire.Decision{
		Caller: s.Caller.Name, Callee: s.Callee.Name,
		File: s.File, Line: s.Line, Column: s.Column,
		Parent: -1, Step: s.Step, Features: p.row, Default: s.Default,
	}
	if s.Parent != nil {
		d.Parent = s.Parent.Index
	}

	p.choose(s, &d)
	if d.Inlined && !s.Default {
		makeCopy()
		rule, _ := Settle(s)
		if rule != nil && rule.By == policies.ByRule {
			settle(&d, rule, false)
		}
	}
	if d.Inlined != s.Default && p.Allow != nil && !p.Allow(s) {
		d.Inlined = s.Default
	}

	Charge(s.Caller, s, d.Inlined)
	s.Index = p.record.Add(&d)
	return d.Inlined
}

// choose fills in what a rule or the model makes of s.
func (p *Policy) choose(s *callsite.Site, d *wire.Decision) {
	if p.model == nil {
		d.Answer, d.Inlined = s.Default, s.Default
		return
	}
	rule, inline := Settle(s)
	if rule != nil {
		settle(d, rule, inline)
		return
	}
	answer, err := p.Ask(p.row, s.ID)
	if err != nil {
		p.record.Fail(err)
		settle(d, ModelFailed, s.Default)
		return
	}
	for _, out := range p.otherOutputs() {
		d.Outputs = append(d.Outputs, out.Bytes()...)
	}
	d.Answer, d.Inlined = answer, explore(p.config.Explore, s, answer)
}

func settle(d *wire.Decision, rule *Rule, inline bool) {
	d.By, d.Rule, d.Inlined = rule.By, rule.Name, inline
	d.Answer, d.Outputs = false, nil
}

// Ask returns the model's own answer for a call, given one value for each of [goinline.Features].
// The stock policy has no model to ask.
func (p *Policy) Ask(features []int64, call symbol.ID) (bool, error) {
	if sampler, ok := p.model.(evaluator.Sampler); ok {
		sampler.Seed(uint64(call) ^ p.config.Explore.Seed)
	}
	decision, err := p.advisor.Advise(unsafe.Slice((*byte)(unsafe.Pointer(&features[0])), 8*len(features)))
	return err == nil && binary.NativeEndian.Uint64(decision) != 0, err
}

// Finish returns the encoded record of the package. The policy must not be used afterwards.
func (p *Policy) Finish(shared []wire.SharedBody) []byte { return p.record.Finish(shared) }
