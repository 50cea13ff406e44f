package optimize

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// simplify applies identities that hold for every value, NaN and -0 included.
func simplify(n *graph.Node) *graph.Node {
	switch n.Op {
	case graph.OpView:
		if n.Len() == n.Args[0].Len() && isRun(n) {
			return graph.Reshape(n.Args[0], n.Shape...)
		}
	case graph.OpConcat:
		parts := slices.DeleteFunc(slices.Clone(n.Args), func(p *graph.Node) bool { return p.Len() == 0 })
		if len(parts) > 0 && len(parts) < len(n.Args) {
			return graph.Concat(n.Axis, parts...)
		}
	case graph.OpSum, graph.OpLargest:
		if n.Args[0].Dim(-1) == 1 {
			return graph.Reshape(n.Args[0], n.Shape...)
		}
	case graph.OpMul, graph.OpDiv:
		if equals(n.Args[1], 1) {
			return graph.Broadcast(n.Args[0], n.Shape...)
		}
	case graph.OpSub:
		if isPositiveZero(n.Args[1]) {
			return graph.Broadcast(n.Args[0], n.Shape...)
		}
	case graph.OpSelect:
		return simplifySelect(n)
	case graph.OpCheck:
		// The kernels index with int64s. prune drops the conversion back where it can.
		if n.Type != spec.Int64 {
			return graph.Cast(graph.Check(graph.Cast(n.Args[0], spec.Int64), n.Limit, n.Name), n.Type)
		}
	}
	return n
}

// simplifySelect looks through the negations and conversions in which booleans come wrapped.
func simplifySelect(n *graph.Node) *graph.Node {
	cond, yes, no := bare(n.Args[0]), n.Args[1], n.Args[2]
	if x, ok := scalar(cond); ok {
		if x == 0 {
			yes = no
		}
		return graph.Broadcast(yes, n.Shape...)
	}
	if equals(yes, 1) && isPositiveZero(no) && isBoolean(cond) && cond.Type == n.Type {
		return graph.Broadcast(n.Args[0], n.Shape...)
	}
	var inner *graph.Node
	switch args := cond.Args; {
	case cond.Op == graph.OpCast && isBoolean(args[0]):
		inner = args[0]
	case cond.Op == graph.OpEqual && equals(args[1], 0):
		inner, yes, no = args[0], no, yes
	case cond.Op == graph.OpSub && equals(args[0], 1) && isBoolean(args[1]):
		inner, yes, no = args[1], no, yes
	}
	if inner == nil || inner.Len() != cond.Len() {
		return n
	}
	return simplifySelect(graph.Select(graph.Reshape(inner, n.Args[0].Shape...), yes, no))
}

func isPositiveZero(n *graph.Node) bool {
	x, ok := scalar(n)
	return ok && math.Float64bits(x) == 0
}

// isBoolean reports whether n is plainly 0 or 1.
func isBoolean(n *graph.Node) bool {
	n = bare(n)
	switch n.Op {
	case graph.OpCast:
		return isBoolean(n.Args[0])
	case graph.OpSub:
		return equals(n.Args[0], 1) && isBoolean(n.Args[1])
	}
	return n.Op == graph.OpLess || n.Op == graph.OpEqual
}

// isRun reports whether a view takes consecutive elements.
func isRun(view *graph.Node) bool {
	for axis, stride := range graph.Strides(view.Shape) {
		if view.Shape[axis] > 1 && view.Strides[axis] != stride {
			return false
		}
	}
	return true
}
