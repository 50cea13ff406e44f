package optimize

import "github.com/mlpolicy/mlpolicy/internal/model/graph"

// legalize gives elementwise operators the form that the Map kernel runs:
// every argument has the result's type, and one element or as many as the result.
func legalize(n *graph.Node) *graph.Node {
	if (n.Op == graph.OpSum || n.Op == graph.OpMatMul) && n.Args[0].Len() == 0 {
		return zeros(n)
	}
	if !n.Op.Elementwise() || n.Op == graph.OpCast {
		return n
	}
	if cond := n.Args[0]; cond.Type != n.Type {
		keepsZeros := isBoolean(cond) || !cond.Type.IsFloat() && (n.Type.IsFloat() || cond.Type.Size() <= n.Type.Size())
		if keepsZeros {
			n = n.With(graph.Cast(cond, n.Type), n.Args[1], n.Args[2])
		} else {
			n = n.With(graph.Cast(graph.Equal(cond, cond.Scalar(0)), n.Type), n.Args[2], n.Args[1])
		}
	}
	return n.With(mapNodes(n.Args, func(arg *graph.Node) *graph.Node {
		if arg.Len() == 1 {
			return arg
		}
		return graph.Broadcast(arg, n.Shape...)
	})...)
}
