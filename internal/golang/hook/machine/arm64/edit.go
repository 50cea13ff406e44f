//go:build mlpolicy_hook

package arm64

import (
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// longestTailed is a number of instructions that surely take less than 1 MB. In a longer function, the assembler
// may lengthen a branch or put constants between any two instructions, while the routines count on distances.
const longestTailed = 1 << 14

// Edit makes the compact forms of the body, of the returns and of the entry.
func (Arch) Edit(f *form.Func) {
	if f.Compact[goshape.Encoding] {
		shortenInstructions(f.Sym)
	}
	if !hasRoutines() {
		return
	}
	if f.Compact[goshape.Epilogue] {
		shareEpilogues(f.Sym)
	}
	if f.Compact[goshape.Prologue] || f.Compact[goshape.ArgumentSaves] || f.Compact[goshape.StackCheck] {
		compactEntry(f)
	}
}

func compactEntry(f *form.Func) {
	c := parseStackCheck(f.Sym)
	if c == nil || length(f.Sym) > longestTailed {
		return
	}
	if f.Compact[goshape.Prologue] && c.sharePrologue() {
		return
	}
	if f.Compact[goshape.ArgumentSaves] {
		c.shareSaves()
	}
	if f.Compact[goshape.StackCheck] {
		c.moveToStart()
	}
}

func length(s *obj.LSym) (instructions int) {
	for p := range form.From(s.Func().Text) {
		if takesRoom(p) {
			instructions++
		}
	}
	return instructions
}
