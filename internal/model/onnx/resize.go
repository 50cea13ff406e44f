package onnx

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// resize interpolates along one axis after another.
func resize(o *op) *graph.Node {
	const scalesInput, sizesInput = 2, 3
	x, axes := o.arg(0), o.ints("axes")
	if len(axes) == 0 {
		axes = nn.Axes(x, 0)
	}
	graph.CheckShape(make([]int, len(axes)))
	if o.bool("antialias") || o.string("keep_aspect_ratio_policy", "stretch") != "stretch" {
		graph.Failf("antialiasing and a fixed aspect ratio are not supported")
	}
	for i, axis := range axes {
		n := float64(x.Dim(axis))
		var scale, size float64
		if sizes := o.optional(sizesInput); sizes != nil && sizes.Len() > 0 {
			size = o.Float(nn.Index(sizes, 0, i), "its size")
			scale = size / n
		} else {
			scale = o.Float(nn.Index(o.arg(scalesInput), 0, i), "its scale")
			size = math.Floor(n * scale)
		}
		if !(size >= 1 && size <= graph.MaxElements) {
			graph.Failf("cannot resize an axis to %v elements", size)
		}
		if scale != 1 {
			x = o.interpolate(x, axis, o.origins(n, size, scale))
		}
	}
	return x
}

// origins returns the position, among n elements, from which each of size elements comes.
func (o *op) origins(n, size, scale float64) *graph.Node {
	i := nn.Iota(spec.Float64, int(size))
	unscale := func(x *graph.Node) *graph.Node { return graph.Div(x, x.Scalar(scale)) }
	halfPixel := nn.Shift(unscale(nn.Shift(i, 0.5)), -0.5)
	return choice(o, "coordinate_transformation_mode", "half_pixel", map[string]*graph.Node{
		"half_pixel":           halfPixel,
		"half_pixel_symmetric": nn.Shift(halfPixel, (n-size/scale)/2),
		"pytorch_half_pixel":   nn.Scale(halfPixel, min(size-1, 1)),
		"asymmetric":           unscale(i),
		"align_corners":        graph.Div(nn.Scale(i, n-1), i.Scalar(max(float64(n*scale)-1, math.SmallestNonzeroFloat32))),
	})
}

func (o *op) interpolate(x *graph.Node, axis int, at *graph.Node) *graph.Node {
	at = graph.Clamp(at, 0, float64(x.Dim(axis)-1))
	take := func(i *graph.Node) *graph.Node { return graph.Take(x, graph.Cast(i, spec.Int32), axis, o.tableName(0)) }
	if linear := choice(o, "mode", "nearest", map[string]bool{"nearest": false, "linear": true}); !linear {
		return take(choice(o, "nearest_mode", "round_prefer_floor", map[string]*graph.Node{
			"floor": nn.Floor(at), "round_prefer_ceil": nn.Floor(nn.Shift(at, 0.5)),
			"ceil": nn.Ceil(at), "round_prefer_floor": nn.Ceil(nn.Shift(at, -0.5)),
		}))
	}
	if !x.Type.IsFloat() {
		graph.Failf("linear interpolation of %v is not supported", x.Type)
	}
	below, weight := take(nn.Floor(at)), graph.Cast(graph.Sub(at, nn.Floor(at)), x.Type)
	return graph.Add(below, graph.Mul(graph.Sub(take(nn.Ceil(at)), below), nn.Along(weight, x, axis)))
}
