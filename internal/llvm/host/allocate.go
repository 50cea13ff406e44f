package host

// This file is what a trainer needs for register allocation: a policy that exists only in memory,
// and a compilation that says which functions had anything to decide.

import (
	"fmt"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
	"github.com/mlpolicy/mlpolicy/policies"
)

// NewPolicy returns the policy that a graph computes.
func NewPolicy(g *graph.Graph) (*Policy, error) {
	program, err := optimize.Compile(g)
	if err != nil {
		return nil, err
	}
	const name = "trial"
	return policyOf(name, name, program), nil
}

// Allocate compiles with a policy at one of the register allocator's points, and returns the functions that asked it.
// Unlike [Session.Run], it is safe for concurrent use.
func Allocate(compiler Compiler, point *policies.Point, policy *Policy) (askers map[string]bool, err error) {
	a := &advisor{point: point, policy: policy, units: compiler.Units(point), askers: make(map[string]bool)}
	s := &Session{Compiler: compiler, advisors: []*advisor{a}, SharesProcess: true}
	if err := s.run(); err != nil {
		return nil, fmt.Errorf("%s: %w", compiler.Name(), err)
	}
	return a.askers, nil
}
