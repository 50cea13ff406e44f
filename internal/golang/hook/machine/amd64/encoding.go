//go:build mlpolicy_hook

package amd64

// Some instructions have a shorter twin that the stock compiler does not use:
//
//	LEAQ type:int(SB), AX    7 bytes      MOVL   $type:int(SB), AX    5 bytes
//	MOVQ $0, 8(AX)           8 bytes      MOVLPS X15, 8(AX)           5 bytes
//	MOVUPS (AX), X14         4 bytes      MOVUPS (AX), X7             3 bytes
//
// Both take the same time. Each replaces one instruction by one, so lines, faults and the debugger's view of registers stay.

import (
	"internal/buildcfg"
	"strings"

	"cmd/compile/internal/base"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

func shortenInstructions(s *obj.LSym) {
	// A Linux executable that is not position-independent lies in the first 2 GB of memory.
	hasLowAddresses := buildcfg.GOOS == "linux" && !base.Ctxt.Flag_shared && !base.Ctxt.Flag_dynlink && !base.Ctxt.Flag_linkshared
	// Go's calling convention keeps X15 at zero, but Plan 9 allows no such register in its signal handlers.
	hasZeroRegister := s.ABI() == obj.ABIInternal && buildcfg.GOOS != "plan9"

	for p := range form.From(s.Func().Text) {
		switch {
		case hasLowAddresses && p.As == x86.ALEAQ && namesLinkedSymbol(&p.From):
			p.As, p.From.Type = x86.AMOVL, obj.TYPE_ADDR
		case hasZeroRegister && p.As == x86.AMOVQ && isZero(&p.From) && p.To.Type == obj.TYPE_MEM:
			p.As, p.From = x86.AMOVLPS, obj.Addr{Type: obj.TYPE_REG, Reg: x86.REG_X15}
		}
	}
}

// renameScratch replaces X14, through which the compiler copies memory, with a register that needs no prefix.
func renameScratch(f *form.Func) {
	const scratch, spare = x86.REG_X14, x86.REG_X7
	if f.Allocated[scratch] || f.Allocated[spare] {
		return
	}
	var operands []*obj.Addr
	for p := range form.From(f.Sym.Func().Text) {
		for _, a := range []*obj.Addr{&p.From, &p.To} {
			switch {
			case a.Reg == spare || a.Reg == scratch && p.As != x86.AMOVUPS:
				return // that is no copy
			case a.Reg == scratch:
				operands = append(operands, a)
			}
		}
	}
	for _, a := range operands {
		a.Reg = spare
	}
}

// namesLinkedSymbol reports whether an operand is the start of something that surely is in the executable itself.
// A variable may be in a C library. And to index an array, the compiler may take an address outside it.
func namesLinkedSymbol(a *obj.Addr) bool {
	isGlobal := a.Name == obj.NAME_EXTERN || a.Name == obj.NAME_STATIC
	if a.Type != obj.TYPE_MEM || !isGlobal || a.Index != x86.REG_NONE || a.Offset != 0 {
		return false
	}
	name := a.Sym.Name
	isMadeByCompiler := strings.HasPrefix(name, "type:") || strings.HasPrefix(name, "go:") || strings.Contains(name, "..") || strings.HasSuffix(name, "·f")
	return isMadeByCompiler || a.Sym.ABI() == obj.ABIInternal
}

func isZero(a *obj.Addr) bool { return a.Type == obj.TYPE_CONST && a.Offset == 0 }
