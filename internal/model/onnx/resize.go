package onnx

// Resize works on one axis after another. Sizes and positions are computed in float32,
// as ONNX Runtime does, because their rounding decides which elements are taken.

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

const resizeAttributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside " +
	"extrapolation_value keep_aspect_ratio_policy mode nearest_mode"

// firstResizeOpset had other inputs, and one fixed way to place and round.
const firstResizeOpset = 10

// A resizing takes an axis from one size to another.
type resizing struct{ from, to, scale float32 }

func resize(o *op) *graph.Node {
	x, axes := o.Arg(0), o.ints("axes")
	if len(axes) == 0 {
		axes = nn.Axes(x, 0)
	}
	graph.CheckShape(make([]int, len(axes)))
	if o.bool("antialias") || o.string("keep_aspect_ratio_policy", "stretch") != "stretch" {
		graph.Failf("antialiasing and a fixed aspect ratio are not supported")
	}
	for i, axis := range axes {
		r := o.resizing(i, x.Dim(axis))
		if r.scale != 1 || o.string("coordinate_transformation_mode", "") == "tf_crop_and_resize" {
			x = o.interpolate(x, axis, r)
		}
	}
	return x
}

// resizing reads element i of the op's sizes or scales, for an axis of n elements.
func (o *op) resizing(i, n int) resizing {
	scalesInput, sizesInput := 2, 3
	if o.opset <= firstResizeOpset {
		scalesInput = 1
	}
	r := resizing{from: float32(n)}
	sizes := o.Optional(sizesInput)
	if sizes != nil && sizes.Len() > 0 {
		r.to = float32(o.Float(nn.Index(sizes, 0, i), "its size"))
		r.scale = r.to / r.from
	} else {
		r.scale = float32(o.Float(nn.Index(o.Arg(scalesInput), 0, i), "its scale"))
		r.to = float32(math.Floor(float64(r.from * r.scale)))
	}
	if !(r.to >= 1 && r.to <= graph.MaxElements) {
		graph.Failf("cannot resize an axis to %v elements", r.to)
	}
	return r
}

// origins returns the position in the input from which each element of the result comes.
func (o *op) origins(r resizing) *graph.Node {
	i := nn.Iota(spec.Float32, int(r.to))
	divide := func(x *graph.Node, by float32) *graph.Node { return graph.Div(x, x.Scalar(float64(by))) }
	if o.opset <= firstResizeOpset {
		return divide(i, r.scale)
	}
	centres := divide(nn.Shift(i, 0.5), r.scale)
	margin := r.from / 2 * (1 - r.to/(r.scale*r.from))
	return choice(o, "coordinate_transformation_mode", "half_pixel", map[string]*graph.Node{
		"half_pixel":           nn.Shift(centres, -0.5),
		"half_pixel_symmetric": nn.Shift(nn.Shift(centres, float64(margin)), -0.5),
		"pytorch_half_pixel":   nn.Scale(nn.Shift(centres, -0.5), float64(min(r.to-1, 1))),
		"asymmetric":           divide(i, r.scale),
		"align_corners":        divide(nn.Scale(i, float64(r.from-1)), max(r.to-1, 1)),
	})
}

// nearest rounds positions to those of elements.
func (o *op) nearest(at *graph.Node, r resizing) *graph.Node {
	absent := "round_prefer_floor"
	switch {
	case o.opset <= firstResizeOpset && r.scale < 1:
		absent = "ceil"
	case o.opset <= firstResizeOpset:
		absent = "floor"
	}
	below, half := nn.Floor(at), at.Scalar(0.5)
	fraction := graph.Sub(at, below)
	return choice(o, "nearest_mode", absent, map[string]*graph.Node{
		"floor":              below,
		"ceil":               nn.Ceil(at),
		"round_prefer_floor": graph.Add(below, graph.Less(half, fraction)),
		"round_prefer_ceil":  graph.Sub(nn.Shift(below, 1), graph.Less(fraction, half)),
	})
}

func (o *op) interpolate(x *graph.Node, axis int, r resizing) *graph.Node {
	at := graph.Clamp(o.origins(r), 0, float64(r.from-1))
	take := func(i *graph.Node) *graph.Node { return graph.Take(x, graph.Cast(i, spec.Int32), axis, o.tableName(0)) }
	linear := choice(o, "mode", "nearest", map[string]bool{"nearest": false, "linear": true})
	if !linear {
		return take(o.nearest(at, r))
	}
	if !x.Type.IsFloat() {
		graph.Failf("linear interpolation is not supported on %v", x.Type)
	}
	below, above := take(nn.Floor(at)), take(nn.Ceil(at))
	weight := graph.Cast(graph.Sub(at, nn.Floor(at)), x.Type)
	return graph.Add(below, graph.Mul(graph.Sub(above, below), nn.Along(weight, x, axis)))
}
