package optimize

import (
	"math"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

func (l *lowering) forest(n *graph.Node, dst kernels.Buffer) kernels.Step {
	step := &kernels.Forest{Dst: dst, Src: l.buffer(n.Args[0])}
	for _, start := range n.Forest.Start {
		step.Start = append(step.Start, math.Float64bits(start))
	}
	for _, root := range n.Forest.Roots {
		step.Roots = append(step.Roots, int32(root))
	}
	for _, from := range n.Forest.Nodes {
		to := kernels.TreeNode{Feature: -1, First: int32(len(step.Numbers))}
		if from.Leaf {
			for _, vote := range from.Votes {
				step.Numbers = append(step.Numbers, uint64(vote.Target), math.Float64bits(vote.Weight))
			}
		} else {
			to.Feature, to.Yes, to.No = int32(from.Feature), int32(from.Yes), int32(from.No)
			to.Missing = int32(from.Child(math.NaN()))
			for _, r := range from.Set {
				step.Numbers = append(step.Numbers, math.Float64bits(r.Lo), math.Float64bits(r.Hi))
			}
		}
		to.End = int32(len(step.Numbers))
		step.Nodes = append(step.Nodes, to)
	}
	return step
}
