package main

import (
	"io"

	"golang.org/x/tools/go/ssa"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/spec"
)

// features is all that a model can know of a function.
var features = []struct {
	name  string
	value func(*ssa.Function) int
}{
	{"instructions", count[ssa.Instruction]},
	{"operators", count[*ssa.BinOp]},
	{"fields", count[*ssa.FieldAddr]},
	{"elements", count[*ssa.IndexAddr]},
	{"calls", count[*ssa.Call]},
	{"blocks", func(fn *ssa.Function) int { return len(fn.Blocks) }},
	{"parameters", func(fn *ssa.Function) int { return len(fn.Params) }},
}

const decision = "search"

func specs() (specs []spec.Spec) {
	for _, f := range features {
		specs = append(specs, spec.Of[int64](f.name, 1))
	}
	return specs
}

// An advisor says which functions are worth searching, and logs what came of it.
type advisor struct {
	*evaluator.Logged
	inputs [][]int64
	answer []int64
}

// heuristic searches the functions that are large.
func (a *advisor) heuristic() int64 {
	const large = 40 // instructions
	if a.inputs[0][0] >= large {
		return 1
	}
	return 0
}

// newAdvisor asks model, or the heuristic if that is nil.
func newAdvisor(model evaluator.Evaluator, log io.Writer) (a *advisor, err error) {
	a = new(advisor)
	if model != nil {
		model, err = evaluator.Adapt(model, specs()) // it may read only some of the features
	} else {
		model, err = evaluator.NewHeuristic(specs(), decision, a.heuristic)
	}
	if err != nil {
		return nil, err
	}
	a.Logged, err = evaluator.NewLogged(model, log, evaluator.LogOptions{Rewards: true})
	if err != nil {
		return nil, err
	}
	for _, f := range features {
		input, err := evaluator.Input[int64](a, f.name)
		if err != nil {
			return nil, err
		}
		a.inputs = append(a.inputs, input)
	}
	a.answer, err = evaluator.Output[int64](a, decision)
	return a, err
}

// worthSearching allocates nothing but the name of the log's context.
func (a *advisor) worthSearching(fn *ssa.Function) (bool, error) {
	for i, f := range features {
		a.inputs[i][0] = int64(f.value(fn))
	}
	if err := a.Context(fn.String()); err != nil {
		return false, err
	}
	err := a.Evaluate()
	return a.answer[0] != 0, err
}
