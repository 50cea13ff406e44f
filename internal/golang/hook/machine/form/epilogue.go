//go:build mlpolicy_hook

package form

import (
	"cmd/compile/internal/objw"
	"cmd/internal/obj"
	"cmd/internal/src"
)

// ShareEpilogue turns all of a function's returns into jumps to one. The assembler gives each return
// an epilogue, and each epilogue also takes three entries in the table of the stack's depth.
func ShareEpilogue(pp *objw.Progs) {
	var returns []*obj.Prog
	hasFrame := pp.Text.To.Offset > 0
	for p := range From(pp.Text) {
		hasFrame = hasFrame || p.As == obj.ACALL
		if p.As == obj.ARET && p.To.Type == obj.TYPE_NONE { // any other is a tail call
			returns = append(returns, p)
		}
	}
	if len(returns) < 2 || !hasFrame {
		return
	}

	// The one in the middle is within a short jump of the most others.
	middle := returns[len(returns)/2]
	epilogue := middle
	if middle.Pos.IsStmt() != src.PosNotStmt {
		// A breakpoint on this statement must not stop the other returns, so it keeps an instruction of its own.
		epilogue = obj.Appendp(middle, pp.NewProg)
		epilogue.As = obj.ARET
	}
	epilogue.Pos = middle.Pos.WithNotStmt()
	for _, p := range returns {
		if p == epilogue {
			continue
		}
		if p.Pos.IsStmt() != src.PosNotStmt {
			// The assembler sends a branch to a jump straight on to its target, past any breakpoint. An empty NOP stops that.
			// The runtime's tables give it no line, so the jump stands for any inlined call that the return did.
			nop := p
			nop.As = obj.ANOP
			p = obj.Appendp(nop, pp.NewProg)
			pp.CurFunc.LSym.Func().MoveInlineMarks(nop, p)
		}
		JumpTo(p, obj.AJMP, epilogue)
	}
}
