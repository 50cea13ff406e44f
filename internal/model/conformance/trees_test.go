package conformance

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/bench"
)

// Each folder has a log whose last column is its library's label, and that library's probability of 1 for each row.
func TestTreesGiveTheirLibrariesProbabilities(t *testing.T) {
	fixtures := os.Getenv("MLPOLICY_FIXTURES")
	if fixtures == "" {
		t.Skip("MLPOLICY_FIXTURES is not set")
	}
	dirs, err := filepath.Glob(filepath.Join(fixtures, "trees", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			ev, err := mlpolicy.Open(dir, mlpolicy.Interp)
			require.NoError(t, err)
			log, err := bench.Read(filepath.Join(dir, "golden.log"))
			require.NoError(t, err)
			binding, err := evaluator.Bind(ev, log.Features)
			require.NoError(t, err)
			text, err := os.ReadFile(filepath.Join(dir, "probability.txt"))
			require.NoError(t, err)
			want := strings.Fields(string(text))
			require.Len(t, want, len(log.Rows))

			label, probabilities := ev.Outputs()[0], ev.Outputs()[1]
			for i, row := range log.Rows {
				binding.Feed(row)
				require.NoError(t, ev.Evaluate())
				p, err := strconv.ParseFloat(want[i], 64)
				require.NoError(t, err)
				assert.Equal(t, row[len(row)-len(label.Bytes()):], label.Bytes(), "row %d", i)
				assert.InDelta(t, p, probabilities.Spec().Type.Float(probabilities.Bytes(), 1), 1e-5, "row %d", i)
			}
		})
	}
}
