package nn

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// Relu returns x where it is not negative, and 0 elsewhere.
func Relu(x *graph.Node) *graph.Node { return graph.Max(x, x.Scalar(0)) }

// LeakyRelu returns x where it is not negative, and slope·x elsewhere.
func LeakyRelu(x, slope *graph.Node) *graph.Node {
	return graph.Select(graph.Less(x, x.Scalar(0)), graph.Mul(x, slope), x)
}

// Elu returns x where it is not negative, and alpha·(e^x - 1) elsewhere.
func Elu(x *graph.Node, alpha float64) *graph.Node {
	return graph.Select(graph.Less(x, x.Scalar(0)), Scale(Expm1(x), alpha), x)
}

// Sigmoid returns 1/(1 + e^-x).
func Sigmoid(x *graph.Node) *graph.Node { return Reciprocal(Shift(Exp(Neg(x)), 1)) }

// HardSigmoid returns slope·x + offset, limited to [0, 1].
func HardSigmoid(x *graph.Node, slope, offset float64) *graph.Node {
	return graph.Clamp(Shift(Scale(x, slope), offset), 0, 1)
}

// HardSwish returns x·HardSigmoid(x, 1/6, 1/2).
func HardSwish(x *graph.Node) *graph.Node { return graph.Mul(x, HardSigmoid(x, 1.0/6, 0.5)) }

// Softplus returns log(1 + e^x), in a form that cannot overflow and keeps tiny results.
func Softplus(x *graph.Node) *graph.Node {
	return graph.Add(Relu(x), Log1p(Exp(Neg(Abs(x)))))
}

// The constants of GELU's approximation, tanh(GeluScale·(x + GeluCubic·x³)).
const (
	GeluScale = math.Sqrt2 / math.SqrtPi
	GeluCubic = 0.044715
)

// Gelu returns x times the probability that a standard normal is below x.
func Gelu(x *graph.Node, approximate bool) *graph.Node {
	s := Erf(Scale(x, 1/math.Sqrt2))
	if approximate {
		s = Tanh(Scale(graph.Add(x, Scale(graph.Mul(Square(x), x), GeluCubic)), GeluScale))
	}
	return graph.Mul(Scale(x, 0.5), Shift(s, 1))
}

// OnAxis applies f, which works along the last axis and keeps the rank, along another axis.
func OnAxis(f Func, x *graph.Node, axis int) *graph.Node {
	return graph.MoveAxis(f(graph.MoveAxis(x, axis, -1)), -1, axis)
}

// Keep is r, with the last axis left in the shape.
func (r Reducer) Keep(x *graph.Node) *graph.Node { return Unsqueeze(r(x), -1) }

// BelowLargest returns x less its maximum along the last axis.
func BelowLargest(x *graph.Node) *graph.Node { return graph.Sub(x, Reducer(Largest).Keep(x)) }

// Softmax turns logits into probabilities along the last axis.
func Softmax(x *graph.Node) *graph.Node {
	e := Exp(BelowLargest(x))
	return graph.Div(e, Reducer(Sum).Keep(e))
}

// LogSoftmax returns the logarithm of Softmax(x).
func LogSoftmax(x *graph.Node) *graph.Node {
	x = BelowLargest(x)
	return graph.Sub(x, Log(Reducer(Sum).Keep(Exp(x))))
}

// LogSumExp is the Reducer that takes log(sum(e^x)), in a form that cannot overflow.
func LogSumExp(x *graph.Node) *graph.Node {
	largest := Largest(x)
	shift := graph.Select(isFinite(largest), largest, x.Scalar(0))
	return graph.Add(Log(Sum(Exp(graph.Sub(x, Unsqueeze(shift, -1))))), shift)
}

// Standardize gives x a mean of 0 and a variance of 1 over the axes from first on.
// It also returns the mean and the reciprocal of the deviation.
func Standardize(x *graph.Node, first int, epsilon float64) (y, mean, scale *graph.Node) {
	axes := Axes(x, graph.Axis(first, x.Rank()))
	mean = Reduce(Mean, x, axes, true)
	centred := graph.Sub(x, mean)
	scale = InverseRMS(centred, first, epsilon)
	return graph.Mul(centred, scale), mean, scale
}

// InverseRMS returns 1/√(mean(x²) + epsilon) over the axes from first on.
func InverseRMS(x *graph.Node, first int, epsilon float64) *graph.Node {
	return Rsqrt(Shift(Reduce(Mean, Square(x), Axes(x, graph.Axis(first, x.Rank())), true), epsilon))
}

// Norm is the Reducer that takes the Euclidean length.
func Norm(x *graph.Node) *graph.Node { return Sqrt(Sum(Square(x))) }
