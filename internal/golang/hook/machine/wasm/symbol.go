package wasm

// This file has what the forms know of the runtime's functions.

import (
	"slices"
	"strings"
)

// A Symbol is a function or a variable.
type Symbol struct {
	Name string
	// Linked is whatever the compiler knows the symbol by. It is nil for one that a form has brought in.
	Linked any

	routine *Routine
}

var (
	morestack          = &Symbol{Name: "runtime.morestack"}
	morestackNoContext = &Symbol{Name: "runtime.morestack_noctxt"}
	sigpanic           = &Symbol{Name: "runtime.sigpanic"}
	deferreturn        = &Symbol{Name: "runtime.deferreturn"}
	writeBarrierFlag   = &Symbol{Name: "runtime.writeBarrier"}
	divide             = &Symbol{Name: "runtime.wasmDiv"}
)

// writeBarrierPrefix is followed by the number of pointers for which the function returns room.
const writeBarrierPrefix = "runtime.gcWriteBarrier"

// is reports whether s, which may be nil, is the other symbol.
func (s *Symbol) is(other *Symbol) bool { return s != nil && s.Name == other.Name }

func (s *Symbol) isWriteBarrier() bool { return strings.HasPrefix(s.Name, writeBarrierPrefix) }

// signature returns the number of a function's parameters and results in WebAssembly.
func (s *Symbol) signature() (params, results int) {
	switch {
	case s.routine != nil:
		return len(s.routine.Params), len(s.routine.Results)
	case s.isWriteBarrier():
		return 0, 1
	case s.is(divide):
		return 2, 1
	}
	return 1, 1 // where to start, and whether to unwind
}

// panics lists the functions that the compiler calls to panic. None returns: a recovered panic goes on at deferreturn.
var panics = strings.Fields(`gopanic panicdivide panicshift panicwrap panicdottypeE panicdottypeI panicnildottype
	panicmakeslicelen panicmakeslicecap panicunsafeslicelen panicunsafeslicenilptr panicunsafestringlen panicunsafestringnilptr
	panicrangestate goPanicIndex goPanicIndexU goPanicSliceAlen goPanicSliceAlenU goPanicSliceAcap goPanicSliceAcapU
	goPanicSliceB goPanicSliceBU goPanicSlice3Alen goPanicSlice3AlenU goPanicSlice3Acap goPanicSlice3AcapU
	goPanicSlice3B goPanicSlice3BU goPanicSlice3C goPanicSlice3CU goPanicSliceConvert throw fatal`)

// neverReturns reports whether s, which may be nil, is a function that leaves only by unwinding.
func (s *Symbol) neverReturns() bool {
	if s == nil {
		return false
	}
	name, inRuntime := strings.CutPrefix(s.Name, "runtime.")
	return inRuntime && slices.Contains(panics, name)
}
