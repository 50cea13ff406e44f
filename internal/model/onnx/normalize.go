package onnx

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

func (o *op) epsilon() float64 { return o.float("epsilon", 1e-5) }

// stashed returns the op's first input, in the type in which to take its statistics.
func (o *op) stashed() *graph.Node { return o.inPrecision("stash_type", o.Arg(0)) }

func batchNormalization(o *op) *graph.Node {
	if o.bool("training_mode") {
		graph.Failf("the model was exported in training mode: call eval() on it first")
	}
	if o.int("spatial", 1) == 0 {
		graph.Failf("spatial 0 is not supported")
	}
	x := o.Arg(0)
	parameter := func(i int) *graph.Node { return graph.Cast(nn.Along(o.Arg(i), x, min(1, x.Rank()-1)), x.Type) }
	scale, bias, mean, variance := parameter(1), parameter(2), parameter(3), parameter(4)
	scale = graph.Mul(scale, nn.Rsqrt(nn.Shift(variance, o.epsilon())))
	return graph.Add(graph.Mul(x, scale), graph.Sub(bias, graph.Mul(mean, scale)))
}

func dropout(o *op) *graph.Node {
	const ratioInput, trainingInput = 1, 2
	training := o.Optional(trainingInput) != nil && o.Float(o.Arg(trainingInput), "its training mode") != 0
	if training && (o.Optional(ratioInput) == nil || o.Float(o.Arg(ratioInput), "its ratio") != 0) {
		graph.Failf("the model was exported in training mode: call eval() on it first")
	}
	return o.Several(o.Arg(0), nn.Fill(nn.Bool, 1, o.Arg(0).Shape...))
}

// normalizeGroups takes a scale and a bias for each channel or, as opset 18 has it, for each group.
func (o *op) normalizeGroups(groups int) *graph.Node {
	x, scale, bias := o.Arg(0), o.Arg(1), o.Arg(2)
	y, _, _ := nn.Standardize(nn.Reshape(o.stashed(), x.Dim(0), groups, -1), -1, o.epsilon())
	y = nn.Reshape(graph.Cast(y, x.Type), x.Dim(0), scale.Len(), -1)
	return graph.Reshape(graph.Add(graph.Mul(y, nn.Along(scale, y, 1)), nn.Along(bias, y, 1)), x.Shape...)
}

func layerNormalization(o *op) *graph.Node {
	y, mean, scale := nn.Standardize(o.stashed(), o.int("axis", -1), o.epsilon())
	y = graph.Mul(graph.Cast(y, o.Arg(0).Type), o.Arg(1))
	t := o.typeOr("stash_type", spec.Float32)
	return o.Several(nn.Plus(y, o.Optional(2)), graph.Cast(mean, t), graph.Cast(scale, t))
}

func rmsNormalization(o *op) *graph.Node {
	x, scale := o.stashed(), o.Arg(1)
	y := graph.Mul(x, nn.InverseRMS(x, o.int("axis", -1), o.epsilon()))
	return graph.Mul(graph.Cast(y, scale.Type), scale)
}

func lpNormalization(o *op) *graph.Node {
	x, p := o.Arg(0), o.int("p", 2)
	norm, ok := map[int]nn.Reducer{1: sumOfSizes, 2: nn.Norm}[p]
	if !ok {
		graph.Failf("p = %d is not supported", p)
	}
	length := nn.Reduce(norm, x, []int{o.int("axis", -1)}, true)
	return graph.Select(length, graph.Div(x, length), x.Scalar(0))
}
