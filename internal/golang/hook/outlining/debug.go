//go:build mlpolicy_hook

package outlining

// The locations of a function's variables are written out when it is encoded. They point into memory that
// the back end uses again for its next function, so this file gives a function that is held a copy.

import (
	"slices"

	"cmd/compile/internal/objw"
	"cmd/compile/internal/ssa"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// keepDebugInfo makes f's debug information independent of its SSA form.
func (f *function) keepDebugInfo(code *ssa.Func, pp *objw.Progs) {
	debug := f.ir.DebugInfo.(*ssa.FuncDebug)
	debug.Slots, debug.Vars = slices.Clone(debug.Slots), slices.Clone(debug.Vars)
	debug.VarSlots, debug.LocationLists = slices.Clone(debug.VarSlots), slices.Clone(debug.LocationLists)

	// Until a function is encoded, the address of an instruction is its serial number.
	bySerial := make([]*obj.Prog, pp.PC)
	for p := range form.From(pp.Text.Link) {
		bySerial[p.Pc] = p
	}
	starts, lastValues := make([]*obj.Prog, code.NumBlocks()), make([]ssa.ID, code.NumBlocks())
	for _, b := range code.Blocks {
		starts[b.ID] = bySerial[debug.GetPC(b.ID, ssa.BlockStart.ID)]
		if len(b.Values) > 0 {
			lastValues[b.ID] = b.Values[len(b.Values)-1].ID
		}
	}
	shared := code.Cache.ValueToProgAfter
	afterValue := slices.Clone(shared[:min(cap(shared), code.NumValues())])

	debug.GetPC = func(block, value ssa.ID) int64 {
		switch {
		case value == ssa.FuncEnd.ID:
			return f.ir.LSym.Size
		case value == ssa.BlockStart.ID && block == debug.EntryID:
			return 0
		case value == ssa.BlockStart.ID:
			return f.address(starts[block])
		case value == ssa.BlockEnd.ID:
			value = lastValues[block]
		}
		return f.address(afterValue[value])
	}
}

// address returns where a change to a variable's location takes effect, given the instruction that follows the change.
// Within an outlined sequence that is in the middle of the call. A debugger that stops at the call then sees the
// variables as they were before the sequence, and one that looks up from a callee sees them as they are after it.
func (f *function) address(p *obj.Prog) int64 {
	if call := f.absorbed[p]; call != nil {
		return call.Pc + 1
	}
	return p.Pc
}
