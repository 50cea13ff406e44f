package inspect

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/logs/logtest"
)

func TestAnAnswerCountsOnlyWhereTheModelWasAsked(t *testing.T) {
	// The columns are callee_cost, inlined, decided_by and inlining_decision.
	log := logtest.Write(t, logtest.GoColumns, []float64{5, 1, 0, 1}, []float64{500, 0, 1, 0}, []float64{6, 0, 1, 0}, []float64{-7, 1, 3, 0})
	summaries, err := Logs([]string{log}, 1, nil)
	require.NoError(t, err)
	s := summaries[0]
	assert.Equal(t, &Decision{"inlining_decision", "yes or no", "mlpolicy go --policy"}, s.Decision)
	assert.Equal(t, map[string]int{"model": 1, "rule": 2, "plan": 1}, s.DecidedBy)
	var means []float64
	for _, feature := range s.Features {
		means = append(means, float64(feature.Mean))
	}
	assert.Equal(t, []float64{126, 0.5, 1.25, 1}, means)
}
