package onnx

// A quantised element q stands for scale·(q - zero point). The arithmetic is done on whole float32s,
// which hold 8-bit values exactly and run on the vector kernels.

import (
	"cmp"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// perAxis returns input i, a scale or a zero point, in a form that broadcasts along an axis of x.
// One that is left out is 0.
func (o *op) perAxis(i int, x *graph.Node, axis int) *graph.Node {
	p := o.Optional(i)
	switch {
	case o.int("block_size", 0) != 0:
		graph.Failf("quantisation in blocks is not supported")
	case p == nil:
		return graph.Scalar(spec.Float32, 0)
	case p.Len() == 1:
		p = graph.Reshape(p)
	case p.Rank() == 1:
		p = nn.Along(p, x, axis)
	default: // MatMulInteger may have one for each matrix too
		p = graph.Broadcast(p, x.Shape...)
	}
	return graph.Cast(p, spec.Float32)
}

// onlyFloat fails if an attribute asks for another type than float.
func (o *op) onlyFloat(name string) {
	if o.typeOr(name, spec.Float32) != spec.Float32 {
		graph.Failf("%s %v is not supported", name, o.typeOr(name, spec.Float32))
	}
}

// centred returns input i in float32, less its zero point in another input.
func (o *op) centred(i, zero, axis int) *graph.Node {
	return graph.Sub(graph.Cast(o.Arg(i), spec.Float32), o.perAxis(zero, o.Arg(i), axis))
}

// The inputs of QuantizeLinear and DequantizeLinear.
const scaleInput, zeroInput = 1, 2

func dequantize(o *op) *graph.Node {
	o.onlyFloat("output_dtype")
	axis := o.int("axis", 1)
	return graph.Mul(o.centred(0, zeroInput, axis), o.perAxis(scaleInput, o.Arg(0), axis))
}

func quantize(o *op) *graph.Node {
	o.onlyFloat("precision")
	x, axis := graph.Cast(o.Arg(0), spec.Float32), o.int("axis", 1)
	t := o.elementType(int64(cmp.Or(o.int("output_dtype", 0), uint8Type)))
	zero := o.Optional(zeroInput)
	if zero != nil {
		t = zero.Type
	}
	if t.IsFloat() || t.Size() > 2 {
		graph.Failf("quantisation to %v is not supported", t)
	}
	steps := nn.Round(graph.Div(x, o.perAxis(scaleInput, x, axis)))
	return saturate(graph.Add(steps, o.perAxis(zeroInput, x, axis)), t)
}

// saturate converts the whole number x to the nearest value of type t. NaN becomes the lowest.
func saturate(x *graph.Node, t spec.Type) *graph.Node {
	lowest := graph.Cast(nn.Lowest(graph.Scalar(t, 0)), x.Type)
	return graph.Cast(graph.Min(graph.Max(lowest, x), nn.Shift(lowest, math.Ldexp(1, 8*t.Size())-1)), t)
}

// quantizeDynamically chooses the scale and the zero point that cover both x and 0.
func quantizeDynamically(o *op) *graph.Node {
	x, t := o.Arg(0), o.elementType(uint8Type)
	all := nn.Reshape(x, -1)
	above := nn.Relu(nn.Largest(all))
	below := nn.Relu(nn.Largest(nn.Neg(all)))
	span := graph.Add(above, below)
	scale := graph.Select(span, graph.Div(span, x.Scalar(math.MaxUint8)), x.Scalar(1))
	zero := graph.Clamp(nn.Round(graph.Div(below, scale)), 0, math.MaxUint8)
	return o.Several(saturate(graph.Add(nn.Round(graph.Div(x, scale)), zero), t), scale, saturate(zero, t))
}

// The inputs of the integer products that hold the zero points of their two operands.
const firstZeroInput, secondZeroInput = 2, 3

func matMulInteger(o *op) *graph.Node {
	a, b := o.centred(0, firstZeroInput, -2), o.centred(1, secondZeroInput, -1)
	return graph.Cast(nn.ExactMatMul(math.MaxUint8)(a, b), spec.Int32)
}

func convInteger(o *op) *graph.Node {
	x, filters := o.centred(0, firstZeroInput, 1), o.centred(1, secondZeroInput, 0)
	return channelsFirst(graph.Cast(o.convolve(x, filters, nn.ExactMatMul(math.MaxUint8)), spec.Int32))
}
