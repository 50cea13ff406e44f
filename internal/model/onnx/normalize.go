package onnx

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

func (o *op) epsilon() float64 { return o.float("epsilon", 1e-5) }

func batchNormalization(o *op) *graph.Node {
	if o.bool("training_mode") {
		graph.Failf("the model was exported in training mode: call eval() on it first")
	}
	x := o.arg(0)
	parameter := func(i int) *graph.Node { return graph.Cast(nn.Along(o.arg(i), x, min(1, x.Rank()-1)), x.Type) }
	scale, bias, mean, variance := parameter(1), parameter(2), parameter(3), parameter(4)
	scale = graph.Mul(scale, nn.Rsqrt(nn.Shift(variance, o.epsilon())))
	return graph.Add(graph.Mul(x, scale), graph.Sub(bias, graph.Mul(mean, scale)))
}

func dropout(o *op) *graph.Node {
	training := o.optional(2) != nil && o.Float(o.arg(2), "its training mode") != 0
	if training && (o.optional(1) == nil || o.Float(o.arg(1), "its ratio") != 0) {
		graph.Failf("the model was exported in training mode: call eval() on it first")
	}
	return o.several(o.arg(0), nn.Fill(nn.Bool, 1, o.arg(0).Shape...))
}

// normalizeGroups takes a scale and a bias for each channel or, as opset 18 has it, for each group.
func (o *op) normalizeGroups(groups int) *graph.Node {
	x, scale, bias := o.arg(0), o.arg(1), o.arg(2)
	y, _, _ := nn.Standardize(nn.Reshape(x, x.Dim(0), groups, -1), -1, o.epsilon())
	y = nn.Reshape(y, x.Dim(0), scale.Len(), -1)
	return graph.Reshape(graph.Add(graph.Mul(y, nn.Along(scale, y, 1)), nn.Along(bias, y, 1)), x.Shape...)
}

func layerNormalization(o *op) *graph.Node {
	y, mean, scale := nn.Standardize(o.arg(0), o.int("axis", -1), o.epsilon())
	return o.several(nn.Plus(graph.Mul(y, o.arg(1)), o.optional(2)), mean, scale)
}

func rmsNormalization(o *op) *graph.Node {
	x := o.arg(0)
	return graph.Mul(graph.Cast(graph.Mul(x, nn.InverseRMS(x, o.int("axis", -1), o.epsilon())), o.arg(1).Type), o.arg(1))
}

func lpNormalization(o *op) *graph.Node {
	x, norm := o.arg(0), nn.Norm
	if o.int("p", 2) == 1 {
		norm = nn.Sum
	}
	length := nn.Reduce(norm, nn.Abs(x), []int{o.int("axis", -1)}, true)
	return graph.Select(length, graph.Div(x, length), x.Scalar(0))
}
