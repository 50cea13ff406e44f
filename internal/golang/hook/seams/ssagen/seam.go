//go:build mlpolicy_hook

package ssagen

import (
	"cmp"
	"slices"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/objw"
	"cmd/compile/internal/ssa"
)

// BeforeAssembly lists what sees a function's instructions before the assembler adds
// the prologue. The back end calls them for several functions at once.
var BeforeAssembly []func(pp *objw.Progs)

func beforeAssembly(pp *objw.Progs) {
	for _, edit := range BeforeAssembly {
		edit(pp)
	}
}

// BeforeFrame sees a function after register allocation. It may return how near
// each variable should come to the frame pointer, among those that are alike.
var BeforeFrame = func(*ir.Func, *ssa.Func) map[*ir.Name]float64 { return nil }

// reorderVariables follows the stock compiler's sort of fn.Dcl.
func reorderVariables(fn *ir.Func, f *ssa.Func) {
	priority := BeforeFrame(fn, f)
	if priority == nil {
		return
	}
	// The stock order keeps together what the garbage collector, the prologue and deferred calls need together.
	alike := func(a, b *ir.Name) bool {
		return needAlloc(a) && needAlloc(b) && a.Used() && b.Used() && !a.OpenDeferSlot() && !b.OpenDeferSlot() &&
			a.Type().HasPointers() == b.Type().HasPointers() && a.Needzero() == b.Needzero() && a.Type().Alignment() == b.Type().Alignment()
	}
	for rest := fn.Dcl; len(rest) > 0; {
		n := 1
		for n < len(rest) && alike(rest[0], rest[n]) {
			n++
		}
		slices.SortStableFunc(rest[:n], func(a, b *ir.Name) int { return cmp.Compare(priority[b], priority[a]) })
		rest = rest[n:]
	}
}
