package conformance

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/tflite"
	"github.com/mlpolicy/mlpolicy/spec"
)

// checkLibrary runs TFLite 2.19's cases on the tflite backend, whose library may be older.
// It may refuse any of them, but must not get one wrong on finite inputs.
func checkLibrary(t *testing.T, cases []operatorCase) {
	path := filepath.Join(t.TempDir(), "model.tflite")
	matched := 0
	for _, c := range cases {
		c.Rows = slices.DeleteFunc(slices.Clone(c.Rows), func(row caseRow) bool { return !allFinite(row.Inputs) })
		if len(c.Rows) == 0 {
			continue
		}
		c.Tolerance, c.Floor = max(c.Tolerance, 1e-4), max(c.Floor, 1) // as replay --check has it
		require.NoError(t, os.WriteFile(path, c.Model, 0o666))
		ev, err := tflite.Open(path)
		if errors.Is(err, errors.ErrUnsupported) {
			t.Skip("needs the build tag")
		}
		if err != nil {
			continue
		}
		err = c.check(ev)
		require.NoError(t, ev.Close())
		switch {
		case err == nil:
			matched++
		case !errors.Is(err, errEvaluation):
			t.Errorf("%s: %v\n%s", c.Operator, err, c.Description)
		}
	}
	t.Logf("%d of %d models match, and the others are refused or have no finite inputs", matched, len(cases))
	if len(chosenOperators()) == 0 {
		assert.Greater(t, matched, len(cases)/2)
	}
}

func allFinite(tensors []caseTensor) bool {
	for _, x := range tensors {
		for _, t := range []spec.Type{spec.Float32, spec.Float64} {
			for i := range len(x.Data) / t.Size() {
				if x.Type == t.String() && !isFinite(t.Float(x.Data, i)) {
					return false
				}
			}
		}
	}
	return true
}

func isFinite(x float64) bool { return x-x == 0 }
