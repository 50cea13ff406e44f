//go:build mlpolicy_hook

package inlining

// The usual way for a function to learn its caller's name is to give a return address to runtime.FuncForPC.
// That names the function of the instruction after the call, so it is right only if that instruction is the caller's too.
// It is not if the caller was inlined and the call is its last instruction, or if another inlined call follows at once.
// A policy changes where that happens. So in the code that it may have changed, a NOP follows each such call.
//
// An inlined call has no return address, and the runtime makes one up: the address of the call's mark, plus one.
// On x86 a mark may be a NOP of one byte, so that this lands in the callee. Where the stock
// compiler would have made a real call, a second NOP keeps that address in the caller.

import (
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/objw"
	"cmd/compile/internal/ssagen"
	"cmd/internal/obj"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// keepReturnAddresses adds those NOPs to a function.
func (p *point) keepReturnAddresses(pp *objw.Progs) {
	// A small function may be linked only because a policy declined to inline it.
	fn := pp.CurFunc
	if !p.edited[fn] && !p.host.Reordered(fn) && (fn.Inl == nil || p.overBudget(fn)) {
		return
	}
	nop := newNop(src.NoXPos)
	var padded []*obj.Prog
	for prog := range form.From(pp.Text) {
		isShortMark := base.Ctxt.Arch.MinLC == 1 && prog.As == nop.As && prog.To.Type == nop.To.Type
		if !isShortMark && !maySeeCaller(prog) {
			continue
		}
		next := form.NextInstruction(prog)
		if next == nil || inlinedCall(next.Pos) == inlinedCall(prog.Pos) {
			continue
		}
		if !isShortMark || p.stockHome(next.Pos) != p.stockHome(prog.Pos) {
			padded = append(padded, prog)
		}
	}
	for _, prog := range padded {
		form.Link(prog, newNop(prog.Pos.WithNotStmt()), prog.Link)
	}
}

// maySeeCaller reports whether an instruction calls code that may ask who called it.
// The runtime's own stack traces go by the call, not by what follows it.
func maySeeCaller(prog *obj.Prog) bool {
	if prog.As != obj.ACALL {
		return false
	}
	callee := prog.To.Sym
	return callee == nil || !strings.HasPrefix(callee.Name, "runtime.") || strings.EqualFold(callee.Name, "runtime.Callers")
}

// stockHome tells which function would hold the code at a position under the stock compiler.
// It returns the innermost call around it that was inlined beyond stock, or nil for the function being compiled.
func (p *point) stockHome(pos src.XPos) *call {
	for index := inlinedCall(pos); index >= 0; index = base.Ctxt.InlTree.Parent(index) {
		if c := p.byIndex[index]; c != nil && !c.Default {
			return c
		}
	}
	return nil
}

// inlinedCall returns the index of the innermost inlined call around a position, or -1.
func inlinedCall(pos src.XPos) int { return base.Ctxt.PosTable.Pos(pos).Base().InliningIndex() }

// newNop returns the architecture's NOP, in no list yet.
func newNop(pos src.XPos) *obj.Prog {
	scratch := &objw.Progs{Next: base.Ctxt.NewProg(), Pos: pos}
	return ssagen.Arch.Ginsnop(scratch)
}
