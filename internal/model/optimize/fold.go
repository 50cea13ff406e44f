package optimize

// This file computes at compile time whatever depends only on constants. It uses the reference
// evaluator, except for the functions whose reference results differ from one CPU to another.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// fold replaces an operator on constants by its result.
func fold(n *graph.Node) *graph.Node {
	if n.Len() == 0 && n.Op != graph.OpInput {
		return zeros(n)
	}
	if len(n.Args) == 0 || slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { return !isConst(arg) }) {
		return n
	}
	if n.Op >= graph.OpExp && n.Op <= graph.OpErf {
		return foldFunction(n)
	}
	values := make([]graph.Value, len(n.Args))
	for i, arg := range n.Args {
		values[i] = bare(arg).Value
	}
	v, err := n.Apply(values)
	if err != nil {
		graph.Failf("%w", err)
	}
	return graph.Const(n.Type, v, n.Shape...)
}

// foldFunction asks the kernel, because the reference's math library differs between CPUs.
func foldFunction(n *graph.Node) *graph.Node {
	x := kernels.Buffer{Len: int32(n.Len()), Type: n.Type}
	memory := kernels.Memory(tensor.Alloc(4*n.Len() + vectorSize))
	copy(memory, bare(n.Args[0]).Value.Encode(n.Type))
	code := []kernels.Instr{{Op: kernels.Load, Arg: x}, {Op: kernelOps[n.Op]}, {Op: kernels.Store, Arg: x}}
	(&kernels.Map{Type: x.Type, Len: x.Len, Code: code}).Run(memory)
	return graph.Const(n.Type, graph.Decode(n.Type, memory.Bytes(x)), n.Shape...)
}

// evaluate returns the value of an expression of constants.
func evaluate(n *graph.Node) *graph.Node {
	args := make([]*graph.Node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = evaluate(arg)
	}
	return fold(n.With(args...))
}

func zeros(like *graph.Node) *graph.Node {
	return graph.Const(like.Type, graph.NewValue(like.Type, like.Len()), like.Shape...)
}
