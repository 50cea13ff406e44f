package optimize

// This file has the small questions that the passes ask about a node, such as whether it is a constant
// or a lookup in a table. They all look through reshapes, which move no element and cost nothing.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// bare returns the node that computes n's elements, whatever shape it gives them.
func bare(n *graph.Node) *graph.Node {
	for n.Op == graph.OpReshape {
		n = n.Args[0]
	}
	return n
}

// match returns the arguments of n if it is the result of op, and otherwise nil.
func match(n *graph.Node, op graph.Op) []*graph.Node {
	n = bare(n)
	if n.Op != op {
		return nil
	}
	return n.Args
}

func isConst(n *graph.Node) bool { return bare(n).Op == graph.OpConst }

// repeats reports whether n is a constant that repeats its first period elements.
func repeats(n *graph.Node, period int) bool {
	if !isConst(n) || n.Len() == 0 {
		return false
	}
	v := bare(n).Value
	if v.Floats == nil {
		return slices.Equal(v.Ints[period:], v.Ints[:n.Len()-period])
	}
	return slices.EqualFunc(v.Floats[period:], v.Floats[:n.Len()-period], func(a, b float64) bool {
		return math.Float64bits(a) == math.Float64bits(b)
	})
}

// scalar returns the value of n if it is a constant with one value throughout.
func scalar(n *graph.Node) (x float64, ok bool) {
	if !repeats(n, 1) {
		return 0, false
	}
	return bare(n).Value.Float(0), true
}

func equals(n *graph.Node, x float64) bool {
	y, ok := scalar(n)
	return ok && x == y
}

// stretched returns the one element that n broadcasts, or else n.
func stretched(n *graph.Node) *graph.Node {
	if args := match(n, graph.OpView); args != nil && args[0].Len() == 1 {
		return bare(args[0])
	}
	return bare(n)
}

// A lookup is a Gather from a constant.
type lookup struct {
	table *graph.Node // [rows, width]
	index *graph.Node
}

func asLookup(n *graph.Node) (l lookup, ok bool) {
	args := match(n, graph.OpGather)
	if args == nil || !isConst(args[0]) || n.Len() == 0 {
		return l, false
	}
	rows := args[0].Dim(0)
	return lookup{fold(graph.Reshape(args[0], rows, args[0].Len()/rows)), bare(args[1])}, true
}

func (l lookup) rows() int  { return l.table.Dim(0) }
func (l lookup) width() int { return l.table.Dim(1) }

func (l lookup) node(shape ...int) *graph.Node {
	return graph.Reshape(graph.Gather(l.table, l.index), shape...)
}

// integer returns the integer that float32 n was converted from, or nil.
// It passes over uint64s, which the kernels' int64s cannot hold.
func integer(n *graph.Node) *graph.Node {
	if args := match(n, graph.OpCast); args != nil && !args[0].Type.IsFloat() && args[0].Type != spec.Uint64 {
		return bare(args[0])
	}
	return nil
}

func float32s(constant *graph.Node) []float32 { return narrowed(bare(constant).Value.Floats) }

func narrowed(doubles []float64) []float32 {
	floats := make([]float32, len(doubles))
	for i, x := range doubles {
		floats[i] = float32(x)
	}
	return floats
}
