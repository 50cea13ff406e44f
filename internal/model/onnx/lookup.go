package onnx

// Operators that read or write elements by index. A negative index counts from the end.

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// indices returns the op's second input, as positions on an axis of its first.
func (o *op) indices() (indices *graph.Node, axis int) {
	axis = o.int("axis", 0)
	return nn.FromEnd(o.Arg(1), graph.Scalar(spec.Int64, float64(o.Arg(0).Dim(axis)))), axis
}

func gather(o *op) *graph.Node {
	indices, axis := o.indices()
	return o.Take(o.Arg(0), indices, axis, o.tableName(0))
}

func gatherElements(o *op) *graph.Node {
	indices, axis := o.indices()
	return nn.TakeElements(o.Arg(0), indices, axis, o.tableName(0))
}

// locate reads the op's second input as coordinates in its first.
func (o *op) locate(batch int) (table, rows *graph.Node) {
	x, coordinates := o.Arg(0), o.Arg(1)
	sizes := graph.Slice(nn.Ints(spec.Int64, x.Shape...), 0, batch, coordinates.Dim(-1), 1)
	return nn.Locate(x, nn.FromEnd(coordinates, sizes), batch, o.tableName(0))
}

func oneHot(o *op) *graph.Node {
	depth, values := graph.Cast(o.Arg(1), spec.Int64), o.Arg(2)
	indices := nn.FromEnd(graph.Cast(o.Arg(0), spec.Int64), graph.Reshape(depth))
	return nn.OneHot(indices, o.Int(depth, "its depth"), o.int("axis", -1), nn.Index(values, 0, 1), nn.Index(values, 0, 0))
}

func (o *op) scatter(table, rows *graph.Node) *graph.Node {
	merge := choice(o, "reduction", "none", map[string]nn.Reducer{
		"none": nil, "add": nn.Sum, "mul": nn.Product, "max": nn.Largest, "min": nn.Smallest,
	})
	if table.Type == nn.Bool && o.string("reduction", "") == "add" { // we could not tell 1+1 from true+true
		graph.Failf("a sum is not supported on uint8 or bool")
	}
	return graph.Reshape(nn.Scatter(table, rows, o.Arg(2), merge), o.Arg(0).Shape...)
}

func scatterElements(o *op) *graph.Node {
	indices, axis := o.indices()
	return o.scatter(nn.Reshape(o.Arg(0), -1), nn.ElementPositions(o.Arg(0), indices, axis, o.tableName(0)))
}

func scatterND(o *op) *graph.Node { return o.scatter(o.locate(0)) }
