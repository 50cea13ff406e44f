package onnx

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

func (o *op) keepsAxes() bool { return o.int("keepdims", 1) != 0 }

func reduction(r nn.Reducer) lowering {
	return func(o *op) *graph.Node {
		x, axes := o.Arg(0), o.setting(1, "axes")
		if len(axes) == 0 && !o.bool("noop_with_empty_axes") {
			axes = nn.Axes(x, 0)
		}
		y := nn.Reduce(r, x, axes, o.keepsAxes())
		if x.Len() == 0 && x.Type == nn.Bool && !o.hasUint8 {
			return nn.ToBool(y) // the least of no booleans is true, not 255
		}
		return y
	}
}

// sumOfSizes is the Reducer that takes the L1 norm.
func sumOfSizes(x *graph.Node) *graph.Node { return nn.Sum(nn.Abs(x)) }

func argBest(first nn.Reducer) lowering {
	last := func(x *graph.Node) *graph.Node {
		return graph.Sub(graph.Scalar(spec.Int64, float64(x.Dim(-1)-1)), first(nn.Reverse(x, -1)))
	}
	return func(o *op) *graph.Node {
		r := first
		if o.bool("select_last_index") {
			r = last
		}
		return nn.Reduce(r, o.Arg(0), []int{o.int("axis", 0)}, o.keepsAxes())
	}
}

func cumSum(o *op) *graph.Node {
	return nn.CumSum(o.Arg(0), o.Int(o.Arg(1), "its axis"), o.bool("exclusive"), o.bool("reverse"))
}

func topK(o *op) *graph.Node {
	axis, k := o.int("axis", -1), sized(o.setting(1, "k"), 1, 0, "k")[0]
	values, indices := nn.TopK(graph.MoveAxis(o.Arg(0), axis, -1), k, o.int("largest", 1) != 0)
	return o.Several(graph.MoveAxis(values, -1, axis), graph.MoveAxis(indices, -1, axis))
}
