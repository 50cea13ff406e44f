//go:build mlpolicy_hook

package shaping

import (
	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"
)

// On amd64 an offset from -128 to 127 takes one byte, and any other takes four. An address from SP takes
// one more than an address from the frame pointer, BP, which the stock compiler keeps but does not use.
// A frame runs down from BP: first the variables with pointers, then the others, then the arguments of calls.

// slotPriorities puts the variables that are used most, for their size, nearest to their end of the frame.
func slotPriorities(accesses map[*ir.Name]int) map[*ir.Name]float64 {
	priority := make(map[*ir.Name]float64, len(accesses))
	for name, count := range accesses {
		density := float64(count) / float64(max(name.Type().Size(), 1))
		if !name.Type().HasPointers() {
			density = -density
		}
		priority[name] = density
	}
	return priority
}

// addressFromFramePointer rewrites the addresses in a function's frame that are shorter from BP, and the epilogues.
//
// BP is good for the whole body: every Go function restores it, and the runtime adjusts it when it
// moves the stack or resumes after a panic. Its own profiler and tracer rely on that.
func addressFromFramePointer(s *obj.LSym) {
	if s.NoFrame() || s.ABI() != obj.ABIInternal {
		return
	}
	// The scheduler's own code may be resumed without BP, as mstart0 is when its thread ends.
	if base.Flag.CompilingRuntime && (s.NoSplit() || s.CFunc()) {
		return
	}
	// When a recovered panic goes back to Goexit, the runtime sets BP for the frame that recovered.
	if s.Name == "runtime.Goexit" {
		return
	}
	frame := int64(s.Func().Locals) // with the saved BP
	var body []*obj.Prog
	var depth int64
	for p := s.Func().Text; p != nil; p = p.Link {
		if depth == frame {
			if callsAssembly(p) {
				return
			}
			body = append(body, p)
		}
		depth += int64(p.Spadj)
	}
	distance := frame - int64(types.PtrSize) // from SP up to BP
	for _, p := range body {
		rebase(&p.From, distance)
		rebase(&p.To, distance)
		for i := range p.RestArgs {
			rebase(&p.RestArgs[i].Addr, distance)
		}
		if p.As == x86.AADJSP && p.Link.As == x86.APOPQ {
			leave(p)
		}
	}
}

// leave puts one byte in place of the two instructions that take a frame down.
func leave(adjust *obj.Prog) {
	pop := adjust.Link
	adjust.As, adjust.From = x86.ALEAVEQ, obj.Addr{}
	adjust.Spadj += pop.Spadj
	adjust.Link = pop.Link
}

// callsAssembly reports whether p calls a function of the ABI that assembly uses.
// Some such functions overwrite BP, which under the stock compiler harms only profiles.
func callsAssembly(p *obj.Prog) bool {
	return p.As == obj.ACALL && p.To.Sym != nil && p.To.Sym.ABI() == obj.ABI0
}

func rebase(a *obj.Addr, distance int64) {
	if !inFrame(a, x86.REG_SP) {
		return
	}
	offset := a.Offset - distance
	fromSP := offsetBytes(a.Offset)
	if a.Offset == 0 {
		fromSP = 0
	}
	if a.Index == x86.REG_NONE {
		fromSP++ // with an index, both have that byte
	}
	if offsetBytes(offset) < fromSP {
		a.Name, a.Sym = obj.NAME_NONE, nil
		a.Reg, a.Offset = x86.REG_BP, offset
	}
}

// inFrame reports whether an operand is memory in the frame, given the architecture's stack pointer.
func inFrame(a *obj.Addr, sp int16) bool {
	return a.Type == obj.TYPE_MEM && (a.Name == obj.NAME_AUTO || a.Name == obj.NAME_PARAM || a.Name == obj.NAME_NONE && a.Reg == sp)
}

func offsetBytes(offset int64) int {
	if offset == int64(int8(offset)) {
		return 1
	}
	return 4
}
