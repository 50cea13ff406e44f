package onnx

import (
	"cmp"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// The operators' own seeds are ignored: the evaluator's seed decides the stream.

func normal(o *op, shape []int) *graph.Node {
	return nn.Shift(nn.Scale(nn.Normal(shape...), o.float("scale", 1)), o.float("mean", 0))
}

func uniform(o *op, shape []int) *graph.Node {
	low := o.float("low", 0)
	return nn.Shift(nn.Scale(graph.Random(shape...), o.float("high", 1)-low), low)
}

// random takes its shape and its type from its input, if it has one.
func random(draw func(o *op, shape []int) *graph.Node) lowering {
	return func(o *op) *graph.Node {
		like := cmp.Or(o.Optional(0), nn.Fill(spec.Float32, 0, o.ints("shape")...))
		return graph.Cast(draw(o, like.Shape), o.typeOr("dtype", like.Type))
	}
}

func bernoulli(o *op) *graph.Node {
	p := o.Arg(0)
	return graph.Cast(graph.Less(graph.Cast(graph.Random(p.Shape...), p.Type), p), o.typeOr("dtype", p.Type))
}

func multinomial(o *op) *graph.Node {
	return graph.Cast(nn.Categorical(o.Arg(0), o.int("sample_size", 1)), o.typeOr("dtype", spec.Int32))
}
