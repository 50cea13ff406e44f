package host

// This file loads what answers the questions: a model, which runs in the interpreter, or LLVM's own heuristic.

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/models"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Default, in place of the inliner's model, stands for LLVM's own heuristic.
const Default = "default"

// A Policy is a model, or LLVM's own heuristic.
type Policy struct {
	name            string
	hash            string
	inputs, outputs []spec.Named
	// start returns a new evaluator. Each compilation has its own, so that a
	// model's random numbers do not depend on which sources share a call.
	start func() (evaluator.Evaluator, error)
}

// LoadPolicy loads the named model to decide at a point.
func LoadPolicy(point *policies.Point, name string) (*Policy, error) {
	if name == Default {
		if point != llvm.Inline {
			return nil, errors.New("clang tells its own choice only for inlining: to keep it for registers, leave out --" + point.Name)
		}
		return Heuristic, nil
	}
	m, err := model.Load(name)
	if err != nil {
		return nil, err
	}
	program, err := m.Program()
	if err != nil {
		return nil, err
	}
	return policyOf(name, m.Hash, program), nil
}

func policyOf(name, hash string, program *interp.Program) *Policy {
	start := func() (evaluator.Evaluator, error) { return interp.New(program), nil }
	return &Policy{name: name, hash: hash, inputs: program.Inputs, outputs: program.Outputs, start: start}
}

// LinkFolder is the folder of a policy that holds its model for the linker's inliner.
const LinkFolder = "link"

// LinkModel returns the name of the model that inlines for a policy in the linker: its own for that, or else the main one.
func LinkModel(policy string) string {
	name := policy + "/" + LinkFolder
	_, err := fs.Stat(models.FS, name)
	if err != nil {
		_, err = os.Stat(name)
	}
	if err != nil {
		return policy
	}
	return name
}

// Declares reports whether the policy has an output such as [llvm.CxxOnly].
func (p *Policy) Declares(name string) bool {
	return slices.ContainsFunc(p.outputs, func(output spec.Named) bool { return output.Name == name })
}

// ReadsCallee reports whether the policy takes any of [llvm.Callee].
func (p *Policy) ReadsCallee() bool { return slices.ContainsFunc(llvm.Callee, p.reads) }

// reads reports whether the policy takes a feature.
func (p *Policy) reads(feature spec.Spec) bool {
	return slices.ContainsFunc(p.inputs, func(input spec.Named) bool { return input.Name == feature.Name })
}

var defaultSpec = spec.Of[int64](llvm.InliningDefault, 1)

// Heuristic is the inlining policy that answers as LLVM would have: it repeats the feature inlining_default.
var Heuristic = &Policy{
	name:   Default,
	hash:   Default,
	inputs: []spec.Named{{Name: llvm.InliningDefault, Spec: defaultSpec}},
	start: func() (evaluator.Evaluator, error) {
		var choice []int64
		ev, err := evaluator.NewHeuristic([]spec.Spec{defaultSpec}, llvm.Inline.Decision.Name, func() int64 { return choice[0] })
		if err != nil {
			return nil, err
		}
		choice, err = evaluator.Input[int64](ev, llvm.InliningDefault)
		return ev, err
	},
}
