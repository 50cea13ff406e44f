package replay

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
	"github.com/mlpolicy/mlpolicy/spec"
)

func TestANearTieMayFallEitherWay(t *testing.T) {
	port := func(name string, n *graph.Node) []graph.Port {
		return []graph.Port{{Named: spec.Named{Name: name, Spec: spec.Spec{Name: name, Type: n.Type, Shape: n.Shape}}, Node: n}}
	}
	x := graph.Input("x", spec.Float32, 1, 1)
	scores := graph.MatMul(x, graph.ConstOf([]float32{-1, 1}, 1, 2))
	isPositive := graph.Cast(graph.Reduce(graph.OpArgMax, scores), spec.Float32)
	program, err := optimize.Compile(&graph.Graph{Inputs: port("x", x), Outputs: port("y", isPositive)})
	require.NoError(t, err)

	right, tie, wrong := []float64{1, 1}, []float64{1e-6, 0}, []float64{1e-3, 0}
	for name, c := range map[string]struct {
		rows   [][]float64
		ties   int
		passes bool
	}{
		"one tie":             {[][]float64{right, tie}, 1, true},
		"the other way":       {[][]float64{{-1e-6, 1}}, 1, true},
		"a narrow lead":       {[][]float64{right, wrong}, 0, false},
		"no such answer":      {[][]float64{{1e-6, 2}}, 0, false},
		"a few among many":    {append(slices.Repeat([][]float64{right}, 300), tie, tie, tie), 3, true},
		"a model with no say": {[][]float64{tie, right, tie}, 2, false},
	} {
		job := Job{Logs: []string{writeLog(t, []string{"x", "y"}, c.rows...)}, Program: program.Encode()}
		r, err := job.Run(func() (evaluator.Evaluator, error) { return interp.New(program), nil }, nil)
		require.NoError(t, err)
		assert.Equal(t, c.ties, r.NearTies, name)
		assert.Equal(t, c.passes, r.Check() == nil, name)
	}
}
