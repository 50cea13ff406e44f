package model_test

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/logs/inspect"
	"github.com/mlpolicy/mlpolicy/internal/logs/replay"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/logger"
)

// TestGoldens holds every model to the real runtime's answers, on the interpreter.
func TestGoldens(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	roots := []string{"testdata", "../../testdata"}
	if fixtures := os.Getenv("MLPOLICY_FIXTURES"); fixtures != "" {
		roots = append(roots, fixtures)
	}
	for _, root := range roots {
		goldens, _ := filepath.Glob(root + "/models/*/golden.log")
		require.NotEmpty(t, goldens, root)
		for _, golden := range goldens {
			t.Run(filepath.Base(filepath.Dir(golden)), func(t *testing.T) { checkGolden(t, golden) })
		}
	}
}

func checkGolden(t *testing.T, golden string) {
	m, err := model.Load(filepath.Dir(golden))
	require.NoError(t, err)
	g, err := m.Graph()
	require.NoError(t, err)
	program, err := m.Program()
	require.NoError(t, err)

	// These overflow on infinite inputs, where TFLite's own kernels disagree.
	name := filepath.Base(m.Name)
	overflows := strings.HasPrefix(name, "regalloc-priority") || strings.HasPrefix(name, "mlco-priority")
	job := replay.Job{Logs: []string{golden}, Sampled: inspect.Sampled(g), Finite: overflows, Show: 1}
	result, err := job.Run(func() (evaluator.Evaluator, error) { return interp.New(program), nil }, io.Discard)
	require.NoError(t, err)
	assert.NoError(t, result.Check(), "%+.500v", result.Differences)
	assert.Positive(t, result.Agree)
	for _, output := range result.Outputs {
		assert.True(t, output.Recorded, output.Name)
	}
	if program.Random && !g.Outputs[0].Spec.Type.IsFloat() {
		checkClasses(t, interp.New(program), golden)
	}
}

// checkClasses checks that a policy draws its first output from the softmax of its second.
func checkClasses(t *testing.T, ev evaluator.Evaluator, golden string) {
	file, err := os.Open(golden)
	require.NoError(t, err)
	defer file.Close()
	log, err := logger.NewReader(file)
	require.NoError(t, err)
	binding, err := evaluator.Bind(ev, log.Header().Features)
	require.NoError(t, err)
	class, err := evaluator.Output[int64](ev, ev.Outputs()[0].Name)
	require.NoError(t, err)
	logits, err := evaluator.Output[float32](ev, ev.Outputs()[1].Name)
	require.NoError(t, err)

	var surplus, variance float64 // of the draws of each row's likeliest class
	for o, err := range log.Observations() {
		require.NoError(t, err)
		binding.Feed(o.Row)
		for range 50 {
			require.NoError(t, ev.Evaluate())
			best, total := slices.Max(logits), 0.0
			for _, logit := range logits {
				total += math.Exp(float64(logit - best))
			}
			if int(class[0]) == slices.Index(logits, best) {
				surplus++
			}
			surplus, variance = surplus-1/total, variance+(1-1/total)/total
		}
	}
	assert.Greater(t, variance, 10.0)
	assert.InDelta(t, 0, surplus, 4*math.Sqrt(variance))
}
