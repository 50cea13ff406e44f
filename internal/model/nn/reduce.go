package nn

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Reducer combines the elements along the last axis of x, and drops that axis.
type Reducer func(x *graph.Node) *graph.Node

// Reduce applies r over several axes. With keep, they stay in the shape with size 1.
func Reduce(r Reducer, x *graph.Node, axes []int, keep bool) *graph.Node {
	var outer, inner, shape, kept []int
	width := 1
	for axis, reduced := range axisSet(axes, x.Rank()) {
		if reduced {
			inner = append(inner, axis)
			kept = append(kept, 1)
			width *= x.Shape[axis]
		} else {
			outer = append(outer, axis)
			kept = append(kept, x.Shape[axis])
			shape = append(shape, x.Shape[axis])
		}
	}
	order := append(outer, inner...)
	if !slices.IsSorted(order) {
		x = graph.Transpose(x, order...)
	}
	y := r(graph.Reshape(x, append(shape, width)...))
	if keep {
		return graph.Reshape(y, kept...)
	}
	return y
}

// Sum is the Reducer that adds.
func Sum(x *graph.Node) *graph.Node { return graph.Reduce(graph.OpSum, x) }

// Mean is the Reducer that averages.
func Mean(x *graph.Node) *graph.Node { return graph.Div(Sum(x), x.Scalar(float64(x.Dim(-1)))) }

// Largest is the Reducer that takes the maximum.
func Largest(x *graph.Node) *graph.Node {
	if x.Dim(-1) == 0 {
		return graph.Broadcast(Lowest(x), x.Shape[:x.Rank()-1]...)
	}
	return graph.Reduce(graph.OpLargest, x)
}

// Smallest is the Reducer that takes the minimum.
func Smallest(x *graph.Node) *graph.Node { return mirror(Largest(mirror(x))) }

// ArgMax is the Reducer that finds the first maximum.
func ArgMax(x *graph.Node) *graph.Node { return graph.Reduce(graph.OpArgMax, x) }

// ArgMin is the Reducer that finds the first minimum.
func ArgMin(x *graph.Node) *graph.Node { return ArgMax(mirror(x)) }

// Product is the Reducer that multiplies. It folds x in half until one element is left.
func Product(x *graph.Node) *graph.Node {
	if x.Dim(-1) == 0 {
		return Fill(x.Type, 1, x.Shape[:x.Rank()-1]...)
	}
	if x.Type == spec.Float32 { // in this order a partial product could overflow where a loop's does not
		return graph.Cast(Product(graph.Cast(x, spec.Float64)), x.Type)
	}
	for x.Dim(-1) > 1 {
		n := x.Dim(-1)
		parts := Split(x, -1, n/2, n/2, n%2)
		x = graph.Mul(parts[0], parts[1])
		if n%2 == 1 {
			x = graph.Concat(-1, x, parts[2])
		}
	}
	return Squeeze(x, -1)
}

// mirror reverses the order of x's values. Negation would not, for the lowest integer.
func mirror(x *graph.Node) *graph.Node {
	if x.Type.IsFloat() {
		return Neg(x)
	}
	return graph.Sub(x.Scalar(-1), x)
}

// Lowest returns the value of x's type that no other is below.
func Lowest(x *graph.Node) *graph.Node {
	switch {
	case x.Type.IsFloat():
		return x.Scalar(math.Inf(-1))
	case x.Type.IsUnsigned():
		return x.Scalar(0)
	}
	return x.Scalar(math.Ldexp(-1, 8*x.Type.Size()-1))
}

// maxPairs bounds the work of a CumSum that looks at every pair of elements along its axis.
const maxPairs = 1 << 16

// CumSum returns the running sums along an axis. An exclusive sum leaves out its own element.
func CumSum(x *graph.Node, axis int, exclusive, reverse bool) *graph.Node {
	if reverse {
		return Reverse(CumSum(Reverse(x, axis), axis, exclusive, false), axis)
	}
	n := x.Dim(axis)
	if n > 0 && x.Len() <= maxPairs/n {
		// Each sum takes its terms in order, and so rounds as a loop does.
		counts, position := LessEqual, Iota(spec.Float32, n)
		if exclusive {
			counts = Less
		}
		terms := Where(counts(position, Unsqueeze(position, -1)), Unsqueeze(graph.MoveAxis(x, axis, -1), -2), x.Scalar(0))
		return graph.MoveAxis(Sum(terms), -1, axis)
	}
	// Each round adds the tensor to itself, moved twice as far along as in the round before.
	delay := func(by int) *graph.Node { return PadAxis(x, axis, by, -by, x.Scalar(0)) }
	if exclusive && n > 0 {
		x = delay(1)
	}
	for by := 1; by < n; by *= 2 {
		x = graph.Add(x, delay(by))
	}
	return x
}

// TopK returns the k largest or smallest elements along the last axis, in order, and their
// int64 indices. Of equal elements, the first comes first. As in NumPy, NaN is above every number.
func TopK(x *graph.Node, k int, largest bool) (values, indices *graph.Node) {
	if k < 0 || k > x.Dim(-1) {
		graph.Failf("cannot take the top %d of %d elements", k, x.Dim(-1))
	}
	if k == 1 {
		indices = Unsqueeze(topOne(x, largest), -1)
	} else {
		wanted := Unsqueeze(Iota(spec.Float32, k), -1)
		indices = ArgMax(graph.Equal(Unsqueeze(sortedPlaces(x, largest), -2), wanted))
	}
	return TakeElements(x, indices, -1, "a sorted tensor"), indices
}

// topOne returns the index of TopK's first element, without comparing every pair.
func topOne(x *graph.Node, largest bool) *graph.Node {
	if !largest {
		x = mirror(x)
	}
	if !x.Type.IsFloat() {
		return ArgMax(x)
	}
	merit := graph.Equal(x, Reducer(Largest).Keep(graph.Max(Lowest(x), x)))
	if largest {
		merit = Where(IsNaN(x), x.Scalar(2), merit)
	}
	return ArgMax(merit)
}

// sortedPlaces returns, as a float32, how many others go before each element along the last axis.
func sortedPlaces(x *graph.Node, descending bool) *graph.Node {
	below := Less
	if x.Type.IsFloat() {
		below = func(a, b *graph.Node) *graph.Node { return Or(Less(a, b), And(Equal(a, a), IsNaN(b))) }
	}
	own, other := Unsqueeze(x, -1), Unsqueeze(x, -2)
	if !descending {
		own, other = other, own
	}
	order := Iota(spec.Float32, x.Dim(-1))
	otherIsEarlier := Less(order, Unsqueeze(order, -1))
	before := Where(otherIsEarlier, Not(below(other, own)), below(own, other))
	return Sum(graph.Cast(before, spec.Float32))
}
