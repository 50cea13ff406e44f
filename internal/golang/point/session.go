package point

// This file has the one way in which every point asks its model and takes part in a bisection.

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// ModelFailed names the rule that keeps the stock decision where the model gives an error.
const ModelFailed = "model-failed"

// A Session is one point at work under one policy. It is not safe for concurrent use.
type Session struct {
	Point  *Point
	Config wire.Config
	// Allow, if set, reports whether a decision may differ from stock. Undo returns
	// the line of a plan that would prevent the difference, for the bisect tool to print.
	Allow  func(id symbol.ID, undo func() string) bool
	Record wire.Recorder

	model   evaluator.Evaluator
	advisor *policies.Advisor
	others  []evaluator.Port // the outputs that a log holds beside the decision
	row     []byte
}

// Open checks that a model fits p. With a nil model, the session gives the stock compiler's answers.
func (p *Point) Open(model evaluator.Evaluator, config wire.Config) (s *Session, err error) {
	s = &Session{Point: p, Config: config, model: model}
	if model == nil {
		return s, nil
	}
	// The output that decides is among these too, if it goes by another name than the point's.
	s.others = slices.DeleteFunc(slices.Clone(model.Outputs()), func(port evaluator.Port) bool { return port.Name == p.Decision.Name })
	s.advisor, err = p.Bind(model, p.Features)
	return s, err
}

// LoadModel returns the model that the driver prepared for this process, or nil if the policy has none for p.
func (p *Point) LoadModel() (evaluator.Evaluator, error) {
	data, err := os.ReadFile(wire.SetupPath(p.ModelFile()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	program, err := interp.Decode(data)
	if err != nil {
		return nil, err
	}
	return interp.New(program), nil
}

// HasModel reports whether the session has a model to [Session.Ask].
func (s *Session) HasModel() bool { return s.model != nil }

// Reads reports whether the session has a model that reads a feature.
func (s *Session) Reads(feature string) bool {
	if s.model == nil {
		return false
	}
	for input := range s.model.Inputs() {
		if source := s.advisor.Source(input); source >= 0 && s.Point.Features[source].Name == feature {
			return true
		}
	}
	return false
}

// Ask returns the model's own answer, given one value for each of the point's features.
// The ID names the question, so that a model which draws random numbers gives it the same answer in every package.
func (s *Session) Ask(features []int64, id symbol.ID) (bool, error) {
	if sampler, ok := s.model.(evaluator.Sampler); ok {
		sampler.Seed(uint64(id) ^ s.Config.Explore.Seed)
	}
	s.row = spec.AppendInt64s(s.row[:0], features...)
	decision, err := s.advisor.Advise(s.row)
	return err == nil && spec.Int64.Bits(decision, 0) != 0, err
}

// Consult lets the model decide. If it fails, the stock decision stands and the build goes on.
func (s *Session) Consult(d *wire.Decision, id symbol.ID) {
	if !s.HasModel() {
		d.Answer, d.Outcome = d.Default, d.Default
		return
	}
	answer, err := s.Ask(d.Features, id)
	if err != nil {
		d.Settle(ModelFailed, policies.ByRule, d.Default)
		d.Failure = err.Error()
		return
	}
	d.Answer, d.Outcome = answer, answer
	for _, port := range s.others {
		d.Outputs = append(d.Outputs, port.Bytes()...)
	}
}

// Bisect goes back to the stock decision unless [Session.Allow] permits the other.
func (s *Session) Bisect(d *wire.Decision, id symbol.ID, undo func() string) {
	if d.Outcome != d.Default && s.Allow != nil && !s.Allow(id, undo) {
		d.Outcome = d.Default
	}
}
