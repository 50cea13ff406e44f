package nn

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// PadAxis adds copies of value at both ends of an axis. A negative amount crops.
func PadAxis(x *graph.Node, axis, before, after int, value *graph.Node) *graph.Node {
	border := func(n int) *graph.Node {
		return graph.Broadcast(graph.Reshape(value), with(x.Shape, axis, max(n, 0))...)
	}
	return Join(axis, border(before), crop(x, axis, before, after), border(after))
}

func crop(x *graph.Node, axis, before, after int) *graph.Node {
	return Span(x, axis, -min(before, 0), x.Dim(axis)+min(before, 0)+min(after, 0))
}

// A Border maps positions i outside an axis of size n to those inside it that they repeat.
type Border func(i *graph.Node, n float64) *graph.Node

// Edge is the Border that repeats the nearest element.
func Edge(i *graph.Node, n float64) *graph.Node { return graph.Clamp(i, 0, n-1) }

// Wrap is the Border that starts again from the other end.
func Wrap(i *graph.Node, n float64) *graph.Node { return FloorMod(i, i.Scalar(n)) }

// Reflect is the Border that mirrors the axis about its outermost elements.
func Reflect(i *graph.Node, n float64) *graph.Node {
	i = Wrap(i, max(2*n-2, 1))
	return graph.Min(i, graph.Sub(i.Scalar(2*n-2), i))
}

// Symmetric is the Border that mirrors the axis, outermost elements included.
func Symmetric(i *graph.Node, n float64) *graph.Node {
	i = Wrap(i, 2*n)
	return graph.Min(i, graph.Sub(i.Scalar(2*n-1), i))
}

// Extend is [PadAxis] with elements of x itself.
func (border Border) Extend(x *graph.Node, axis, before, after int) *graph.Node {
	x = crop(x, axis, before, after)
	if before <= 0 && after <= 0 {
		return x
	}
	before, n := max(before, 0), x.Dim(axis)
	i := Shift(Iota(spec.Int32, before+n+max(after, 0)), float64(-before))
	return graph.Take(x, border(i, float64(n)), axis, "a padded tensor")
}
