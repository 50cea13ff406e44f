package nn

// Convolution and pooling work on tensors of shape [batch, spatial axes..., channels].
// A view gathers what each position of a window sees, and a product or a reduction does the rest.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A Window slides along one spatial axis.
type Window struct {
	Size, Stride, Dilation int
	Before, After          int // padding
}

// Check fails unless w's size, stride and dilation are positive and within the limits of a tensor.
func (w Window) Check() {
	if w.Size < 1 || w.Stride < 1 || w.Dilation < 1 {
		graph.Failf("a window has size %d, stride %d and dilation %d", w.Size, w.Stride, w.Dilation)
	}
	graph.CheckShape([]int{w.Size, w.Dilation})
	graph.CheckShape([]int{w.Stride})
}

// Reach returns the distance that w covers.
func (w Window) Reach() int {
	w.Check()
	return (w.Size-1)*w.Dilation + 1
}

// Same returns w with the padding that gives one position for each stride in n elements.
// If that is odd, the larger half goes after.
func (w Window) Same(n int) Window {
	reach := w.Reach()
	padding := max(0, (n-1)/w.Stride*w.Stride+reach-n)
	w.Before, w.After = padding/2, padding-padding/2
	return w
}

// pad pads the spatial axes of x for its windows.
func pad(x *graph.Node, windows []Window, value *graph.Node) *graph.Node {
	if len(windows) != x.Rank()-2 {
		graph.Failf("a window of %d axes does not fit shape %v", len(windows), x.Shape)
	}
	for i, w := range windows {
		x = PadAxis(x, 1+i, w.Before, w.After, value)
	}
	return x
}

// patches returns what each position of the windows sees of x, padded with a value,
// in shape [batch, positions..., taps, channels]. A tap is one element of a window.
func patches(x *graph.Node, windows []Window, padding *graph.Node) *graph.Node {
	x = pad(x, windows, padding)
	from := graph.Strides(x.Shape)
	shape, strides := []int{x.Shape[0]}, []int{from[0]}
	var taps, tapStrides []int
	for i, w := range windows {
		n := x.Shape[1+i]
		if n < w.Reach() {
			graph.Failf("a window of %d elements does not fit an axis of %d", w.Reach(), n)
		}
		shape = append(shape, (n-w.Reach())/w.Stride+1)
		strides = append(strides, from[1+i]*min(w.Stride, n))
		taps = append(taps, w.Size)
		tapStrides = append(tapStrides, from[1+i]*min(w.Dilation, n))
	}
	view := graph.View(x, slices.Concat(shape, taps, []int{x.Dim(-1)}), 0, slices.Concat(strides, tapStrides, []int{1}))
	return graph.Reshape(view, append(shape, graph.Product(taps), x.Dim(-1))...)
}

// Pool reduces what each position of the windows sees of x, padded with a value.
func Pool(r Reducer, x *graph.Node, windows []Window, padding *graph.Node) *graph.Node {
	return Reduce(r, patches(x, windows, padding), []int{-2}, false)
}

// AveragePool averages what each position of the windows sees of x. Padding does not count.
func AveragePool(x *graph.Node, windows []Window) *graph.Node {
	ones := Fill(x.Type, 1, with(with(x.Shape, 0, 1), -1, 1)...)
	return graph.Div(Pool(Sum, x, windows, x.Scalar(0)), Pool(Sum, ones, windows, x.Scalar(0)))
}

// Conv convolves x, padded with zeros, with filters of shape [outputs, window..., channels of one group].
// It multiplies matrices with matMul.
func (b *Builder) Conv(x, filters *graph.Node, windows []Window, matMul BinaryFunc) *graph.Node {
	p := patches(x, windows, x.Scalar(0))
	outputs, width, taps := filters.Dim(0), filters.Dim(-1), p.Dim(-2)
	groups := x.Dim(-1) / max(width, 1)
	if groups == 0 || groups*width != x.Dim(-1) || outputs%groups != 0 {
		graph.Failf("filters of shape %v do not fit %d channels", filters.Shape, x.Dim(-1))
	}
	shape := append(slices.Clone(p.Shape[:p.Rank()-2]), outputs)
	rows := graph.Product(shape[:len(shape)-1])
	switch {
	case groups == 1:
		matrix := b.Once(filters, "matrix", func(f *graph.Node) *graph.Node { return graph.Reshape(f, outputs, taps*width) })
		return graph.Reshape(matMul(graph.Reshape(p, rows, taps*width), b.Transposed(matrix)), shape...)
	case groups == outputs && width == 1 && taps <= maxFolded:
		return Reduce(Sum, graph.Mul(p, b.Transposed(graph.Reshape(filters, outputs, taps))), []int{-2}, false)
	}
	p = graph.MoveAxis(graph.Reshape(p, rows, taps, groups, width), 2, 0)
	matrices := b.Transposed(graph.Reshape(filters, groups, outputs/groups, taps*width))
	return graph.Reshape(graph.MoveAxis(matMul(graph.Reshape(p, groups, rows, taps*width), matrices), 0, 1), shape...)
}

// Transposing returns the arguments with which [Builder.Conv] computes a transposed convolution:
// x with zeros between its elements, the filters reversed, and windows of stride 1.
// The padding of the given windows is what to crop from the full result.
func Transposing(x, filters *graph.Node, windows []Window) (_, _ *graph.Node, _ []Window) {
	windows = slices.Clone(windows)
	for i, w := range windows {
		full, n := w.Reach()-1, x.Dim(1+i)
		spread := PadAxis(Unsqueeze(x, 2+i), 2+i, 0, w.Stride-1, x.Scalar(0))
		x = graph.Reshape(spread, with(x.Shape, 1+i, n*w.Stride)...)
		filters = Reverse(filters, 1+i)
		windows[i] = Window{Size: w.Size, Stride: 1, Dilation: w.Dilation, Before: full - w.Before, After: full - w.After - (w.Stride - 1)}
	}
	return x, filters, windows
}

// maxFolded is the most taps that a depthwise convolution adds up without matMul.
// So few products of 8-bit values cannot leave the integers that a float32 holds.
const maxFolded = 128
