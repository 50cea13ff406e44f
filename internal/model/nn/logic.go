package nn

// The graph has no boolean type: a comparison gives 0 or 1 in the type of its arguments.
// A boolean is such a result cast to [Bool], and the functions here look through that cast.

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Bool is the type of a boolean tensor, whose elements are 0 and 1.
const Bool = spec.Uint8

// truth returns a boolean in the type in which it was computed, so that
// a comparison of floats and the selection that it feeds stay in one vector kernel.
func truth(x *graph.Node) *graph.Node {
	if x.Op == graph.OpCast && x.Type == Bool {
		return x.Args[0]
	}
	return x
}

// Cast is [graph.Cast], but takes a comparison straight to type t.
func Cast(x *graph.Node, t spec.Type) *graph.Node {
	bit := truth(x)
	if bit.Op == graph.OpLess || bit.Op == graph.OpEqual {
		x = bit
	}
	return graph.Cast(x, t)
}

// ToBool returns x != 0.
func ToBool(x *graph.Node) *graph.Node { return NotEqual(x, x.Scalar(0)) }

// Where returns yes where the boolean cond holds, and no elsewhere.
func Where(cond, yes, no *graph.Node) *graph.Node { return graph.Select(truth(cond), yes, no) }

// Not returns the negation of a boolean.
func Not(x *graph.Node) *graph.Node { return Equal(truth(x), truth(x).Scalar(0)) }

// And returns the conjunction of two booleans.
func And(a, b *graph.Node) *graph.Node {
	return graph.Cast(Where(a, truth(b), truth(b).Scalar(0)), Bool)
}

// Or returns the disjunction of two booleans.
func Or(a, b *graph.Node) *graph.Node {
	return graph.Cast(Where(a, truth(b).Scalar(1), truth(b)), Bool)
}

// Equal returns the boolean a == b.
func Equal(a, b *graph.Node) *graph.Node { return graph.Cast(graph.Equal(a, b), Bool) }

// NotEqual returns the boolean a != b.
func NotEqual(a, b *graph.Node) *graph.Node { return Not(Equal(a, b)) }

// IsNaN returns the boolean that holds where x is NaN.
func IsNaN(x *graph.Node) *graph.Node { return NotEqual(x, x) }

// Less returns the boolean a < b.
func Less(a, b *graph.Node) *graph.Node { return graph.Cast(graph.Less(a, b), Bool) }

// Greater returns the boolean a > b.
func Greater(a, b *graph.Node) *graph.Node { return Less(b, a) }

// LessEqual returns the boolean a <= b, which is false for NaN.
func LessEqual(a, b *graph.Node) *graph.Node { return Or(Less(a, b), Equal(a, b)) }

// GreaterEqual returns the boolean a >= b, which is false for NaN.
func GreaterEqual(a, b *graph.Node) *graph.Node { return LessEqual(b, a) }
