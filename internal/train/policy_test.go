package train

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/train/autodiff"
	"github.com/mlpolicy/mlpolicy/logger"
)

// Fine-tuning must be able to write back whatever float model it reads.
func TestImportedModelsSurviveWriting(t *testing.T) {
	goldens, err := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("MLPOLICY_FIXTURES"), "../../testdata"), "models/*/golden.log"))
	require.NoError(t, err)
	require.NotEmpty(t, goldens)
	for _, golden := range goldens {
		dir := filepath.Dir(golden)
		if name := filepath.Base(dir); strings.Contains(name, "int8") || strings.Contains(name, "dynamic-range") || strings.HasSuffix(name, "-collect") {
			continue // quantized, or random
		}
		t.Run(filepath.Base(dir), func(t *testing.T) {
			m, err := model.Load(dir)
			require.NoError(t, err)
			g, err := m.Graph()
			require.NoError(t, err)
			out, rows := t.TempDir(), finiteRows(t, golden)
			require.NoError(t, WriteModel(out, autodiff.Fold(g)))
			original, err := mlpolicy.Open(dir, mlpolicy.Interp)
			require.NoError(t, err)
			want, _ := evaluate(t, original, rows)
			got, _ := answers(t, out, rows)
			assert.Equal(t, 1.0, agreement(got, want, 1e-4))
		})
	}
}

// finiteRows copies the rows of a log on which every runtime must agree.
func finiteRows(t *testing.T, path string) string {
	log, err := logfile.Open(path)
	require.NoError(t, err)
	defer log.Close()
	out, err := os.Create(filepath.Join(t.TempDir(), "finite.log"))
	require.NoError(t, err)
	defer out.Close()
	w, err := logger.NewWriter(out, log.Header())
	require.NoError(t, err)
	require.NoError(t, w.Context("finite"))
	offsets := log.Header().Offsets()
	for o, err := range log.Observations() {
		require.NoError(t, err)
		zero := 0.0
		for i, f := range log.Header().Features {
			for j := range f.Len() {
				zero += 0 * f.Type.Float(o.Row[offsets[i]:], j)
			}
		}
		if zero == 0 {
			require.NoError(t, w.Observe(o.Row))
		}
	}
	require.NoError(t, w.Flush())
	return out.Name()
}
