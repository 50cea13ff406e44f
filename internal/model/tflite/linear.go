package tflite

// Dense layers, batched products and convolutions differ in how they gather their sums, and agree in
// all else. This file has that shared part, for floats, for floats with 8-bit weights, and for 8-bit integers.

import (
	"fmt"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A linear is a layer that multiplies its input by weights and adds a bias:
// in floats, in floats by 8-bit weights (TFLite's "hybrid" or dynamic range), or in 8-bit integers.
type linear struct {
	x, weights, bias *graph.Node
	in, weighting    *tensor // how x and weights are quantised
	// product returns the sums, with the output channel on the last axis.
	product func(x, weights *graph.Node, matMul nn.BinaryFunc) *graph.Node

	activation bounds
	infinite   bool // a float result is not saturated
	lanes      int  // the width of the vectors in which the 8-bit kernel scales its sums

	// A hybrid layer quantises x afresh in each evaluation, over the axes from first on.
	first      int
	asymmetric bool
	// finish multiplies its sums by the scales of x and of the weights, and adds the bias.
	// The next layer rounds the result to 8 bits again, so even the last bit must be the kernel's own.
	finish func(sums, x, weights, bias *graph.Node) *graph.Node
}

// The two extremes of a linear's lanes: vector code handles every channel, or none.
const allChannels, scalarOnly = 1, math.MaxInt

func (l linear) lower(o *op) *graph.Node {
	if l.bias != nil {
		l.bias = nn.Reshape(l.bias, -1)
	}
	if l.in.quantized() {
		return l.inIntegers(o)
	}
	y := l.inFloats()
	if l.infinite {
		return l.activation.clamp(y)
	}
	return l.activation.saturate(y)
}

// inFloats returns the result of a layer whose input is a float, before its activation.
func (l linear) inFloats() *graph.Node {
	if !l.weighting.quantized() {
		return nn.Plus(l.product(l.x, l.weights, nn.MatMul), l.bias)
	}
	if l.weighting.typ != spec.Int8 {
		graph.Failf("weights of type %s cannot multiply floats", l.weighting.kind)
	}
	q, scale := quantizeOnTheFly(l.x, l.first, l.asymmetric)
	sums := graph.Cast(l.product(q, l.weights, nn.ExactMatMul(-math.MinInt8)), spec.Float32)
	return l.finish(sums, scale, graph.ConstOf(l.weighting.scales, len(l.weighting.scales)), l.bias)
}

// finishDense is the usual finish of a hybrid layer.
func finishDense(sums, x, weights, bias *graph.Node) *graph.Node {
	return mulAdd(sums, graph.Mul(x, weights), bias)
}

// mulAdd returns a·b + c, rounded as a fused multiply-add is: float64 holds the product exactly. c may be nil.
func mulAdd(a, b, c *graph.Node) *graph.Node {
	if c == nil {
		return graph.Mul(a, b)
	}
	double := func(x *graph.Node) *graph.Node { return graph.Cast(x, spec.Float64) }
	return graph.Cast(graph.Add(graph.Mul(double(a), double(b)), double(c)), spec.Float32)
}

func (l linear) inIntegers(o *op) *graph.Node {
	if !l.weighting.quantized() {
		graph.Failf("tensor %q is not quantised, but the input is", l.weighting.name())
	}
	zero := l.weighting.zero()
	weights := o.Once(l.weights, fmt.Sprint("less ", zero), l.weighting.centred)
	limits := l.weighting.limits().minus(zero)
	sums := l.product(l.in.centred(l.x), weights, nn.ExactMatMul(max(-limits.lo, limits.hi)))
	in, out := l.in.scale(), float64(o.out().scale())
	ms := memo(o, "multipliers", func() (ms []multiplier) {
		for _, scale := range l.weighting.scales {
			// TFLite takes this product in float32 for a dense layer with one scale, and otherwise in float64.
			product := float64(in) * float64(scale)
			if len(l.weighting.scales) == 1 && (l.first == -1 || l.in.typ == spec.Uint8) {
				product = float64(in * scale)
			}
			ms = append(ms, newMultiplier(product/out))
		}
		return vectorized(ms, sums.Dim(-1), l.lanes)
	})
	return o.requantize(sums, l.bias, ms, l.activation)
}

// dense returns the layer that multiplies the last axis of x by the op's input i, of shape [outputs, inputs].
func (o *op) dense(x *graph.Node, i int, asymmetric bool) linear {
	if o.Arg(i).Rank() != 2 {
		graph.Failf("weights of shape %v are not a matrix", o.Arg(i).Shape)
	}
	return linear{
		x: x, weights: o.Transposed(o.Arg(i)), in: o.in(0), weighting: o.in(i), product: multiply,
		activation: unbounded, infinite: o.in(i).quantized(), lanes: allChannels, first: -1, asymmetric: asymmetric, finish: finishDense,
	}
}

func multiply(x, weights *graph.Node, matMul nn.BinaryFunc) *graph.Node { return matMul(x, weights) }

func fullyConnected(o *op) *graph.Node {
	const activation, shuffled, keepDims, asymmetric field = 0, 1, 2, 3
	if o.options.bool(shuffled) {
		graph.Failf("shuffled weights are not supported")
	}
	x := o.Arg(0)
	if !o.options.bool(keepDims) {
		x = nn.Reshape(x, -1, o.Arg(1).Dim(-1))
	}
	l := o.dense(x, 1, o.options.bool(asymmetric))
	l.bias, l.activation = o.Optional(2), o.activation(activation)
	return l.lower(o)
}

func batchMatMul(o *op) *graph.Node {
	const transposeX, transposeY, asymmetric field = 0, 1, 2
	operand := func(i int, transpose field) *graph.Node {
		if o.Arg(i).Rank() < 2 {
			graph.Failf("shape %v is not that of a matrix", o.Arg(i).Shape)
		}
		if o.options.bool(transpose) {
			return o.Transposed(o.Arg(i))
		}
		return o.Arg(i)
	}
	if o.in(0).quantized() && !o.out().quantized() {
		graph.Failf("a result of type %s is not supported", o.out().kind)
	}
	return linear{
		x: operand(0, transposeX), weights: operand(1, transposeY), in: o.in(0), weighting: o.in(1), product: multiply,
		activation: unbounded, infinite: true, lanes: allChannels, first: -1, asymmetric: o.options.bool(asymmetric), finish: finishDense,
	}.lower(o)
}
