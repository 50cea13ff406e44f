//go:build mlpolicy_hook

package shaping

// The stock compiler lays a function out for speed: the likely path runs straight on, and the other blocks come at the end.
// That takes a long branch to reach each of them, often a jump to come back, and entries in the runtime's tables
// for the line and the inlined call that it shares with its branch. The compact order moves a short detour next to its branch:
//
//	      JCC   fail              JCS   next
//	next: ...                     CALL  runtime.panicBounds
//	      RET               next: ...
//	fail: CALL  panicBounds       RET
//
// Registers are allocated by then, and the compiler writes the jumps only afterwards, so any order is right.

import (
	"cmd/compile/internal/ssa"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
)

// longestDetour is about as many instructions as a short branch can pass on amd64.
const longestDetour = 26

// A placedBlock is an element of a function's order.
type placedBlock struct {
	*ssa.Block
	before, after *placedBlock
	instructions  int
	// endsDetour is set if the block was moved between a branch and its target, which should then stay together.
	endsDetour bool
}

// orderBlocks gives a function the compact order.
func (p *point) orderBlocks(f *ssa.Func) {
	if arch, ok := p.arch.(machine.BlockOrderer); ok {
		arch.OrderBlocks(f)
	} else {
		moveDetours(f)
	}
}

func moveDetours(f *ssa.Func) {
	placed := make([]placedBlock, f.NumBlocks())
	var previous *placedBlock
	for _, b := range f.Blocks {
		p := &placed[b.ID]
		p.Block, p.instructions = b, countInstructions(b)
		linkBlocks(previous, p)
		previous = p
	}

	// Going backwards settles the detours within a detour first.
	for i := len(f.Blocks) - 1; i >= 0; i-- {
		branch := &placed[f.Blocks[i].ID]
		if len(branch.Succs) != 2 || branch.Kind == ssa.BlockDefer || !branch.leadsOn() {
			continue
		}
		for _, edge := range branch.Succs {
			first := &placed[edge.Block().ID]
			if last := detourEnd(branch, first); last != nil {
				moveDetour(branch, first, last)
				break
			}
		}
	}

	entry := &placed[f.Entry.ID]
	f.Blocks = f.Blocks[:0]
	for p := entry; p != nil; p = p.after {
		f.Blocks = append(f.Blocks, p.Block)
	}
}

// countInstructions counts one for the jump or the return at the block's end.
func countInstructions(b *ssa.Block) int {
	count := 1
	for _, v := range b.Values {
		if isInstruction(v) {
			count++
		}
	}
	return count
}

// leadsOn reports whether control can go from a block to the one after it.
func (p *placedBlock) leadsOn() bool { return p.after != nil && p.leadsTo(p.after) }

func (p *placedBlock) leadsTo(target *placedBlock) bool {
	for _, edge := range p.Succs {
		if edge.Block() == target.Block {
			return true
		}
	}
	return false
}

// detourEnd returns the last of the blocks that run on from first, or nil if they should stay where they are.
func detourEnd(branch, first *placedBlock) *placedBlock {
	if first == branch.after || len(first.Preds) != 1 || first.before.endsDetour {
		return nil
	}
	instructions := 0
	for last := first; last != branch; last = last.after {
		instructions += last.instructions
		if instructions > longestDetour {
			return nil
		}
		if last.endsDetour || last.leadsOn() {
			continue
		}
		// A jump may be all that there is of a statement, and a debugger can stop there.
		if last.leadsTo(branch.after) && last.Kind == ssa.BlockPlain && last.Pos.IsStmt() == src.PosIsStmt {
			return nil
		}
		return last
	}
	return nil
}

// moveDetour moves the blocks from first to last so that they follow their branch.
func moveDetour(branch, first, last *placedBlock) {
	linkBlocks(first.before, last.after)
	linkBlocks(last, branch.after)
	linkBlocks(branch, first)
	last.endsDetour = true
}

func linkBlocks(before, after *placedBlock) {
	if before != nil {
		before.after = after
	}
	if after != nil {
		after.before = before
	}
}
