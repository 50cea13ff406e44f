//go:build safety

package gotool_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/verify"
)

// Verify compares a function only if it finds the same calls in both builds. So the count shows that it can read compact code.
func TestWasmKeepsThePromises(t *testing.T) {
	s := newSubject(t, smallProgram(t), ".", "GOOS=wasip1", "GOARCH=wasm")
	gotool.EachWasmPolicy(t, func(t *testing.T, policy *gotool.Policy) {
		ours := filepath.Join(t.TempDir(), "ours")
		gotool.RunForTest(t, gotool.GoCommand(t, policy, s.dir, s.env, slices.Concat(buildFlags, []string{"-o", ours, s.command})...).Cmd)
		report, err := verify.Binaries(s.stock, ours)
		require.NoError(t, err)
		assert.Empty(t, report.Breaches())
		assert.Greater(t, report.Of("lines").Checked, 200)
	})
}
