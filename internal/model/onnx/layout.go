package onnx

// Operators that make constants, or that only move elements.

import (
	"cmp"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

func constant(o *op) *graph.Node {
	switch {
	case o.attribute("value") != nil:
		return o.tensorAttribute("value")
	case o.attribute("value_ints") != nil:
		return vector(spec.Int64, o.int64s("value_ints"))
	case o.attribute("value_floats") != nil:
		return vector(spec.Float32, o.floats("value_floats"))
	case o.attribute("value_int") != nil:
		return graph.ConstOf([]int64{single(o, "value_int", o.int64s("value_int"), 0)})
	case o.attribute("value_float") == nil:
		graph.Failf("it has no value")
	}
	return graph.Scalar(spec.Float32, o.float("value_float", 0))
}

func constantOfShape(o *op) *graph.Node {
	value := cmp.Or(o.tensorAttribute("value"), graph.Scalar(spec.Float32, 0))
	return graph.Broadcast(graph.Reshape(value), o.axes(0, "shape")...)
}

func expand(o *op) *graph.Node {
	return graph.Broadcast(o.Arg(0), graph.BroadcastShape(o.Arg(0).Shape, o.axes(1, "shape"))...)
}

// diagonals returns the column less the row, for each element of the matrices in x.
func diagonals(x *graph.Node) *graph.Node {
	return graph.Sub(nn.Iota(spec.Int64, x.Dim(-1)), nn.Unsqueeze(nn.Iota(spec.Int64, x.Dim(-2)), 1))
}

func eyeLike(o *op) *graph.Node {
	d := diagonals(o.Arg(0))
	return graph.Cast(graph.Equal(d, d.Scalar(float64(o.int("k", 0)))), o.typeOr("dtype", o.Arg(0).Type))
}

func triangle(o *op) *graph.Node {
	x, d := o.Arg(0), diagonals(o.Arg(0))
	outside, k := nn.Greater, cmp.Or(o.Optional(1), d.Scalar(0))
	if o.int("upper", 1) != 0 {
		outside = nn.Less
	}
	return nn.Where(outside(d, graph.Reshape(k)), x.Scalar(0), x)
}

// flatten returns x as a matrix whose rows span the axes from this one on.
func flatten(x *graph.Node, axis int) *graph.Node {
	if axis != x.Rank() {
		axis = graph.Axis(axis, x.Rank())
	}
	return graph.Reshape(x, graph.Product(x.Shape[:axis]), graph.Product(x.Shape[axis:]))
}

func reshape(o *op) *graph.Node {
	x, shape := o.Arg(0), o.axes(1, "shape")
	for axis, size := range shape {
		if size == 0 && !o.bool("allowzero") {
			shape[axis] = x.Dim(axis)
		}
	}
	return nn.Reshape(x, shape...)
}

func shapeOf(o *op) *graph.Node {
	return nn.Slice(nn.Ints(spec.Int64, o.Arg(0).Shape...), 0, o.int("start", 0), o.int("end", math.MaxInt32), 1)
}

func transpose(o *op) *graph.Node {
	order := o.ints("perm")
	if len(order) == 0 {
		order = nn.Axes(o.Arg(0), 0)
		slices.Reverse(order)
	}
	return graph.Transpose(o.Arg(0), order...)
}

func reverseSequence(o *op) *graph.Node {
	return nn.ReverseSequences(o.Arg(0), o.Arg(1), o.int("time_axis", 0), o.int("batch_axis", 1))
}

// sized returns a list of n settings, which are all absent if none is given.
func sized(list []int, n, absent int, name string) []int {
	if len(list) == 0 {
		return slices.Repeat([]int{absent}, n)
	}
	if len(list) != n {
		graph.Failf("its %s must have %d elements, not %d", name, n, len(list))
	}
	return list
}

func slice(o *op) *graph.Node {
	x, starts := o.Arg(0), o.axes(1, "starts")
	n := len(starts)
	ends := sized(o.axes(2, "ends"), n, 0, "ends")
	axes := o.axes(3, "axes")
	steps := sized(o.axes(4, "steps"), n, 1, "steps")
	for i, start := range starts {
		axis := sized(axes, n, i, "axes")[i]
		if steps[i] < 0 {
			start = max(start, -x.Dim(axis)) // where Python would give nothing
		}
		x = nn.Slice(x, axis, start, ends[i], steps[i])
	}
	return x
}

// chunks returns the sizes of n parts of total, each of this size while that lasts.
func chunks(total, size, n int) []int {
	sizes := make([]int, n)
	for i := range sizes {
		sizes[i] = min(size, total)
		total -= sizes[i]
	}
	return sizes
}

func split(o *op) *graph.Node {
	x, axis, n := o.Arg(0), o.int("axis", 0), max(len(o.outputs), 1)
	o.confirm("num_outputs", n)
	sizes := o.setting(1, "split")
	if len(sizes) == 0 {
		sizes = chunks(x.Dim(axis), (x.Dim(axis)+n-1)/n, n)
	}
	return o.Several(nn.Split(x, axis, sized(sizes, n, 0, "split")...)...)
}

func pad(o *op) *graph.Node {
	const padsInput, valueInput, axesInput = 1, 2, 3
	x, axes := o.Arg(0), o.axes(axesInput, "axes")
	if len(axes) == 0 {
		axes = nn.Axes(x, 0)
	}
	amounts := sized(o.setting(padsInput, "pads"), 2*len(axes), 0, "pads")
	o.notBoth(valueInput, "value")
	value := cmp.Or(o.Optional(valueInput), x.Scalar(o.float("value", 0)))
	border := choice(o, "mode", "constant", map[string]nn.Border{
		"constant": nil, "edge": nn.Edge, "reflect": nn.Reflect, "wrap": nn.Wrap,
	})
	for i, axis := range axes {
		before, after := amounts[i], amounts[len(axes)+i]
		if border == nil {
			x = nn.PadAxis(x, axis, before, after, value)
		} else {
			x = border.Extend(x, axis, before, after)
		}
	}
	return x
}
