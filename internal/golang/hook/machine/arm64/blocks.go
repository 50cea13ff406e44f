//go:build mlpolicy_hook

package arm64

// The stock order has the blocks that panic at a function's end. The last of them then needs a NOP after its call, to
// keep the return address in the function. The compact order ends with a jump or a return instead, if that adds no jump.

import (
	"slices"

	"cmd/compile/internal/ssa"
)

// OrderBlocks moves to the end the last run of blocks that nothing falls into, and that ends with a jump or a return.
func (Arch) OrderBlocks(f *ssa.Func) {
	fallsInto := func(i int) bool {
		return slices.ContainsFunc(f.Blocks[i-1].Succs, func(e ssa.Edge) bool { return e.Block() == f.Blocks[i] })
	}
	end := len(f.Blocks)
	for start := end - 1; start > 0; start-- {
		if fallsInto(start) {
			continue
		}
		if f.Blocks[end-1].Kind != ssa.BlockExit {
			copy(f.Blocks[start:], slices.Concat(f.Blocks[end:], f.Blocks[start:end]))
			return
		}
		end = start
	}
}
