package optimize

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

func TestQuantilesSayWhatIsUsual(t *testing.T) {
	const units = 16
	input := graph.Input("x", spec.Int64, 1, 1)
	rank := graph.Cast(graph.Bucketize(input, []float32{3, 3, 3, 3, 3, 3, 5, 9}), spec.Float32) // 6, 7 or 8 in training
	// The even units wake only for a value below any that training saw.
	slopes, biases, weights := make([]float32, units), make([]float32, units), make([]float32, units*units)
	for i := range units {
		slopes[i], biases[i] = 1, float32(i)
		if i%2 == 0 {
			slopes[i], biases[i] = -1, 2
		}
		weights[i*units+i] = 1
	}
	hidden := graph.Add(graph.MatMul(rank, graph.ConstOf(slopes, 1, units)), graph.ConstOf(biases, units))
	g := graphOf(graph.MatMul(graph.Max(hidden, hidden.Scalar(0)), graph.ConstOf(weights, units, units)), input)
	p, err := Compile(g)
	require.NoError(t, err)

	layers := p.Calls[0].Step.(*kernels.Network).Layers
	assert.Equal(t, kernels.SkipForeseen, layers[1].Form)
	assert.Zero(t, layers[0].Always)
	assert.Equal(t, kernels.NewUsual(layers[0].Lookups, []int64{3}), layers[0].Usual)
	for unit := range units {
		assert.Equal(t, unit < units/2, *layers[0].Weight(0, unit) > 0, "unit %d", unit)
	}
	for _, x := range []int64{-7, 3, 4, 5, 1 << 40} {
		inputs := []graph.Value{{Ints: []int64{x}}}
		want, err := g.Eval(inputs, nil)
		require.NoError(t, err)
		got, err := run(interp.New(p), inputs)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
