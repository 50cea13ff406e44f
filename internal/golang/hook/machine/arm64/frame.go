//go:build mlpolicy_hook

package arm64

// This file has the code with which the stock compiler checks the stack, sets a frame up and takes it down.
// It depends only on the frame's size.

import (
	"internal/abi"

	"cmd/internal/obj"
	"cmd/internal/obj/arm64"
)

const (
	frameAlignment = 16
	// largestIndexedFrame is the most by which one load or store can move SP.
	largestIndexedFrame = 0xf0
	// stackGuardOffset is that of the field stackguard0 in the runtime's type g.
	stackGuardOffset = 2 * wordSize
)

// compareWithGuard leaves "lower or same" in the flags if the stack has no room for a frame, of at most [abi.StackBig] bytes.
func compareWithGuard(size int64) []*obj.Prog {
	guard := register(arm64.REGRT1)
	load := instruction(arm64.AMOVD, memory(arm64.REGG, stackGuardOffset), guard)
	if size <= abi.StackSmall {
		return []*obj.Prog{load, compare(guard, arm64.REGSP)}
	}
	return []*obj.Prog{load, arithmetic(arm64.ASUB, size-abi.StackSmall, arm64.REGSP, arm64.REGRT2), compare(guard, arm64.REGRT2)}
}

// pushFrame saves the return address no later than it moves SP, so a signal finds it where the runtime's tables say.
func pushFrame(size int64) []*obj.Prog {
	setFramePointer := arithmetic(arm64.ASUB, wordSize, arm64.REGSP, arm64.REGFP)
	if size > largestIndexedFrame {
		return []*obj.Prog{
			arithmetic(arm64.ASUB, size, arm64.REGSP, arm64.REG_R20),
			instruction(arm64.ASTP, registerPair(arm64.REGFP, arm64.REGLINK), memory(arm64.REG_R20, -wordSize)),
			deepening(instruction(arm64.AMOVD, register(arm64.REG_R20), register(arm64.REGSP)), size),
			setFramePointer,
		}
	}
	push := instruction(arm64.AMOVD, register(arm64.REGLINK), memory(arm64.REGSP, -size))
	push.Scond = arm64.C_XPRE
	return []*obj.Prog{
		deepening(push, size),
		instruction(arm64.AMOVD, register(arm64.REGFP), memory(arm64.REGSP, -wordSize)),
		setFramePointer,
	}
}

// popFrame is all of an epilogue but its RET.
func popFrame(size int64) []*obj.Prog {
	if size > largestIndexedFrame {
		return []*obj.Prog{
			instruction(arm64.ALDP, memory(arm64.REGSP, -wordSize), registerPair(arm64.REGFP, arm64.REGLINK)),
			deepening(instruction(arm64.AADD, constant(size), register(arm64.REGSP)), -size),
		}
	}
	pop := instruction(arm64.AMOVD, memory(arm64.REGSP, size), register(arm64.REGLINK))
	pop.Scond = arm64.C_XPOST
	return []*obj.Prog{
		instruction(arm64.AMOVD, memory(arm64.REGSP, -wordSize), register(arm64.REGFP)),
		deepening(pop, -size),
	}
}
