package onnx

import (
	"math"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

func unary(f nn.Func) lowering { return func(o *op) *graph.Node { return f(o.Arg(0)) } }

func binary(f nn.BinaryFunc) lowering {
	return func(o *op) *graph.Node { return f(o.Arg(0), o.Arg(1)) }
}

func variadic(f nn.BinaryFunc) lowering {
	return func(o *op) *graph.Node { return nn.Fold(f, o.Arg(0), o.From(1)...) }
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
		return nn.Rem(o.Arg(0), o.Arg(1))
	}
	return nn.FloorMod(o.Arg(0), o.Arg(1))
}

func mean(o *op) *graph.Node {
	sum := variadic(graph.Add)(o)
	return graph.Div(sum, sum.Scalar(float64(len(o.Args))))
}

// sign keeps a NaN.
func sign(x *graph.Node) *graph.Node { return nn.Where(nn.IsNaN(x), x, nn.Sign(x)) }

// clip has bounds that are inputs, or attributes before opset 11. One that is left out is the largest finite number.
func clip(o *op) *graph.Node {
	x := o.Arg(0)
	largest := math.MaxFloat64
	if x.Type == spec.Float32 {
		largest = math.MaxFloat32
	}
	limit := func(f nn.BinaryFunc, i int, name string, absent float64) {
		o.notBoth(i, name)
		switch {
		case o.Optional(i) != nil:
			x = f(x, o.Arg(i))
		case x.Type.IsFloat() || o.attribute(name) != nil:
			x = f(x, x.Scalar(single(o, name, o.floats(name), absent)))
		}
	}
	limit(graph.Max, 1, "min", -largest)
	limit(graph.Min, 2, "max", largest)
	return x
}

func isInf(o *op) *graph.Node {
	x := o.Arg(0)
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
		return nn.ToBool(o.Arg(0))
	}
	return nn.Cast(o.Arg(0), o.elementType(to))
}

func castLike(o *op) *graph.Node {
	if o.Arg(1).Type != nn.Bool {
		return nn.Cast(o.Arg(0), o.Arg(1).Type)
	}
	if o.hasUint8 {
		graph.Failf("in a model that has uint8 tensors, a CastLike to uint8 or bool is not supported: use Cast")
	}
	return nn.ToBool(o.Arg(0))
}

// An activation is an operator that a recurrent layer may also name.
type activation struct {
	defaults []float32 // of its parameters, which are called alpha and beta
	apply    func(x *graph.Node, parameters []float64) *graph.Node
}

var parameterNames = []string{"alpha", "beta"}

// operator returns the activation's row of the table.
func (a activation) operator() operator {
	lower := func(o *op) *graph.Node {
		var parameters []float64
		for i, absent := range a.defaults {
			parameters = append(parameters, o.float(parameterNames[i], absent))
		}
		return a.apply(o.Arg(0), parameters)
	}
	return operator{lower, 1, strings.Join(parameterNames[:len(a.defaults)], " ")}
}

func fixed(f nn.Func) activation {
	return activation{nil, func(x *graph.Node, _ []float64) *graph.Node { return f(x) }}
}

func withAlpha(absent float32, f func(x *graph.Node, alpha float64) *graph.Node) activation {
	return activation{[]float32{absent}, func(x *graph.Node, p []float64) *graph.Node { return f(x, p[0]) }}
}

var activations = map[string]activation{
	"Celu":            withAlpha(1, celu),
	"Elu":             withAlpha(1, nn.Elu),
	"HardSigmoid":     {[]float32{0.2, 0.5}, func(x *graph.Node, p []float64) *graph.Node { return nn.HardSigmoid(x, p[0], p[1]) }},
	"LeakyRelu":       withAlpha(0.01, leakyRelu),
	"Relu":            fixed(nn.Relu),
	"Sigmoid":         fixed(nn.Sigmoid),
	"Softplus":        fixed(nn.Softplus),
	"Softsign":        fixed(softsign),
	"Swish":           withAlpha(1, swish),
	"Tanh":            fixed(nn.Tanh),
	"ThresholdedRelu": withAlpha(1, thresholdedRelu),
}

func celu(x *graph.Node, alpha float64) *graph.Node {
	curve := nn.Scale(nn.Expm1(graph.Div(x, x.Scalar(alpha))), alpha)
	return graph.Select(graph.Less(x, x.Scalar(0)), curve, x)
}

func leakyRelu(x *graph.Node, alpha float64) *graph.Node { return nn.LeakyRelu(x, x.Scalar(alpha)) }

func softsign(x *graph.Node) *graph.Node { return graph.Div(x, nn.Shift(nn.Abs(x), 1)) }

func swish(x *graph.Node, alpha float64) *graph.Node {
	return graph.Mul(x, nn.Sigmoid(nn.Scale(x, alpha)))
}

func thresholdedRelu(x *graph.Node, alpha float64) *graph.Node {
	return graph.Select(graph.Less(x.Scalar(alpha), x), x, x.Scalar(0))
}

func gelu(o *op) *graph.Node {
	return nn.Gelu(o.Arg(0), choice(o, "approximate", "none", map[string]bool{"none": false, "tanh": true}))
}

func mish(x *graph.Node) *graph.Node { return graph.Mul(x, nn.Tanh(nn.Softplus(x))) }

func selu(o *op) *graph.Node {
	const alpha, gamma = 1.6732632423543772, 1.0507009873554805 // the specification's defaults
	return nn.Scale(nn.Elu(o.Arg(0), o.float("alpha", alpha)), o.float("gamma", gamma))
}

// shrink gives 0 near zero, and moves other numbers towards it. Its parameters may be fractions even for integers.
func shrink(o *op) *graph.Node {
	x := o.Arg(0)
	if !x.Type.IsFloat() {
		x = graph.Cast(x, spec.Float64)
	}
	limit, bias := o.float("lambd", 0.5), o.float("bias", 0)
	y := graph.Select(graph.Less(x.Scalar(limit), x), nn.Shift(x, -bias), x.Scalar(0))
	y = graph.Select(graph.Less(x, x.Scalar(-limit)), nn.Shift(x, bias), y)
	return graph.Cast(y, o.Arg(0).Type)
}

func hardmax(x *graph.Node) *graph.Node {
	return nn.OneHot(nn.ArgMax(x), x.Dim(-1), -1, x.Scalar(1), x.Scalar(0))
}

// onAxis applies a kind of softmax. Before opset 13, that spans all the axes from its own on.
func onAxis(f nn.Func) lowering {
	return func(o *op) *graph.Node {
		x := o.Arg(0)
		if o.opset < 13 {
			return graph.Reshape(f(flatten(x, o.int("axis", 1))), x.Shape...)
		}
		return nn.OnAxis(f, x, o.int("axis", -1))
	}
}
