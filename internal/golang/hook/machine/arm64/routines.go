//go:build mlpolicy_hook

package arm64

// The runtime gets routines that set up and take down each size of frame, and that grow the stack for each number of arguments.
// Functions reach them by a jump and not by a call, so the link register keeps the function's own return address.
// To whoever unwinds the stack, a routine then looks like the function itself, at every instruction.

import (
	"fmt"
	"internal/abi"
	"slices"

	"cmd/compile/internal/base"
	"cmd/compile/internal/objw"
	"cmd/internal/obj"
	"cmd/internal/obj/arm64"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

const (
	// link has the address that a routine goes back to. No argument is in it, and no trampoline of a linker changes it.
	link = arm64.REG_R19
	// resumedAt is where the runtime's gogo leaves the address at which it resumes a goroutine.
	resumedAt = arm64.REG_R6

	// Larger frames are too rare for a routine to pay. An epilogue is used more often than a prologue.
	largestSharedPrologue, largestSharedFrame = 384, 1024
)

func prologueRoutine(size int64) string { return fmt.Sprintf("runtime.prologue%d", size) }
func epilogueRoutine(size int64) string { return fmt.Sprintf("runtime.epilogue%d", size) }

func growRoutine(entry string, words int) string { return fmt.Sprintf("%s_args%d", entry, words) }

// hasRoutines reports whether the code being compiled can jump to them. In a shared library, the jump would go through the loader.
func hasRoutines() bool { return !base.Ctxt.Flag_dynlink && !base.Ctxt.Flag_linkshared }

func isSharedFrame(size int64) bool {
	return 0 < size && size <= largestSharedFrame && size%frameAlignment == 0
}

// DefineRoutines defines them all.
func (Arch) DefineRoutines() {
	if base.Ctxt.Flag_dynlink {
		return
	}
	for size := int64(frameAlignment); size <= largestSharedFrame; size += frameAlignment {
		if size <= largestSharedPrologue {
			defineRoutine(prologueRoutine(size), hideFromTraces, enter(size))
		}
		defineRoutine(epilogueRoutine(size), hideFromTraces, leave(size))
	}
	for _, entry := range []string{form.Morestack, form.MorestackNoContext} {
		for words := range argumentRegisters + 1 {
			defineRoutine(growRoutine(entry, words), endTraces, grow(entry, words))
		}
	}
}

func defineRoutine(name string, mark func(*obj.LSym), code []*obj.Prog) {
	form.DefineRoutine(name, func(pp *objw.Progs) {
		// The linker would otherwise add the routine's frame to that of a nosplit function, though they are the same one.
		pp.Text.From.Sym.Set(obj.AttrNoSplit, false)
		mark(pp.Text.From.Sym)
		for _, p := range code {
			p.Pos = pp.Text.Pos
		}
		form.Link(slices.Concat([]*obj.Prog{pp.Text}, code)...)
	})
}

// hideFromTraces makes a routine a wrapper, so that profiles have no new names. Its time goes to the call of the function.
func hideFromTraces(s *obj.LSym) {
	s.Set(obj.AttrWrapper, true)
	s.Func().FuncID = abi.FuncIDWrapper
}

// endTraces stops a profile's trace at a routine, as at morestack, for which the link register is not the usual one.
func endTraces(s *obj.LSym) { s.Func().FuncFlag |= abi.FuncFlagSPWrite }

// enter sets a frame up and goes to the link. If the stack is too small it goes to the instruction before, with "not equal" in the flags.
func enter(size int64) []*obj.Prog {
	noRoom := arithmetic(arm64.ASUBS, instructionSize, link, arm64.REGRT2)
	return slices.Concat(
		compareWithGuard(size),
		[]*obj.Prog{branch(arm64.ABLS, noRoom)},
		pushFrame(size),
		[]*obj.Prog{deepening(jumpThrough(link), -size), noRoom, jumpThrough(arm64.REGRT2)},
	)
}

// leave starts with the function's frame on the stack, and returns for it.
func leave(size int64) []*obj.Prog {
	inherit := deepening(instruction(obj.ANOP, obj.Addr{}, obj.Addr{}), size)
	return slices.Concat([]*obj.Prog{inherit}, popFrame(size), []*obj.Prog{instruction(obj.ARET, obj.Addr{}, obj.Addr{})})
}

// grow is entered twice, by a jump that is just before the link. With "not equal" in the flags, it saves the arguments and
// has morestack return to that jump, where the function's own tables describe them. The runtime's gogo sets "equal".
// The second time, it loads them and goes to the instruction before the jump, with the link and the flags as they were.
func grow(entry string, words int) []*obj.Prog {
	saves, loads := moveArguments(words)
	resume := arithmetic(arm64.AADD, instructionSize, resumedAt, link)
	return slices.Concat(
		[]*obj.Prog{branch(arm64.ABEQ, resume)},
		saves,
		[]*obj.Prog{passReturnAddress(), arithmetic(arm64.ASUB, instructionSize, link, arm64.REGLINK), jumpToRoutine(entry), resume},
		loads,
		[]*obj.Prog{arithmetic(arm64.ASUB, 2*instructionSize, link, arm64.REGRT2), jumpThrough(arm64.REGRT2)},
	)
}
