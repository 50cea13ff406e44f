//go:build mlpolicy_hook

package amd64

// Most functions take their first arguments a word each, in the same registers, and save them in the same places
// while their stack grows. So the runtime gets one routine to save, and one to load, each number of such words.

import (
	"fmt"

	"cmd/compile/internal/base"
	"cmd/compile/internal/objw"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// argumentRegisters lists them in the order of Go's calling convention.
var argumentRegisters = []int16{
	x86.REG_AX, x86.REG_BX, x86.REG_CX, x86.REG_DI, x86.REG_SI, x86.REG_R8, x86.REG_R9, x86.REG_R10, x86.REG_R11,
}

func saveRoutine(entry string, words int) string { return fmt.Sprintf("%s_save%d", entry, words) }
func loadRoutine(words int) string               { return fmt.Sprintf("%s_load%d", form.Morestack, words) }

// sharedWords returns how many of the first arguments have a word each, in the usual register and place.
func sharedWords(saves []*obj.Prog) int {
	for i, save := range saves {
		offset := int64(wordSize * (1 + i)) // above the return address
		usual := i < len(argumentRegisters) && save.From.Reg == argumentRegisters[i] && save.To.Offset == offset
		alone := i+1 == len(saves) || saves[i+1].To.Offset >= offset+wordSize
		if !usual || !alone {
			return i
		}
	}
	return len(saves)
}

// DefineRoutines defines the routines that save and load arguments, and those that grow the stack.
func (Arch) DefineRoutines() {
	if base.Ctxt.Flag_dynlink {
		return
	}
	// Two return addresses lie between a routine's SP and the arguments: its own, and that of its caller.
	slot := func(i int) obj.Addr {
		return obj.Addr{Type: obj.TYPE_MEM, Reg: x86.REG_SP, Offset: int64(wordSize * (2 + i))}
	}
	register := func(i int) obj.Addr { return obj.Addr{Type: obj.TYPE_REG, Reg: argumentRegisters[i]} }
	for words := 1; words <= len(argumentRegisters); words++ {
		for _, entry := range []string{form.Morestack, form.MorestackNoContext} {
			defineMoves(saveRoutine(entry, words), words, register, slot, form.Function(entry))
			defineGrowRoutine(entry, words)
		}
		defineMoves(loadRoutine(words), words, slot, register, obj.Addr{})
	}
}

// defineMoves defines a routine that moves some words, and then jumps to next or, if that is empty, returns.
func defineMoves(name string, words int, from, to func(int) obj.Addr, next obj.Addr) {
	form.DefineRoutine(name, func(pp *objw.Progs) {
		for i := range words {
			move := pp.Prog(x86.AMOVQ)
			move.From, move.To = from(i), to(i)
		}
		pp.Prog(obj.ARET).To = next
	})
}
