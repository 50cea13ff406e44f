package verify

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/verify/exe"
)

// The test passes a stock function off as a routine, and gives it other instructions.
func TestOutlinedCalls(t *testing.T) {
	var (
		fromFrame = []byte{0x48, 0x8b, 0x44, 0x24, 0x10} // MOVQ 16(SP), AX
		fromHeap  = []byte{0x48, 0x8b, 0x00}             // MOVQ (AX), AX
		branch    = []byte{0x74, 0x00}                   // JEQ to the next
		ret       = []byte{0xc3}
	)
	path := buildProgram(t, stock, defaultTarget, stripped)
	// The result has the details of all breaches, and the program in which the routine took the place of runtime.newobject.
	verify := func(isWrapper bool, code func(routine, other *exe.Func) []byte) (details string, p *program) {
		file := openFile(t, path)
		find := func(name string) *exe.Func {
			at := slices.IndexFunc(file.Funcs, func(fn *exe.Func) bool { return fn.Name == name })
			require.GreaterOrEqual(t, at, 0, name)
			return file.Funcs[at]
		}
		routine := find("runtime.newobject")
		routine.Code = code(routine, find("runtime.makeslice"))
		routine.Name, routine.Wrapper, routine.Frame = symbol.OutlinedPrefix+"0", isWrapper, 0
		c := &comparison{ours: readProgram(file)}
		f := &findings{details: make(map[string]string)}
		checkOutlining(c, f)
		require.Positive(t, f.checked.Load())
		return f.details["runtime.malg"], c.ours
	}
	fixed := func(parts ...[]byte) func(_, _ *exe.Func) []byte {
		return func(_, _ *exe.Func) []byte { return slices.Concat(parts...) }
	}

	details, _ := verify(true, fixed(fromFrame, ret))
	assert.Empty(t, details)
	details, _ = verify(false, fixed(fromFrame, ret))
	assert.Contains(t, details, "would show in tracebacks")
	details, _ = verify(true, fixed(fromHeap, ret))
	assert.Contains(t, details, "can fault")
	details, _ = verify(true, fixed(branch, ret))
	assert.Contains(t, details, "branches")

	details, p := verify(true, func(routine, other *exe.Func) []byte {
		const jump, jumpBytes = 0xe9, 5
		return binary.LittleEndian.AppendUint32([]byte{jump}, uint32(other.Entry-routine.Entry-jumpBytes))
	})
	assert.Empty(t, details)
	caller := p.funcs[slices.IndexFunc(p.funcs, func(fn *function) bool { return fn.Name == "runtime.malg" })]
	assert.Contains(t, caller.calleeNames(), "runtime.makeslice", "a routine's jump is its caller's call")
}
