package tflite

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

func gather(o *op) *graph.Node {
	const gatherAxis, batchAxes field = 0, 1
	table, indices, axis, batch := o.Arg(0), o.Arg(1), o.options.int(gatherAxis), o.options.int(batchAxes)
	if batch < 0 {
		batch += indices.Rank()
	}
	if batch == 0 {
		return o.Take(table, indices, axis, o.tableName(0))
	}
	return nn.TakeBatched(table, indices, axis, batch, o.tableName(0))
}

func embeddingLookup(o *op) *graph.Node {
	table, weights := o.Arg(1), o.in(1)
	if weights.quantized() && !o.out().quantized() {
		if weights.typ == spec.Int16 || slices.ContainsFunc(weights.zeros, func(zero int64) bool { return zero != 0 }) {
			graph.Failf("a table that gives floats must have 8 bits and no zero point")
		}
		// TFLite reads the bytes as signed even if the file calls them uint8, as old converters did.
		table = o.Once(table, "real", func(x *graph.Node) *graph.Node {
			return weights.real(graph.Cast(graph.Cast(graph.Cast(x, spec.Int32), spec.Int8), spec.Float32))
		})
	}
	return o.Take(table, o.Arg(0), 0, o.tableName(1))
}

func oneHot(o *op) *graph.Node {
	const axis field = 0
	return nn.OneHot(o.Arg(0), o.int(1, "the depth"), o.options.int(axis), o.Arg(2), o.Arg(3))
}

func scatterND(o *op) *graph.Node {
	updates := o.Arg(1)
	zeros := nn.Fill(updates.Type, 0, o.ints(2, "the shape")...)
	table, rows := nn.Locate(zeros, o.Arg(0), 0, "the result of a scatter")
	return graph.Reshape(nn.Scatter(table, rows, updates, nn.Sum), zeros.Shape...)
}
