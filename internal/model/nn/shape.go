package nn

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Ints returns a constant vector of any type t.
func Ints(t spec.Type, elems ...int) *graph.Node {
	return graph.Cast(graph.Ints(spec.Int64, elems...), t)
}

// Fill returns a tensor of type t whose elements are all x.
func Fill(t spec.Type, x float64, shape ...int) *graph.Node {
	return graph.Broadcast(graph.Scalar(t, x), shape...)
}

// Reshape is [graph.Reshape], where one dimension may be -1 for whatever is left.
func Reshape(x *graph.Node, shape ...int) *graph.Node {
	i := slices.Index(shape, -1)
	if i >= 0 {
		shape = slices.Clone(shape)
		shape[i] = 1
		graph.CheckShape(shape)
		shape[i] = x.Len() / max(1, graph.Product(shape))
	}
	return graph.Reshape(x, shape...)
}

// with returns a copy of shape in which one axis has another size.
func with(shape []int, axis, size int) []int {
	shape = slices.Clone(shape)
	shape[graph.Axis(axis, len(shape))] = size
	return shape
}

// axisSet reports for each axis of a tensor of this rank whether axes lists it.
func axisSet(axes []int, rank int) []bool {
	set := make([]bool, rank)
	for _, axis := range axes {
		set[graph.Axis(axis, rank)] = true
	}
	return set
}

// Axes returns the axes of x from first on.
func Axes(x *graph.Node, first int) []int {
	var axes []int
	for axis := first; axis < x.Rank(); axis++ {
		axes = append(axes, axis)
	}
	return axes
}

// Unsqueeze inserts axes of size 1. They are numbered as in the result.
func Unsqueeze(x *graph.Node, axes ...int) *graph.Node {
	shape := slices.Clone(x.Shape)
	graph.CheckShape(make([]int, x.Rank()+len(axes)))
	for axis, isNew := range axisSet(axes, x.Rank()+len(axes)) {
		if isNew {
			shape = slices.Insert(shape, min(axis, len(shape)), 1)
		}
	}
	return graph.Reshape(x, shape...)
}

// Squeeze drops axes of size 1: those listed, or all if none is.
func Squeeze(x *graph.Node, axes ...int) *graph.Node {
	var shape []int
	for axis, listed := range axisSet(axes, x.Rank()) {
		if !listed && (len(axes) > 0 || x.Shape[axis] != 1) {
			shape = append(shape, x.Shape[axis])
		}
	}
	return graph.Reshape(x, shape...)
}

// Index returns the slice of x at position i of an axis, without that axis.
func Index(x *graph.Node, axis, i int) *graph.Node { return Squeeze(Span(x, axis, i, 1), axis) }

// Span returns count elements along an axis of x, from start on. It takes a concatenation apart,
// so that a loop that rewrites one row of a tensor in each trip never copies the others.
func Span(x *graph.Node, axis, start, count int) *graph.Node {
	view := graph.Slice(x, axis, start, count, 1)
	axis = graph.Axis(axis, x.Rank())
	if count == x.Shape[axis] {
		return x
	}
	if x.Op != graph.OpConcat || x.Axis != axis || view.Len() == 0 {
		return view
	}
	var parts []*graph.Node
	for _, part := range x.Args {
		from, to := max(start, 0), min(start+count, part.Shape[axis])
		start -= part.Shape[axis]
		switch {
		case from >= to:
		case to-from < part.Shape[axis]:
			parts = append(parts, graph.Slice(part, axis, from, to-from, 1))
		case part.Op == graph.OpConcat && part.Axis == axis && len(parts)+len(part.Args) <= MaxUnroll:
			parts = append(parts, part.Args...)
		default:
			parts = append(parts, part)
		}
	}
	return graph.Concat(axis, parts...)
}

// Stack joins tensors along a new axis.
func Stack(axis int, parts ...*graph.Node) *graph.Node {
	parts = slices.Clone(parts)
	for i, p := range parts {
		parts[i] = Unsqueeze(p, axis)
	}
	return graph.Concat(axis, parts...)
}

// Split cuts x along an axis into parts of the given sizes.
func Split(x *graph.Node, axis int, sizes ...int) []*graph.Node {
	parts, at := make([]*graph.Node, len(sizes)), 0
	for i, size := range sizes {
		parts[i] = graph.Slice(x, axis, at, size, 1)
		at += size
	}
	if at != x.Dim(axis) {
		graph.Failf("parts of sizes %v do not make up axis %d of shape %v", sizes, axis, x.Shape)
	}
	return parts
}

// SplitEvenly cuts x along an axis into n parts of one size.
func SplitEvenly(x *graph.Node, axis, n int) []*graph.Node {
	return Split(x, axis, slices.Repeat([]int{x.Dim(axis) / max(n, 1)}, n)...)
}

// Slice returns x[start:stop:step] along an axis, as Python has it.
func Slice(x *graph.Node, axis, start, stop, step int) *graph.Node {
	if step == 0 {
		graph.Failf("a slice has a step of 0")
	}
	// Going backwards, the positions run from dim-1 down to -1.
	dim, back := x.Dim(axis), 0
	if step < 0 {
		back = 1
	}
	bound := func(i int) int {
		if i < 0 {
			i += dim
		}
		return max(-back, min(i, dim-back))
	}
	start, stop = bound(start), bound(stop)
	step = max(-dim-1, min(step, dim+1))
	count := max(0, int(math.Ceil(float64(stop-start)/float64(step))))
	if step == 1 {
		return Span(x, axis, start, count)
	}
	return graph.Slice(x, axis, start, count, step)
}

// Reverse returns x backwards along an axis.
func Reverse(x *graph.Node, axis int) *graph.Node {
	return graph.Slice(x, axis, x.Dim(axis)-1, x.Dim(axis), -1)
}

// Tile repeats x along each axis.
func Tile(x *graph.Node, repeats []int) *graph.Node {
	if len(repeats) != x.Rank() {
		graph.Failf("cannot tile shape %v by %v", x.Shape, repeats)
	}
	for axis, n := range repeats {
		if n != 1 {
			copies := graph.Broadcast(Unsqueeze(x, axis), slices.Insert(slices.Clone(x.Shape), axis, n)...)
			x = graph.Reshape(copies, with(x.Shape, axis, n*x.Shape[axis])...)
		}
	}
	return x
}

// Along reshapes the vector v so that it broadcasts along one axis of x.
func Along(v, x *graph.Node, axis int) *graph.Node {
	trailing := x.Rank() - graph.Axis(axis, x.Rank())
	return graph.Reshape(v, with(slices.Repeat([]int{1}, trailing), 0, v.Len())...)
}

// Iota returns 0, 1, ... n-1 in type t.
func Iota(t spec.Type, n int) *graph.Node {
	graph.CheckShape([]int{n})
	const block = 256
	if n > block {
		// As a sum, a long one takes no memory until the limits have been checked.
		starts := graph.Mul(Unsqueeze(Iota(spec.Int32, (n+block-1)/block), 1), graph.Scalar(spec.Int32, block))
		return graph.Cast(graph.Slice(Reshape(graph.Add(starts, Iota(spec.Int32, block)), -1), 0, 0, n, 1), t)
	}
	elems := make([]int, n)
	for i := range elems {
		elems[i] = i
	}
	return Ints(t, elems...)
}

// Range returns start, start+step, ... up to but not including stop. All three are constants.
func (b *Builder) Range(start, stop, step *graph.Node) *graph.Node {
	length := b.Float(stop, "the limit") - b.Float(start, "the start")
	if start.Type == spec.Int64 && math.Abs(length) < 1<<62 { // a float64 cannot hold every int64
		length = b.Float(graph.Sub(stop, start), "the limit")
	}
	n := math.Ceil(length / b.Float(step, "the step"))
	if !(n <= graph.MaxElements) {
		graph.Failf("a range is past the limit of %d elements", graph.MaxElements)
	}
	return graph.Add(graph.Mul(Iota(start.Type, int(max(n, 0))), graph.Reshape(step)), graph.Reshape(start))
}
