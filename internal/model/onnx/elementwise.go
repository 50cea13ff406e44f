package onnx

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

func unary(f nn.Func) lowering { return func(o *op) *graph.Node { return f(o.arg(0)) } }

func binary(f nn.BinaryFunc) lowering {
	return func(o *op) *graph.Node { return f(o.arg(0), o.arg(1)) }
}

func variadic(f nn.BinaryFunc) lowering {
	return func(o *op) *graph.Node { return nn.Fold(f, o.arg(0), o.from(1)...) }
}

// keepingNaN makes a minimum or a maximum NaN where either side is.
func keepingNaN(f nn.BinaryFunc) nn.BinaryFunc {
	return func(a, b *graph.Node) *graph.Node {
		if !b.Type.IsFloat() {
			return f(a, b)
		}
		return graph.Select(graph.Equal(b, b), f(a, b), b)
	}
}

func mod(o *op) *graph.Node {
	if o.bool("fmod") {
		return nn.Rem(o.arg(0), o.arg(1))
	}
	return nn.FloorMod(o.arg(0), o.arg(1))
}

func atanh(x *graph.Node) *graph.Node {
	return nn.Scale(nn.Log(graph.Div(nn.Shift(x, 1), graph.Sub(x.Scalar(1), x))), 0.5)
}

func clip(o *op) *graph.Node {
	x := o.arg(0)
	limit := func(f nn.BinaryFunc, i int, name string) {
		if o.optional(i) != nil {
			x = f(x, o.arg(i))
		} else if o.attribute(name) != nil {
			x = f(x, x.Scalar(o.float(name, 0)))
		}
	}
	limit(graph.Max, 1, "min")
	limit(graph.Min, 2, "max")
	return x
}

func isInf(o *op) *graph.Node {
	x := o.arg(0)
	found := nn.Fill(nn.Bool, 0, x.Shape...)
	if o.int("detect_negative", 1) != 0 {
		found = nn.Equal(x, x.Scalar(math.Inf(-1)))
	}
	if o.int("detect_positive", 1) != 0 {
		found = nn.Or(found, nn.Equal(x, x.Scalar(math.Inf(1))))
	}
	return found
}

func cast(o *op) *graph.Node {
	to := int64(o.int("to", 0))
	if to == boolType {
		return nn.ToBool(o.arg(0))
	}
	return nn.Cast(o.arg(0), o.elementType(to))
}

func castLike(o *op) *graph.Node {
	if o.arg(1).Type != nn.Bool {
		return nn.Cast(o.arg(0), o.arg(1).Type)
	}
	if o.hasUint8 {
		graph.Failf("in a model that has uint8 tensors, a cast to uint8 or bool must name its type")
	}
	return nn.ToBool(o.arg(0))
}

// An activation is an operator that a recurrent layer may also name, with the defaults of its parameters.
type activation struct {
	parameters  int
	alpha, beta float64
	apply       func(x *graph.Node, alpha, beta float64) *graph.Node
}

func fixed(f nn.Func) activation {
	return activation{apply: func(x *graph.Node, _, _ float64) *graph.Node { return f(x) }}
}

func withAlpha(alpha float64, f func(x *graph.Node, alpha float64) *graph.Node) activation {
	return activation{1, alpha, 0, func(x *graph.Node, alpha, _ float64) *graph.Node { return f(x, alpha) }}
}

var activations = map[string]activation{
	"Relu":        fixed(nn.Relu),
	"Sigmoid":     fixed(nn.Sigmoid),
	"Softplus":    fixed(nn.Softplus),
	"Softsign":    fixed(func(x *graph.Node) *graph.Node { return graph.Div(x, nn.Shift(nn.Abs(x), 1)) }),
	"Tanh":        fixed(nn.Tanh),
	"HardSigmoid": {2, 0.2, 0.5, nn.HardSigmoid},
	"Elu":         withAlpha(1, nn.Elu),
	"Celu": withAlpha(1, func(x *graph.Node, alpha float64) *graph.Node {
		return nn.Scale(nn.Elu(nn.Scale(x, 1/alpha), 1), alpha)
	}),
	"LeakyRelu": withAlpha(0.01, func(x *graph.Node, alpha float64) *graph.Node { return nn.LeakyRelu(x, x.Scalar(alpha)) }),
	"Swish":     withAlpha(1, func(x *graph.Node, alpha float64) *graph.Node { return graph.Mul(x, nn.Sigmoid(nn.Scale(x, alpha))) }),
	"ThresholdedRelu": withAlpha(1, func(x *graph.Node, alpha float64) *graph.Node {
		return graph.Select(graph.Less(x.Scalar(alpha), x), x, x.Scalar(0))
	}),
}

func gelu(o *op) *graph.Node {
	return nn.Gelu(o.arg(0), choice(o, "approximate", "none", map[string]bool{"none": false, "tanh": true}))
}

func mish(x *graph.Node) *graph.Node { return graph.Mul(x, nn.Tanh(nn.Softplus(x))) }

func selu(o *op) *graph.Node {
	return nn.Scale(nn.Elu(o.arg(0), o.float("alpha", 1.6732632423543772)), o.float("gamma", 1.0507009873554805))
}

func shrink(o *op) *graph.Node {
	x := o.arg(0)
	shrunk := graph.Sub(x, nn.Scale(nn.Sign(x), o.float("bias", 0)))
	return graph.Select(graph.Less(x.Scalar(o.float("lambd", 0.5)), nn.Abs(x)), shrunk, x.Scalar(0))
}

func hardmax(x *graph.Node) *graph.Node {
	return nn.OneHot(nn.ArgMax(x), x.Dim(-1), -1, x.Scalar(1), x.Scalar(0))
}

// onAxis applies a kind of softmax. Before opset 13, that spans all the axes from its own on.
func onAxis(f nn.Func) lowering {
	return func(o *op) *graph.Node {
		x := o.arg(0)
		if o.opset < 13 {
			return graph.Reshape(f(flatten(x, o.int("axis", 1))), x.Shape...)
		}
		return nn.OnAxis(f, x, o.int("axis", -1))
	}
}
