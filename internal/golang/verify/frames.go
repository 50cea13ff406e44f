package verify

// On arm64, a compact function jumps to routines that set up its frame, take it down and grow its stack. This file reads each
// such jump as what it stands for, so that the other checks see the stock flow, and checks the promise of the stack's depth.

import (
	"regexp"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

var (
	sharedPrologue = regexp.MustCompile(`^runtime\.prologue\d+$`)
	sharedEpilogue = regexp.MustCompile(`^runtime\.epilogue\d+$`)
)

// A sharedJump is an instruction that leaves part of a function's work to a routine.
type sharedJump struct {
	at      int
	routine *function
}

// readSharedFrame reports whether an instruction jumps to a shared prologue or epilogue. The first goes on to the address
// that the instruction before has computed, or to the next instruction if the stack must grow. The second returns.
func (fn *function) readSharedFrame(code []machine.Instruction, i int, callee *function) bool {
	switch {
	case code[i].Kind != machine.Jump:
		return false
	case sharedEpilogue.MatchString(callee.Name):
		code[i].Kind = machine.Return
	case sharedPrologue.MatchString(callee.Name) && i > 0:
		code[i].Kind, code[i].Target = machine.Branch, code[i-1].Target
	default:
		return false
	}
	fn.shared = append(fn.shared, sharedJump{i, callee})
	return true
}

// readSharedGrowth notes a jump to a routine that grows the stack. A branch back just before it
// is how the function starts over afterwards, and so is no loop.
func (fn *function) readSharedGrowth(code []machine.Instruction, i int, callee *function) {
	if fn.Assembly || code[i].Kind != machine.Jump {
		return
	}
	fn.shared = append(fn.shared, sharedJump{i, callee})
	if i > 0 && code[i-1].Kind == machine.Branch && code[i-1].Target == fn.Entry {
		code[i-1].Kind = machine.Plain
	}
}

// checkStackDepth guards the table by which the runtime finds each frame's caller.
func checkStackDepth(c *comparison, f *findings) {
	inParallel(c.roots, func(_ int, root *pair) {
		fn := root.bodies[ours].fn
		if fn.Assembly {
			return
		}
		want := make(map[int]int32) // by instruction
		for i, in := range fn.flow.Code {
			if in.Kind == machine.Return {
				want[i] = 0
			}
		}
		for _, jump := range fn.shared {
			want[jump.at] = jump.routine.Depths.At(0)
			if in := fn.flow.Code[jump.at]; in.Kind == machine.Branch {
				if !fn.Holds(in.Target) {
					f.breach(fn.Name, "%s has no address in it to go on at", jump.routine.Name)
					return
				}
				want[fn.flow.IndexAt(uint32(in.Target-fn.Entry))] = int32(jump.routine.Frame)
			}
		}
		f.checked.Add(int64(len(want)))
		for i, in := range fn.flow.Code {
			if depth, known := want[i]; known && depth != fn.Depths.At(in.Offset) {
				f.breach(fn.Name, "the stack is %d bytes deep at +%#x, but the runtime says %d", depth, in.Offset, fn.Depths.At(in.Offset))
				return
			}
		}
	})
}
