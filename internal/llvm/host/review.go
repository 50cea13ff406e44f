package host

// A trainer needs more of a compilation than its object. This file lets it see each
// of the model's inlining decisions, with the callee, and change it before LLVM gets it.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Call is a question of the inliner, and the model's answer.
type Call struct {
	Callee *ir.Function // nil if it is unknown
	Tag    int64        // the cost_estimate that LLVM sent
	Row    []byte       // the features of [llvm.InlineCallee], valid until the next call
	Inline bool
}

// Feature returns one of the call's features, given its index in [llvm.InlineCallee].
func (c Call) Feature(i int) float64 { return spec.Int64.Float(c.Row, i) }

// A Review sees each of a model's decisions, and returns the one that LLVM gets.
type Review func(Call) (inline bool)

// Inline compiles one module under a policy that fits [llvm.InlineCallee], and under review unless that is nil.
// It returns the module as it was before any optimization. Unlike [Session.Run], it is safe for concurrent use.
func Inline(compiler Compiler, policy *Policy, review Review) (*ir.Module, error) {
	added := &addedFeatures{withCallee: true}
	a := &advisor{point: llvm.Inline, policy: policy, units: compiler.Units(llvm.Inline), added: added, review: review}
	s := &Session{Compiler: compiler, advisors: []*advisor{a}, tagFor: added, SharesProcess: true}
	if err := s.run(); err != nil {
		return nil, fmt.Errorf("%s: %w", compiler.Name(), err)
	}
	if added.callees == nil {
		return nil, fmt.Errorf("%s %w", compiler.Name(), ErrNoProtocol)
	}
	if !slices.EqualFunc(added.features, llvm.InlineCallee.Features, func(a, b spec.Spec) bool { return a.Name == b.Name }) {
		return nil, fmt.Errorf("%s has other inlining features than clang 19 to 22, for which training is written", compiler.Name())
	}
	return added.callees.module, nil
}
