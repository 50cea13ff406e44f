package learn

// This file runs the part of a model that no weight affects, such as sorting features into buckets.
// It compiles that part as a model of its own, so training sees exactly the numbers that a compiler will.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// An Encoder computes some nodes of a graph from packed rows of features. It is not safe for concurrent use.
// Making one and using it fail as the functions of package graph do, and only for a model that a user has brought.
type Encoder struct {
	model   evaluator.Evaluator
	binding *evaluator.Binding
	result  []float32 // the memory of the model's output
}

// NewEncoder returns an encoder for some nodes of g, which reads rows of the given features.
func NewEncoder(g *graph.Graph, features []spec.Spec, nodes ...*graph.Node) *Encoder {
	var vectors []*graph.Node
	for _, n := range nodes {
		vectors = append(vectors, graph.Reshape(graph.Cast(n, spec.Float32), n.Len()))
	}
	part := &graph.Graph{Inputs: g.Inputs}
	AddOutput(part, "encoded", graph.Concat(0, vectors...))
	model := interp.New(must(optimize.Compile(part)))
	binding := must(evaluator.Bind(model, features))
	return &Encoder{model, binding, must(tensor.Elements[float32](model.Outputs()[0].Tensor))}
}

// Encode returns the elements of the nodes for a row, one node after another.
func (e *Encoder) Encode(row []byte) Encoded {
	e.binding.Feed(row)
	err := e.model.Evaluate()
	return slices.Clone(must(e.result, err))
}

// must returns a result, or passes its error to the nearest [graph.Recover].
func must[T any](result T, err error) T {
	if err != nil {
		graph.Failf("%w", err)
	}
	return result
}
