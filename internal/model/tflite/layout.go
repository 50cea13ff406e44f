package tflite

// Operators that only move elements.

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

const packAxis, squeezeAxes field = 1, 0

func reshape(o *op) *graph.Node {
	if o.Optional(1) != nil && o.Arg(1).Rank() == 1 {
		return nn.Reshape(o.Arg(0), o.ints(1, "the shape")...)
	}
	// Old converters put the shape in the options, and wrote that of a scalar as [0].
	const newShape field = 0
	shape := o.optionInts(newShape)
	if slices.Equal(shape, []int{0}) {
		shape = nil
	}
	return nn.Reshape(o.Arg(0), shape...)
}

func broadcastArgs(o *op) *graph.Node {
	return nn.Ints(o.out().carrier(), graph.BroadcastShape(o.ints(0, "a shape"), o.ints(1, "a shape"))...)
}

func concatenation(o *op) *graph.Node {
	const axis, activation field = 0, 1
	for i := range o.all() {
		in := o.in(i)
		if !slices.Equal(in.scales, o.out().scales) || in.zero() != o.out().zero() {
			graph.Failf("tensor %q is not quantised as the result is", in.name())
		}
	}
	o.refuseActivation(activation)
	return nn.Join(o.options.int(axis), o.all()...)
}

func split(o *op) *graph.Node {
	return o.Several(nn.SplitEvenly(o.Arg(1), o.int(0, "the axis"), len(o.outputs))...)
}

func splitV(o *op) *graph.Node {
	x, sizes, axis := o.Arg(0), o.ints(1, "the sizes"), o.int(2, "the axis")
	if len(sizes) != len(o.outputs) {
		graph.Failf("there are %d sizes for %d outputs", len(sizes), len(o.outputs))
	}
	i := slices.Index(sizes, -1)
	if i >= 0 {
		rest := x.Dim(axis) - 1
		for _, size := range sizes {
			rest -= size
		}
		sizes[i] = rest
	}
	return o.Several(nn.Split(x, axis, sizes...)...)
}

func unpack(o *op) *graph.Node {
	axis := o.options.int(packAxis)
	parts := nn.SplitEvenly(o.Arg(0), axis, len(o.outputs))
	for i, p := range parts {
		parts[i] = nn.Squeeze(p, axis)
	}
	return o.Several(parts...)
}

// perAxis returns the constant input i, which must have count elements for each of n axes.
func (o *op) perAxis(i, count, n int, what string) []int {
	ints := o.ints(i, what)
	if len(ints) != count*n {
		graph.Failf("%s must have %d elements, not %d", what, count*n, len(ints))
	}
	return ints
}

func slice(o *op) *graph.Node {
	x := o.Arg(0)
	begin, sizes := o.perAxis(1, 1, x.Rank(), "the start"), o.perAxis(2, 1, x.Rank(), "the size")
	for axis, size := range sizes {
		if size == -1 {
			size = x.Shape[axis] - begin[axis]
		}
		x = nn.Span(x, axis, begin[axis], size)
	}
	return x
}

// stridedSlice is Python's indexing. Each entry has a start, an end and a step, and a bit in each mask.
func stridedSlice(o *op) *graph.Node {
	const beginMask, endMask, ellipsisMask, newAxisMask, shrinkMask, endIsOffset field = 0, 1, 2, 3, 4, 5
	x, begin := o.Arg(0), o.ints(1, "the start")
	end, steps := o.perAxis(2, 1, len(begin), "the end"), o.perAxis(3, 1, len(begin), "the step")
	graph.CheckShape(make([]int, len(begin)))
	axis := 0
	for i, step := range steps {
		has := func(mask field) bool { return o.options.int(mask)>>i&1 != 0 }
		start, stop := begin[i], end[i]
		if o.options.bool(endIsOffset) {
			stop += start
		}
		far := math.MaxInt32
		if step < 0 {
			far = -far
		}
		if has(beginMask) {
			start = -far
		}
		if has(endMask) {
			stop = far
		}
		switch {
		case has(ellipsisMask):
			// It skips all the axes but those that the later entries take. A new axis takes none.
			later := ^o.options.int(newAxisMask) & (1<<len(steps) - 1) >> (i + 1)
			axis = x.Rank() - bits.OnesCount(uint(later))
		case has(newAxisMask):
			x = nn.Unsqueeze(x, axis)
			axis++
		case has(shrinkMask):
			x = nn.Index(nn.Slice(x, axis, start, math.MaxInt32, 1), axis, 0)
		default:
			x = nn.Slice(x, axis, start, stop, step)
			axis++
		}
	}
	return x
}

func reverse(o *op) *graph.Node {
	x := o.Arg(0)
	axes := o.ints(1, "the axes")
	graph.CheckShape(make([]int, len(axes)))
	for _, axis := range axes {
		x = nn.Reverse(x, axis)
	}
	return x
}

func reverseSequence(o *op) *graph.Node {
	const timeAxis, batchAxis field = 0, 1
	return nn.ReverseSequences(o.Arg(0), o.Arg(1), o.options.int(timeAxis), o.options.int(batchAxis))
}

// padAxes has extend add, at both ends of each axis of the op's first input, the amounts that its second gives.
func (o *op) padAxes(extend func(x *graph.Node, axis, before, after int) *graph.Node) *graph.Node {
	x := o.Arg(0)
	amounts := o.perAxis(1, 2, x.Rank(), "the padding")
	for axis := range x.Rank() {
		x = extend(x, axis, amounts[2*axis], amounts[2*axis+1])
	}
	return x
}

func pad(o *op) *graph.Node {
	value := cmp.Or(o.Optional(2), o.Arg(0).Scalar(o.out().zero()))
	return o.padAxes(func(x *graph.Node, axis, before, after int) *graph.Node {
		return nn.PadAxis(x, axis, before, after, value)
	})
}

func mirrorPad(o *op) *graph.Node {
	const symmetric field = 0
	if o.options.bool(symmetric) {
		return o.padAxes(nn.Border(nn.Symmetric).Extend)
	}
	return o.padAxes(nn.Border(nn.Reflect).Extend)
}

// blocks returns the block sizes of the two operators with which TensorFlow dilates a convolution,
// and the amounts to pad or crop.
func (o *op) blocks() (sizes, amounts []int) {
	sizes = o.perAxis(1, 1, min(o.Arg(1).Len(), o.Arg(0).Rank()-1), "the block")
	graph.CheckShape(sizes)
	if graph.Product(sizes) == 0 {
		graph.Failf("the block %v is empty", sizes)
	}
	return sizes, o.perAxis(2, 2, len(sizes), "the padding")
}

func spaceToBatch(o *op) *graph.Node {
	x := o.Arg(0)
	sizes, amounts := o.blocks()
	for i, size := range slices.Backward(sizes) {
		x = nn.PadAxis(x, 1+i, amounts[2*i], amounts[2*i+1], x.Scalar(o.out().zero()))
		x = graph.Reshape(x, slices.Concat(x.Shape[:1+i], []int{x.Shape[1+i] / size, size}, x.Shape[2+i:])...)
		x = graph.MoveAxis(x, 2+i, 0)
		x = graph.Reshape(x, slices.Concat([]int{size * x.Shape[1]}, x.Shape[2:])...)
	}
	return x
}

func batchToSpace(o *op) *graph.Node {
	x := o.Arg(0)
	sizes, amounts := o.blocks()
	for i, size := range sizes {
		x = graph.Reshape(x, slices.Concat([]int{size, x.Shape[0] / size}, x.Shape[1:])...)
		x = graph.MoveAxis(x, 0, 2+i)
		x = graph.Reshape(x, slices.Concat(x.Shape[:1+i], []int{x.Shape[1+i] * size}, x.Shape[3+i:])...)
		x = nn.Span(x, 1+i, amounts[2*i], x.Shape[1+i]-amounts[2*i]-amounts[2*i+1])
	}
	return x
}
