package tflite

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

func reduction(r nn.Reducer) lowering {
	return func(o *op) *graph.Node { return o.reduce(r, o.Arg(0)) }
}

// reduce applies r to x over the axes that the op's second input lists.
func (o *op) reduce(r nn.Reducer, x *graph.Node) *graph.Node {
	const keepDims field = 0
	axes := o.ints(1, "the axes")
	if x.Rank() == 0 {
		axes = nil
	}
	return nn.Reduce(r, x, axes, o.options.bool(keepDims))
}

// extreme is the operator that takes a maximum or a minimum, which no element is worse than.
//
// TFLite keeps its running result only while that beats the next element, and no comparison with
// NaN holds. So a NaN ends the effect of all before it, and is itself the result only if it is last.
func extreme(best nn.Reducer, worst float64) operator {
	afterLastNaN := func(x *graph.Node) *graph.Node {
		if !x.Type.IsFloat() || x.Dim(-1) == 0 {
			return best(x)
		}
		// Backwards, the last element is first, and best keeps a NaN only there.
		x = nn.Reverse(x, -1)
		position := nn.Iota(x.Type, x.Dim(-1))
		firstNaN := nn.Reducer(nn.Smallest).Keep(graph.Select(graph.Equal(x, x), x.Scalar(math.Inf(1)), position))
		return best(graph.Select(graph.Less(firstNaN, position), x.Scalar(worst), x))
	}
	return operator{plain: reduction(afterLastNaN), quantized: reduction(best), int16: true}
}

func mean(x *graph.Node) *graph.Node {
	if x.Type.IsFloat() {
		return nn.Mean(x)
	}
	return graph.Cast(nn.Mean(graph.Cast(x, spec.Int64)), x.Type)
}

// argBest finds the first best element. ascending maps the best to the largest.
//
// TFLite scans four or more floats on the last axis with vector instructions. They let no NaN win,
// but may lose other elements to one, in ways that differ by CPU. We only pass over the NaN.
func argBest(r nn.Reducer, ascending nn.Func) lowering {
	return func(o *op) *graph.Node {
		x, best := o.Arg(0), r
		axis := graph.Axis(o.int(1, "the axis"), x.Rank())
		if o.in(0).kind == "float32" && x.Dim(axis) >= 4 && graph.Product(x.Shape[axis+1:]) == 1 {
			x, best = graph.Max(nn.Lowest(x), ascending(x)), nn.ArgMax
		}
		return graph.Cast(nn.Reduce(best, x, []int{axis}, false), o.out().carrier())
	}
}

func cumSum(o *op) *graph.Node {
	const exclusive, reverse field = 0, 1
	return nn.CumSum(o.Arg(0), o.int(1, "the axis"), o.options.bool(exclusive), o.options.bool(reverse))
}

const l2Activation field = 0

func l2Normalization(o *op) *graph.Node {
	const leastLength = 1e-6
	o.refuseActivation(l2Activation)
	x := o.Arg(0)
	return graph.Div(x, graph.Max(nn.Reducer(nn.Norm).Keep(x), x.Scalar(leastLength)))
}

func topK(o *op) *graph.Node {
	o.out() // fails if there is none
	values, indices := nn.TopK(o.Arg(0), o.int(1, "k"), true)
	return o.Several(values, graph.Cast(indices, o.outputs[len(o.outputs)-1].carrier()))
}
