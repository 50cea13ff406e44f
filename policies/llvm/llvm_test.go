package llvm

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// The files in testdata are the headers that real clangs sent over their pipes.
func TestPointsAreWhatClangSends(t *testing.T) {
	for name, p := range map[string]*policies.Point{"inline-19": Inline19, "inline-22": Inline, "evict": Evict, "priority": Priority} {
		file, err := os.Open("testdata/" + name + ".json")
		require.NoError(t, err)
		defer file.Close()
		log, err := logger.NewReader(file)
		require.NoError(t, err)
		sent := log.Header()
		if p == Inline19 {
			sent.Features = append(sent.Features, spec.Of[int64](InliningDefault, 1))
		}
		if p.Name == Inline.Name {
			sent.Features = slices.Concat(Added, sent.Features)
		}
		assert.Equal(t, sent.Features, p.Features, name)
		assert.Equal(t, *sent.Advice, p.Decision, name)
	}
}

func TestClang19SendsOneOfTwoFeatures(t *testing.T) {
	reading := func(names ...string) evaluator.Evaluator {
		model, err := evaluator.NewHeuristic(integers(names...), "inlining_decision", func() int64 { return 0 })
		require.NoError(t, err)
		return model
	}
	for _, name := range []string{InliningDefault, CalleeBlockCount} {
		assert.NoError(t, Inline19.Fit(reading("threshold", name)))
	}
	both := reading(InliningDefault, CalleeBlockCount)
	assert.ErrorContains(t, Inline19.Fit(both), "reads both inlining_default and callee_basic_block_count")
	assert.NoError(t, Inline.Fit(both))
}
