package conformance

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/internal/logs/replay"
)

// TestCorners replays models that are easy to get wrong, and needs no runtime installed.
// The answers are those of ONNX Runtime 1.24 and TFLite 2.19. For Attention they follow
// the text of ONNX 1.23, and for the integer products ONNX's reference code.
func TestCorners(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	logs, err := filepath.Glob("testdata/corners/*/expected.log")
	require.NoError(t, err)
	require.NotEmpty(t, logs)
	for _, log := range logs {
		result, err := play(t, filepath.Dir(log), mlpolicy.Interp, replay.Job{Logs: []string{log}})
		require.NoError(t, err, log)
		assert.NoError(t, result.Check(), log)
		assert.Positive(t, result.Agree, log)
	}
}
