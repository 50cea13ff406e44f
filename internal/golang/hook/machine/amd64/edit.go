//go:build mlpolicy_hook

package amd64

import (
	"cmd/compile/internal/base"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

const wordSize = 8

// Edit makes the compact forms of the frame, the stack check and single instructions.
func (Arch) Edit(f *form.Func) {
	if f.Compact[goshape.StackLayout] {
		addressFromFramePointer(f)
	}
	if f.Compact[goshape.StackCheck] || f.Compact[goshape.ArgumentSaves] {
		compactStackCheck(f)
	}
	if f.Compact[goshape.Encoding] {
		shortenInstructions(f.Sym)
		renameScratch(f)
	}
	padLastReturn(f.Sym)
}

// padLastReturn puts a byte after a return that ends a function, since the next function may follow with no padding.
// The runtime records an instruction by its address plus one, and would then take the return for that function's.
func padLastReturn(s *obj.LSym) {
	const trap = 0xcc
	last := s.Func().Text
	for next := last; next != nil; next = form.NextInstruction(last) {
		last = next
	}
	if last.As != obj.ARET {
		return
	}
	last.Spadj = 0 // nothing follows that has the frame
	padding := obj.Appendp(last, base.Ctxt.NewProg)
	padding.As, padding.From = x86.ABYTE, obj.Addr{Type: obj.TYPE_CONST, Offset: trap}
	padding.Pos = last.Pos.WithNotStmt()
}
