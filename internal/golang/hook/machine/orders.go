//go:build mlpolicy_hook

package machine

import (
	"cmd/compile/internal/ir"
	"cmd/compile/internal/ssa"
)

// A SlotOrderer is an [Arch] that has its own compact layout of the frame. On any other, busy slots go near an end of it.
type SlotOrderer interface {
	// OrderSlots reorders fn.Dcl, which is in the stock order of the frame from the top down.
	// It is told how many instructions touch each variable.
	OrderSlots(fn *ir.Func, f *ssa.Func, accesses map[*ir.Name]int)
}

// A BlockOrderer is an [Arch] that has its own compact order of blocks. On any other, short detours come next to their branches.
type BlockOrderer interface {
	// OrderBlocks reorders f.Blocks, after registers have been allocated. A block that another falls into must stay after it.
	OrderBlocks(f *ssa.Func)
}
