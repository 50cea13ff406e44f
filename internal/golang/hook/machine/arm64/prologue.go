//go:build mlpolicy_hook

package arm64

// The compact prologue leaves the stack check and the frame to a routine, and takes three instructions with the tail:
//
//	      ADR body, R19
//	      JMP runtime.prologue48           // goes on at body, or at the next instruction if the stack must grow
//	      JMP runtime.morestack_args3      // comes back to the instruction before
//	body:
//
// If the routines cannot save all the arguments, the function's own tail lies between the two jumps, and the second goes to it.

import (
	"slices"

	"cmd/compile/internal/base"
	"cmd/internal/obj"
	"cmd/internal/obj/arm64"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// sharePrologue reports whether the function has the stock prologue, and so now has the compact one.
func (c *stackCheck) sharePrologue() bool {
	size := frameSize(c.sym)
	if !isSharedFrame(size) || size > largestSharedPrologue {
		return false
	}
	start := c.text.Link
	notPreemptible := start.Link
	push := form.Scan(c.endOfCheck.Link)
	endOfPush := takeLike(push, pushFrame(size))
	if !form.NotPreemptible(notPreemptible) || !push.Matched() || form.NextInstruction(endOfPush) == nil {
		return false
	}

	// The first instruction keeps its identity, since the tail jumps to it.
	start.As, start.From, start.To = arm64.AADR, label(c.endOfCheck), register(link)

	shared, words := sharedSaves(c.saves)
	noRoom := jumpToRoutine(growRoutine(c.morestack, words))
	var tail []*obj.Prog
	if shared < len(c.saves) {
		c.shareSaves()
		tail = c.takeTail()
		noRoom = branch(obj.AJMP, tail[0])
	}
	c.endOfBody.Link = nil
	c.place(slices.Concat(
		[]*obj.Prog{start, notPreemptible, jumpToRoutine(prologueRoutine(size))},
		tail,
		[]*obj.Prog{deepening(noRoom, size), c.endOfCheck},
	))
	c.endOfCheck.Link = endOfPush.Link
	c.markEndOfPrologue()
	return true
}

// markEndOfPrologue tells debuggers where to stop when the function is called. That must be in the function's own frame, and
// run once for each call. If the body starts with a loop or an inlined call, it takes an instruction for that.
func (c *stackCheck) markEndOfPrologue() {
	first := form.NextInstruction(c.endOfCheck)
	if first.Pos.Line() == 0 {
		first.Pos = c.text.Pos // which the tables would give it anyway
	}
	inlined := base.Ctxt.PosTable.Pos(first.Pos).Base().InliningIndex() >= 0
	if inlined || jumpTargets(c.sym)[first] {
		first = obj.Appendp(c.endOfCheck, base.Ctxt.NewProg)
		first.As = arm64.ANOOP
		first.Pos = c.text.Pos
	}
	first.Pos = first.Pos.WithIsStmt().WithXlogue(src.PosPrologueEnd)
}
