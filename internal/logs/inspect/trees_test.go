package inspect

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

func TestImportanceOfFeatures(t *testing.T) {
	f := &graph.Forest{Start: []float64{0}, Roots: []int{0, 4}, Nodes: []graph.TreeNode{
		{Feature: 1, Yes: 1, No: 2}, {Leaf: true}, {Feature: 0, Yes: 3, No: 4}, {Leaf: true}, {Leaf: true},
	}}
	row := graph.Concat(0, graph.Input("cost", spec.Float32, 1), graph.Input("depth", spec.Float32, 1))
	g := &graph.Graph{Outputs: []graph.Port{{Node: graph.Predict(graph.Mul(row, row.Scalar(2)), f)}}}
	want := &Trees{Count: 2, Splits: 2, Leaves: 4, Depth: 2, Features: []Importance{{"depth", 1, 2.0 / 3}, {"cost", 1, 1.0 / 3}}}
	assert.Equal(t, want, DescribeTrees(g))

	f.Nodes[0].Gain, f.Nodes[2].Gain = 1, 3
	assert.Equal(t, []Importance{{"cost", 1, 0.75}, {"depth", 1, 0.25}}, DescribeTrees(g).Features)
	assert.Nil(t, DescribeTrees(&graph.Graph{Outputs: []graph.Port{{Node: row}}}))
}
