//go:build mlpolicy_hook

package arm64

// Most functions take their first arguments a word each, and save them in the same places while their stack grows.

import (
	"cmd/internal/obj"
	"cmd/internal/obj/arm64"
)

// argumentRegisters is how many Go's calling convention has for integers, from R0 on.
const argumentRegisters = 16

func argumentRegister(i int) int16 { return int16(arm64.REG_R0 + i) }

// argumentSlot is above the word in which the caller keeps its own return address.
func argumentSlot(i int) obj.Addr { return memory(arm64.REGSP, int64(wordSize*(1+i))) }

// passReturnAddress puts the function's return address where morestack expects it.
func passReturnAddress() *obj.Prog {
	return instruction(arm64.AMOVD, register(arm64.REGLINK), register(arm64.REG_R3))
}

// moveArguments returns the instructions that save some words of arguments, and those that load them.
func moveArguments(words int) (saves, loads []*obj.Prog) {
	for i := 0; i < words; i += 2 {
		save, load, registers := arm64.ASTP, arm64.ALDP, registerPair(argumentRegister(i), argumentRegister(i+1))
		if i+1 == words {
			save, load, registers = arm64.AMOVD, arm64.AMOVD, register(argumentRegister(i))
		}
		saves = append(saves, instruction(save, registers, argumentSlot(i)))
		loads = append(loads, instruction(load, argumentSlot(i), registers))
	}
	return saves, loads
}

// sharedSaves returns how many of a function's first saves are of arguments that have a word each,
// in the usual register and place, and how many words those are.
func sharedSaves(saves []*obj.Prog) (count, words int) {
	for i, save := range saves {
		end, usual := words+1, register(argumentRegister(words))
		if save.As == arm64.ASTP {
			end, usual = words+2, registerPair(argumentRegister(words), argumentRegister(words+1))
		}
		alone := i+1 == len(saves) || saves[i+1].To.Offset >= argumentSlot(end).Offset
		if end > argumentRegisters || save.From != usual || save.To != argumentSlot(words) || !alone {
			return i, words
		}
		words = end
	}
	return len(saves), words
}

// undoes reports whether a load brings back just what a save put away.
func undoes(save, load *obj.Prog) bool { return save.From == load.To && save.To == load.From }
