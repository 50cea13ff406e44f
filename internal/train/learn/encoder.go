package learn

// This file runs the part of a model that no weight affects, such as sorting features into buckets.
// It compiles that part as a model of its own, so training sees exactly the numbers that a compiler will.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// An Encoder computes some nodes of a graph from packed rows of features. It is not safe for concurrent use.
type Encoder struct {
	model   evaluator.Evaluator
	binding *evaluator.Binding
	results [][]float32 // the memory of the model's outputs
}

// NewEncoder returns an encoder for some nodes of g, which reads rows of the given features.
func NewEncoder(g *graph.Graph, features []spec.Spec, nodes ...*graph.Node) (*Encoder, error) {
	part := &graph.Graph{Inputs: g.Inputs}
	for i, n := range nodes {
		AddOutput(part, fmt.Sprint(i), graph.Reshape(graph.Cast(n, spec.Float32), n.Len()))
	}
	program, err := optimize.Compile(part)
	if err != nil {
		return nil, err
	}
	e := &Encoder{model: interp.New(program)}
	for _, out := range e.model.Outputs() {
		result, err := tensor.Elements[float32](out.Tensor)
		if err != nil {
			return nil, err
		}
		e.results = append(e.results, result)
	}
	e.binding, err = evaluator.Bind(e.model, features)
	return e, err
}

// Encode returns the elements of the nodes for a row, one node after another.
func (e *Encoder) Encode(row []byte) (Encoded, error) {
	e.binding.Feed(row)
	err := e.model.Evaluate()
	return slices.Concat(e.results...), err
}
