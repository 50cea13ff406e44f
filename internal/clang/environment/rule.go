package environment

import (
	"github.com/mlpolicy/mlpolicy/internal/clang/ir"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// startingRule is the policy that training first explores around. It inlines much as clang does at -Oz,
// and also where the callee can then be dropped, and its copies together cost about what a function does.
func startingRule() *graph.Graph {
	// In units of LLVM's inlining cost, of which an instruction has 5.
	const threshold, perCopy, perFunction = 5, 30, 200

	g := new(graph.Graph)
	feature := func(name string) *graph.Node { return learn.AddInput(g, spec.Of[int64](name, 1)) }
	cost := feature("cost_sum")
	number := cost.Scalar

	// With truth as 1 and 0, Mul is "and" and Max is "or".
	likeClang := graph.Max(graph.Less(cost, number(threshold)), graph.Less(number(0), feature("last_call_to_static_bonus")))
	canBeDropped := graph.Less(feature("callee_linkage"), number(float64(ir.External)))
	copiesCost := graph.Mul(feature("callee_calls"), graph.Add(cost, number(perCopy)))
	pays := graph.Mul(canBeDropped, graph.Less(copiesCost, number(perFunction)))
	learn.AddOutput(g, llvm.Inline.Decision.Name, graph.Max(likeClang, pays))
	return g
}
