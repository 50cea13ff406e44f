package verify

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/exe"
)

const wasmTarget = "wasip1/wasm"

func TestWasmSaysWhatItChecked(t *testing.T) {
	report, err := Binaries(buildProgram(t, stock, wasmTarget), buildProgram(t, ours, wasmTarget))
	require.NoError(t, err)
	assert.Empty(t, report.Breaches())
	for _, result := range report {
		checked := result.Promise == "scanners" || result.Promise == "lines"
		assert.Equal(t, checked, result.Checked > 0, result.Promise)
		assert.True(t, checked || len(result.Unchecked) > 0, result.Promise)
	}
	assert.Contains(t, fmt.Sprint(report.Of("lines").Unchecked), "the lines of all but calls")
}

func TestWasmBreaches(t *testing.T) {
	path := buildProgram(t, stock, wasmTarget)
	wrongLine := map[string][]string{"lines": {"main.leavesHeap"}}
	assert.Equal(t, wrongLine, breachesOf(verifyPatched(t, path, "main.leavesHeap", moveLine(t, "p := newOther(x)", 1))))

	pushesAnotherAddress := func(fn *exe.Func) {
		require.Len(t, fn.Calls, 2)
		fn.Calls[1].Offset = fn.Calls[0].Offset
	}
	assert.Equal(t, wrongLine, breachesOf(verifyPatched(t, path, "main.leavesHeap", pushesAnotherAddress)))

	losesFrames := func(fn *exe.Func) { fn.Inlined, fn.Inlining = nil, nil }
	assert.Equal(t, []string{"main.newPoint"}, breachesOf(verifyPatched(t, path, "main.staysInHeap", losesFrames))["scanners"])
}

func TestDamagedWasmGetsAClearError(t *testing.T) {
	good := buildProgram(t, stock, wasmTarget)
	data, err := os.ReadFile(good)
	require.NoError(t, err)
	const header = 8
	for message, contents := range map[string][]byte{
		"cut short":        data[:len(data)/2],
		"not a Go program": data[:header],
		"damaged":          slices.Concat(data[:header], []byte{11, 10, 1, 0, 0x41, 0xff, 0xff, 0xff, 0xff, 0x07, 0x0b, 0}),
	} {
		path := filepath.Join(t.TempDir(), "other")
		require.NoError(t, os.WriteFile(path, contents, 0o666))
		_, err := Binaries(good, path)
		assert.ErrorContains(t, err, message)
	}
}
