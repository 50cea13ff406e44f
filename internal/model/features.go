package model

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// A model that was trained on a table takes one row of numbers, where a compiler offers features by name.
// Given the names of the columns, from features.json or from the model, each column becomes an input of its own.

// columns returns the name of each element of the model's only input, or nil if they have none.
// Own are the names that the model's file gives them.
func (m *Model) columns(inputs []spec.Spec, own []string) ([]string, error) {
	names, source := own, m.source()
	if m.features != nil {
		names, source = nil, filepath.Join(m.Dir, featuresFile)
		if err := json.Unmarshal(m.features, &names); err != nil {
			return nil, fmt.Errorf(`%s must be a list of names, such as ["callee_cost", "loop_depth"]: %w`, source, err)
		}
	} else if own == nil {
		return nil, nil
	}

	if len(inputs) != 1 {
		return nil, fmt.Errorf("%s names the columns of a model's only input, but the model has %d inputs", source, len(inputs))
	}
	if len(names) != inputs[0].Len() {
		return nil, fmt.Errorf("%s names %d features, but the model takes %d", source, len(names), inputs[0].Len())
	}
	places := make(map[string]int)
	for i, name := range names {
		if name == "" {
			return nil, fmt.Errorf("%s: feature %d has no name", source, i+1)
		}
		if _, taken := places[name]; taken {
			return nil, fmt.Errorf("%s names the feature %q twice", source, name)
		}
		places[name] = i
	}
	for i, name := range own {
		if place, ok := places[name]; ok && place != i {
			return nil, fmt.Errorf("%s has %q as feature %d, but the model was trained with it as feature %d", source, name, place+1, i+1)
		}
	}
	return names, nil
}

// splitRow returns g with an input for each column of its only one, if those have names.
func (m *Model) splitRow(g *graph.Graph, own []string) (*graph.Graph, error) {
	names, err := m.columns(specsOf(g.Inputs), own)
	if len(names) == 0 {
		return g, err
	}
	row := g.Inputs[0].Node
	inputs, nodes := make([]graph.Port, len(names)), make([]*graph.Node, len(names))
	for i, name := range names {
		nodes[i] = graph.Input(name, row.Type, 1)
		inputs[i] = graph.NewPort(name, nodes[i])
	}
	joined := graph.Reshape(graph.Concat(0, nodes...), row.Shape...)
	g = g.Rewrite(func(n *graph.Node) *graph.Node {
		if n == row {
			return joined
		}
		return n
	})
	g.Inputs, g.Converts = inputs, true
	return g, nil
}

// splitNativeRow is splitRow for the inputs of a native runtime.
func (m *Model) splitNativeRow(inputs []evaluator.Port) ([]evaluator.Port, error) {
	specs := make([]spec.Spec, len(inputs))
	for i, input := range inputs {
		specs[i] = input.Spec()
	}
	names, err := m.columns(specs, nil)
	if len(names) == 0 {
		return inputs, err
	}
	var columns []evaluator.Port
	for element := range slices.Chunk(inputs[0].Bytes(), specs[0].Type.Size()) {
		name := names[len(columns)]
		column, err := tensor.Wrap(spec.Spec{Name: name, Type: specs[0].Type, Shape: []int{1}}, element)
		if err != nil {
			return nil, err
		}
		columns = append(columns, evaluator.Port{Name: name, Tensor: column, Converts: true})
	}
	return columns, nil
}

func specsOf(ports []graph.Port) []spec.Spec {
	specs := make([]spec.Spec, len(ports))
	for i, port := range ports {
		specs[i] = port.Spec
	}
	return specs
}
