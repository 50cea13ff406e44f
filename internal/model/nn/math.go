package nn

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A Func is an elementwise function.
type Func func(x *graph.Node) *graph.Node

// A BinaryFunc combines two tensors.
type BinaryFunc func(a, b *graph.Node) *graph.Node

// Fold combines x with each of the others in turn.
func Fold(f BinaryFunc, x *graph.Node, others ...*graph.Node) *graph.Node {
	for _, y := range others {
		x = f(x, y)
	}
	return x
}

// Identity returns x.
func Identity(x *graph.Node) *graph.Node { return x }

// Neg returns -x.
func Neg(x *graph.Node) *graph.Node { return graph.Mul(x, x.Scalar(-1)) }

// Abs returns |x|.
func Abs(x *graph.Node) *graph.Node { return graph.Unary(graph.OpAbs, x) }

// Square returns x².
func Square(x *graph.Node) *graph.Node { return graph.Mul(x, x) }

// Sqrt returns √x.
func Sqrt(x *graph.Node) *graph.Node { return graph.Unary(graph.OpSqrt, x) }

// Reciprocal returns 1/x.
func Reciprocal(x *graph.Node) *graph.Node { return graph.Div(x.Scalar(1), x) }

// Rsqrt returns 1/√x.
func Rsqrt(x *graph.Node) *graph.Node { return Reciprocal(Sqrt(x)) }

// Floor rounds down.
func Floor(x *graph.Node) *graph.Node { return graph.Unary(graph.OpFloor, x) }

// Ceil rounds up.
func Ceil(x *graph.Node) *graph.Node { return Neg(Floor(Neg(x))) }

// Round rounds to the nearest integer, ties to even.
func Round(x *graph.Node) *graph.Node { return graph.Unary(graph.OpRound, x) }

// Sign returns -1, 0 or 1. That of NaN is 0.
func Sign(x *graph.Node) *graph.Node {
	return graph.Sub(graph.Less(x.Scalar(0), x), graph.Less(x, x.Scalar(0)))
}

// isFinite returns 1 where x is neither infinite nor NaN, and 0 elsewhere, in x's type.
func isFinite(x *graph.Node) *graph.Node { return graph.Less(Abs(x), x.Scalar(math.Inf(1))) }

// Scale returns x·factor.
func Scale(x *graph.Node, factor float64) *graph.Node {
	if factor == 1 {
		return x
	}
	return graph.Mul(x, x.Scalar(factor))
}

// Shift returns x + offset.
func Shift(x *graph.Node, offset float64) *graph.Node {
	if offset == 0 {
		return x
	}
	return graph.Add(x, x.Scalar(offset))
}

// Plus returns x + bias. The bias may be nil.
func Plus(x, bias *graph.Node) *graph.Node {
	if bias == nil {
		return x
	}
	return graph.Add(x, bias)
}
