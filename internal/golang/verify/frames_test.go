package verify

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/exe"
)

func TestWrongDepthAtAReturn(t *testing.T) {
	eachTarget(t, func(t *testing.T, target string, readsCode bool) {
		if !readsCode {
			t.Skip("this promise needs the instructions")
		}
		report := verifyPatched(t, buildProgram(t, stock, target), "main.callsValue", func(fn *exe.Func) {
			fn.Depths = exe.Table{{End: uint32(len(fn.Code)), Value: int32(fn.Frame)}}
		})
		assert.Equal(t, map[string][]string{"stack-depth": {"main.callsValue"}}, breachesOf(report))
	})
}

// The test rewrites a stock function's entry as the compact prologue, and passes two others off as its routines.
func TestSharedPrologue(t *testing.T) {
	const (
		addressOfBody = 0x10000073 // ADR 3(PC), R19
		jump          = 0x14000000
		distanceMask  = 1<<26 - 1
		bodyOffset    = 12
	)
	path := buildProgram(t, stock, "darwin/arm64", stripped)
	verify := func(extraFrame int) Report {
		files := [builds]*exe.File{openFile(t, path), openFile(t, path)}
		find := func(name string) *exe.Func {
			at := slices.IndexFunc(files[ours].Funcs, func(fn *exe.Func) bool { return fn.Name == name })
			require.GreaterOrEqual(t, at, 0, name)
			return files[ours].Funcs[at]
		}
		fn, prologue, grow := find("main.callsValue"), find("runtime.abort"), find("runtime.morestack_noctxt")
		prologue.Name, prologue.Frame = "runtime.prologue16", fn.Frame+extraFrame
		jumpTo := func(routine *exe.Func, from uint64) uint32 {
			return jump | uint32((routine.Entry-fn.Entry-from)/4)&distanceMask
		}
		_, err := binary.Encode(fn.Code, binary.LittleEndian, []uint32{addressOfBody, jumpTo(prologue, 4), jumpTo(grow, 8)})
		require.NoError(t, err)
		fn.Depths[0].End = bodyOffset

		shaped := readProgram(files[ours]).funcAt(fn.Entry)
		assert.True(t, shaped.checksStack)
		require.Len(t, shaped.calls, 1)
		assert.True(t, shaped.flow.BlockOf(shaped.calls[0].at).Reachable())
		report, err := compareFiles(files)
		require.NoError(t, err)
		return report
	}
	assert.Empty(t, verify(0).Of("stack-depth").Breaches)
	assert.Equal(t, []string{"main.callsValue"}, breachesOf(verify(16))["stack-depth"])
}
