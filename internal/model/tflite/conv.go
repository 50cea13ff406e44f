package tflite

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// windows returns the windows over the height and the width of x, given their sizes and dilations.
// The padding and the strides are the first three options of every such operator.
func (o *op) windows(x *graph.Node, height, width, dilationH, dilationW int) []nn.Window {
	const valid, strideW, strideH field = 0, 1, 2
	if x.Rank() != 4 {
		graph.Failf("shape %v is not [batch, height, width, channels]", x.Shape)
	}
	windows := []nn.Window{
		{Size: height, Stride: o.options.int(strideH), Dilation: dilationH},
		{Size: width, Stride: o.options.int(strideW), Dilation: dilationW},
	}
	for i, w := range windows {
		if !o.options.bool(valid) {
			windows[i] = w.Same(x.Shape[1+i])
		}
	}
	return windows
}

// convolution returns the layer for filters of shape [outputs, height, width, channels].
func (o *op) convolution(x, filters *graph.Node, windows []nn.Window, activation field) linear {
	return linear{
		x: x, weights: filters, bias: o.Optional(2), in: o.in(0), weighting: o.in(1),
		product: func(x, filters *graph.Node, matMul nn.BinaryFunc) *graph.Node {
			return o.Conv(x, filters, windows, matMul)
		},
		activation: o.activation(activation), lanes: allChannels, first: 1, asymmetric: true, finish: finishDense,
	}
}

func conv(o *op) *graph.Node {
	const activation, dilationW, dilationH field = 3, 4, 5
	x, filters := o.Arg(0), o.Arg(1)
	windows := o.windows(x, filters.Dim(1), filters.Dim(2), o.options.intOr(dilationH, 1), o.options.intOr(dilationW, 1))
	l := o.convolution(x, filters, windows, activation)
	switch {
	case filters.Dim(-1) != x.Dim(-1): // groups have only a scalar kernel
		l.lanes = scalarOnly
		l.finish = func(sums, x, weights, bias *graph.Node) *graph.Node {
			return nn.Plus(graph.Mul(graph.Mul(sums, weights), x), bias)
		}
	case len(slices.Compact(slices.Clone(o.in(1).scales))) == 1: // an older kernel, for weights of one scale
		l.asymmetric = false
		l.finish = func(sums, x, weights, bias *graph.Node) *graph.Node {
			return nn.Plus(finishDense(sums, x, weights, nil), bias)
		}
	}
	return l.lower(o)
}

// int8Lanes is the width of the depthwise and transposed convolutions, which have vector code only for int8.
func (o *op) int8Lanes() int {
	if o.out().typ == spec.Int8 {
		return floatLanes
	}
	return scalarOnly
}

func depthwiseConv(o *op) *graph.Node {
	const activation, dilationW, dilationH field = 4, 5, 6
	x, filters := o.Arg(0), graph.Transpose(o.Arg(1), 3, 1, 2, 0)
	windows := o.windows(x, filters.Dim(1), filters.Dim(2), o.options.intOr(dilationH, 1), o.options.intOr(dilationW, 1))
	l := o.convolution(x, filters, windows, activation)
	l.finish = func(sums, x, weights, bias *graph.Node) *graph.Node { return mulAdd(graph.Mul(sums, weights), x, bias) }
	l.lanes = o.int8Lanes()
	return l.lower(o)
}

func transposeConv(o *op) *graph.Node {
	const activation field = 3
	x, filters := o.Arg(2), o.Arg(1)
	if o.out().typ == spec.Uint8 {
		graph.Failf("the operator is not supported on uint8")
	}
	result := nn.Fill(x.Type, 0, o.ints(0, "the shape")...)
	windows := o.windows(result, filters.Dim(1), filters.Dim(2), 1, 1)
	for i, w := range windows {
		windows[i].After = w.Reach() + (x.Dim(1+i)-1)*w.Stride - w.Before - result.Shape[1+i]
	}
	l := o.convolution(x, filters, nil, activation)
	l.in, l.bias = o.in(2), o.Optional(3)
	l.product = func(x, filters *graph.Node, matMul nn.BinaryFunc) *graph.Node {
		x, filters, windows := nn.Transposing(x, filters, windows)
		return o.Conv(x, filters, windows, matMul)
	}
	l.lanes = o.int8Lanes()
	return l.lower(o)
}

const poolActivation field = 5

func (o *op) poolWindows() []nn.Window {
	const width, height field = 3, 4
	return o.windows(o.Arg(0), o.options.int(height), o.options.int(width), 1, 1)
}

func maxPool(o *op) *graph.Node {
	x, activation := o.Arg(0), o.activation(poolActivation)
	if o.out().quantized() {
		activation = o.out().quantizeBounds(activation)
	}
	return activation.saturate(nn.Pool(nn.Largest, x, o.poolWindows(), nn.Lowest(x)))
}

func (o *op) average() *graph.Node { return nn.AveragePool(o.Arg(0), o.poolWindows()) }

func averagePool(o *op) *graph.Node { return o.activation(poolActivation).saturate(o.average()) }

func quantizedAveragePool(o *op) *graph.Node {
	return o.out().quantizeBounds(o.activation(poolActivation)).clamp(roundAway(o.average()))
}
