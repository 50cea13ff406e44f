package formula

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

func TestSavedModelDecidesAsTheWeightsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	w := Start()
	for i := range w {
		w[i] += 0.3 * random.NormFloat64()
	}
	dir := t.TempDir()
	require.NoError(t, train.WriteModel(dir, w.Graph()))
	saved, err := model.Load(dir)
	require.NoError(t, err)
	g, err := saved.Graph()
	require.NoError(t, err)
	assert.InDeltaSlice(t, w, FromGraph(g), 1e-6)

	program, err := saved.Program()
	require.NoError(t, err)
	advisor, err := llvm.InlineCallee.Bind(interp.New(program), llvm.InlineCallee.Features)
	require.NoError(t, err)
	read := NewReader()
	answers := make(map[bool]int)
	for range 1000 {
		features := make([]int32, len(llvm.InlineCallee.Features))
		for i := range features {
			features[i] = random.Int32N(2) * random.Int32N(5)
		}
		cost, penalty := random.Int32N(150)-50, 25*random.Int32N(3)
		features[rollout.Feature("cost_sum")] = cost
		features[rollout.Feature("call_penalty")] = penalty
		row := spec.AppendInt64s(nil, features...)

		signals, calls := read(features)
		hasStayed := features[rollout.Feature("callee_declined")] > 0
		want := w.Terms(signals).Inlines(Cost{float64(cost), float64(penalty)}, calls, hasStayed)
		decision, err := advisor.Advise(row)
		require.NoError(t, err)
		require.Equal(t, want, llvm.Inline.Decision.Type.Float(decision, 0) != 0, "%v", features)
		answers[want]++
	}
	assert.Greater(t, min(answers[false], answers[true]), 100)
}

func TestOnlyItsOwnModelsHaveWeights(t *testing.T) {
	assert.Nil(t, FromGraph(Sparing()))

	bundled, err := model.Load("clang-size")
	require.NoError(t, err)
	g, err := bundled.Graph()
	require.NoError(t, err)
	assert.NotNil(t, FromGraph(g), "a change to the signals needs a new clang-size")
}
