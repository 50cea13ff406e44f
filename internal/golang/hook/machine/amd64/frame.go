//go:build mlpolicy_hook

package amd64

// An offset from -128 to 127 takes one byte of an instruction, and any other takes four. An address from SP takes
// one more than an address from the frame pointer, BP, which the stock compiler keeps but does not use.
// So the compact form reaches each slot from whichever of the two gives the shorter instruction.
//
// That needs BP to be right. Every Go function restores it, and the runtime adjusts it when it moves the stack or
// resumes after a panic. But assembly may overwrite it, and so may the machine code behind a function value,
// which under the stock compiler harms only profiles. After such a call the function computes BP again:
//
//	CALL AX
//	LEAQ 40(SP), BP
//
// If that takes more bytes than BP saves, the function keeps all its addresses from SP.

import (
	"cmd/compile/internal/base"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// A frame gathers the edits that would make one function use BP, and what they would save in all.
type frame struct {
	distance int64 // from SP up to BP
	saved    int   // bytes

	operands  []*obj.Addr // that are shorter from BP
	epilogues []*obj.Prog // each at its adjustment of SP
	calls     []*obj.Prog // that may overwrite BP
}

func addressFromFramePointer(f *form.Func) {
	if !keepsFramePointer(f.Sym) {
		return
	}
	size := int64(f.Sym.Func().Locals) // with the saved BP
	fr := frame{distance: size - wordSize}
	var depth int64
	for p := range form.From(f.Sym.Func().Text) {
		// At any other depth, the code is that of the prologue, an epilogue or the stack check.
		if depth == size {
			fr.consider(f, p)
		}
		depth += int64(p.Spadj)
	}
	if fr.saved > 0 {
		fr.apply()
	}
}

// keepsFramePointer reports whether a function sets BP, and is never resumed without it.
func keepsFramePointer(s *obj.LSym) bool {
	switch {
	case s.NoFrame() || s.ABI() != obj.ABIInternal:
		return false
	case base.Flag.CompilingRuntime && (s.NoSplit() || s.CFunc()):
		return false // the scheduler resumes its own code without BP, as it does mstart0 when a thread ends
	case s.Name == "runtime.Goexit":
		return false // when a recovered panic goes back here, the runtime sets BP for the frame that recovered
	}
	return true
}

// consider notes what one instruction of the body would gain or lose.
func (fr *frame) consider(f *form.Func, p *obj.Prog) {
	const (
		restoreBytes = 4 // of LEAQ, without its offset
		adjustBytes  = 3 // of ADDQ, without its constant
	)
	fr.considerOperand(&p.From)
	fr.considerOperand(&p.To)
	for i := range p.RestArgs {
		fr.considerOperand(&p.RestArgs[i].Addr)
	}
	switch {
	case mayOverwriteFramePointer(f, p):
		fr.calls = append(fr.calls, p)
		fr.saved -= restoreBytes + offsetBytes(fr.distance)
	case p.As == x86.AADJSP && p.From.Offset == -fr.distance && p.Link.As == x86.APOPQ && p.Link.To.Reg == x86.REG_BP:
		fr.epilogues = append(fr.epilogues, p)
		fr.saved += adjustBytes + offsetBytes(fr.distance)
	}
}

func (fr *frame) considerOperand(a *obj.Addr) {
	// By now the assembler has made the offsets of variables and parameters relative to SP.
	named := a.Name == obj.NAME_AUTO || a.Name == obj.NAME_PARAM
	plain := a.Name == obj.NAME_NONE && a.Reg == x86.REG_SP
	if a.Type != obj.TYPE_MEM || !named && !plain {
		return
	}
	fromSP := offsetBytes(a.Offset)
	if a.Offset == 0 {
		fromSP = 0
	}
	if a.Index == x86.REG_NONE {
		fromSP++ // with an index, both forms have that byte
	}
	if saved := fromSP - offsetBytes(a.Offset-fr.distance); saved > 0 {
		fr.operands = append(fr.operands, a)
		fr.saved += saved
	}
}

// mayOverwriteFramePointer reports whether p calls code that the Go compiler may not have made.
func mayOverwriteFramePointer(f *form.Func, p *obj.Prog) bool {
	switch {
	case p.As != obj.ACALL:
		return false
	case p.To.Sym != nil:
		return p.To.Sym.ABI() == obj.ABI0 // which is that of assembly
	}
	// An interface reaches assembly only through a wrapper, which restores BP.
	return !f.MethodCalls[p.Pos.WithNotStmt()]
}

func (fr *frame) apply() {
	for _, a := range fr.operands {
		a.Name, a.Sym = obj.NAME_NONE, nil
		a.Reg, a.Offset = x86.REG_BP, a.Offset-fr.distance
	}
	// LEAVE is one byte, in place of the two instructions that take the frame down.
	for _, adjust := range fr.epilogues {
		pop := adjust.Link
		adjust.As, adjust.From = x86.ALEAVEQ, obj.Addr{}
		adjust.Spadj += pop.Spadj
		adjust.Link = pop.Link
	}
	for _, call := range fr.calls {
		next := form.NextInstruction(call)
		if next == nil {
			continue
		}
		restore := obj.Appendp(call, base.Ctxt.NewProg)
		restore.As = x86.ALEAQ
		restore.From = obj.Addr{Type: obj.TYPE_MEM, Reg: x86.REG_SP, Offset: fr.distance}
		restore.To = obj.Addr{Type: obj.TYPE_REG, Reg: x86.REG_BP}
		restore.Pos = next.Pos.WithNotStmt() // so the return address keeps its line
	}
}

func offsetBytes(offset int64) int {
	if offset == int64(int8(offset)) {
		return 1
	}
	return 4
}
