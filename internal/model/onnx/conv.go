package onnx

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

// ONNX puts the channels before the spatial axes, and package nn after them.
func channelsLast(x *graph.Node) *graph.Node  { return graph.MoveAxis(x, 1, -1) }
func channelsFirst(x *graph.Node) *graph.Node { return graph.MoveAxis(x, -1, 1) }

// windows returns the op's windows over x, whose channels are last.
func (o *op) windows(x *graph.Node, sizes []int) []nn.Window {
	n := x.Rank() - 2
	sizes = sized(sizes, n, 1, "kernel")
	strides := sized(o.ints("strides"), n, 1, "strides")
	dilations := sized(o.ints("dilations"), n, 1, "dilations")
	pads := sized(o.ints("pads"), 2*n, 0, "pads")
	automatic := o.padsSame() || o.string("auto_pad", "") == "VALID"
	if automatic && slices.ContainsFunc(pads, func(pad int) bool { return pad != 0 }) {
		graph.Failf("pads together with auto_pad are not supported")
	}
	windows := make([]nn.Window, n)
	for i := range windows {
		w := nn.Window{Size: sizes[i], Stride: strides[i], Dilation: dilations[i], Before: pads[i], After: pads[n+i]}
		w.Check()
		if o.padsSame() {
			w = o.share(w.Same(x.Shape[1+i]))
		}
		windows[i] = w
	}
	return windows
}

// padsSame reports whether the op pads so as to give one result for each stride of its input.
func (o *op) padsSame() bool {
	return choice(o, "auto_pad", "NOTSET", map[string]bool{
		"": false, "NOTSET": false, "VALID": false, "SAME_UPPER": true, "SAME_LOWER": true,
	})
}

// share divides the padding of w between its ends.
func (o *op) share(w nn.Window) nn.Window {
	total := w.Before + w.After
	smallerHalf := total >> 1
	w.Before = total - smallerHalf
	if o.string("auto_pad", "") == "SAME_UPPER" {
		w.Before = smallerHalf
	}
	w.After = total - w.Before
	return w
}

// convolve leaves the channels last.
func (o *op) convolve(x, filters *graph.Node, matMul nn.BinaryFunc) *graph.Node {
	x, filters = channelsLast(x), o.Once(filters, "channels last", channelsLast)
	kernel := filters.Shape[1 : filters.Rank()-1]
	o.confirm("kernel_shape", kernel...)
	o.confirm("group", x.Dim(-1)/max(filters.Dim(-1), 1))
	return o.Conv(x, filters, o.windows(x, kernel), matMul)
}

// biased adds the op's third input to the channels of y while they are still last, where the optimizer looks for it.
func (o *op) biased(y *graph.Node) *graph.Node { return channelsFirst(nn.Plus(y, o.Optional(2))) }

func conv(o *op) *graph.Node { return o.biased(o.convolve(o.Arg(0), o.Arg(1), nn.MatMul)) }

// convTranspose is an ordinary convolution of the input with zeros between its elements.
func convTranspose(o *op) *graph.Node {
	x, filters := channelsLast(o.Arg(0)), o.Arg(1)
	// From [inputs, outputs of a group, window...] to [outputs, window..., inputs of a group].
	outputs, kernel := filters.Dim(1), filters.Shape[2:]
	o.confirm("kernel_shape", kernel...)
	groups := max(o.int("group", 1), 1)
	inputs := filters.Dim(0) / groups
	filters = graph.MoveAxis(graph.Reshape(filters, slices.Concat([]int{groups, inputs, outputs}, kernel)...), 1, -1)
	filters = graph.Reshape(filters, slices.Concat([]int{groups * outputs}, kernel, []int{inputs})...)

	windows := o.windows(x, kernel)
	extra := sized(o.ints("output_padding"), len(windows), 0, "output_padding")
	shape := o.ints("output_shape")
	for i, w := range windows {
		n := x.Shape[1+i]
		if len(shape) > 0 || o.padsSame() {
			// The size of the result is given, and the padding is whatever crops it to that.
			size := sized(shape, len(windows), n*w.Stride, "output_shape")[i]
			excess := (n-1)*w.Stride + w.Reach() + extra[i] - size
			w.Before, w.After = 0, max(excess, 0)
			w = o.share(w)
			w.After += min(excess, 0)
		}
		w.After -= extra[i]
		windows[i] = w
	}
	x, filters, windows = nn.Transposing(x, filters, windows)
	return o.biased(o.Conv(x, filters, windows, nn.MatMul))
}

// poolWindows returns the op's windows, and how much of their padding only ceil_mode asks for.
func (o *op) poolWindows(x *graph.Node) (windows []nn.Window, overhang []int) {
	windows = o.windows(x, o.ints("kernel_shape"))
	overhang = make([]int, len(windows))
	for i, w := range windows {
		end := w.Before + x.Shape[1+i]
		slack := end + w.After - w.Reach()
		// One more window, if it starts before the padding at the end.
		last := (slack + w.Stride - 1) / w.Stride * w.Stride
		if o.bool("ceil_mode") && last < end {
			overhang[i] = last - slack
			windows[i].After += overhang[i]
		}
	}
	return windows, overhang
}

func maxPool(o *op) *graph.Node {
	x := channelsLast(o.Arg(0))
	windows, _ := o.poolWindows(x)
	return channelsFirst(nn.Pool(nn.Largest, x, windows, nn.Lowest(x)))
}

func averagePool(o *op) *graph.Node {
	x := channelsLast(o.Arg(0))
	windows, overhang := o.poolWindows(x)
	if o.bool("count_include_pad") {
		for i, w := range windows {
			x = nn.PadAxis(x, 1+i, w.Before, w.After-overhang[i], x.Scalar(0))
			windows[i].Before, windows[i].After = 0, overhang[i]
		}
	}
	return channelsFirst(nn.AveragePool(x, windows))
}

func globalPool(r nn.Reducer) lowering {
	return func(o *op) *graph.Node { return nn.Reduce(r, o.Arg(0), nn.Axes(o.Arg(0), 2), true) }
}
