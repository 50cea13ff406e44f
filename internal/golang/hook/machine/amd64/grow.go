//go:build mlpolicy_hook

package amd64

// Where a frame is small and the shared routines can save all of a function's arguments, one call does for its stack check's tail:
//
//	start: CMPQ SP, 16(R14)
//	       JHI  body
//	again: CALL runtime.morestack_grow3    // for 3 words
//	body:
//
// The routine runs twice. First it makes its return address point at the call, and goes on to save the arguments and grow
// the stack. So the scheduler records "again" as the place to resume the goroutine. Nothing else records that place,
// since no call returns there. When the routine finds it in the record, it clears that, loads the arguments and returns to the start.
// The goroutine cannot be preempted from the comparison to the end of the call, so the record cannot change in between.

import (
	"fmt"
	"slices"

	"cmd/compile/internal/base"
	"cmd/compile/internal/objw"
	"cmd/compile/internal/types"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// These are the sizes of instructions.
const (
	callBytes  = 5
	checkBytes = 6 // of the comparison and its branch; a function whose jumps are padded is aligned, so has no padding there
)

func growRoutine(entry string, words int) string { return fmt.Sprintf("%s_grow%d", entry, words) }

// callGrowRoutine makes the whole tail one call, which is to follow the branch.
func (c *stackCheck) callGrowRoutine() {
	c.call.To.Sym = base.Ctxt.Lookup(growRoutine(c.call.To.Sym.Name, len(c.saves)))
	c.saves, c.loads, c.again = nil, nil, nil
}

func defineGrowRoutine(entry string, words int) {
	var (
		returnAddress = obj.Addr{Type: obj.TYPE_MEM, Reg: x86.REG_SP}
		resumeAt      = obj.Addr{Type: obj.TYPE_MEM, Reg: x86.REGG, Offset: offsetInGoroutine("sched", "pc")}
		again         = obj.Addr{Type: obj.TYPE_REG, Reg: x86.REGENTRYTMP0}
	)
	constant := func(n int) obj.Addr { return obj.Addr{Type: obj.TYPE_CONST, Offset: int64(n)} }
	form.DefineRoutine(growRoutine(entry, words), func(pp *objw.Progs) {
		emit := func(as obj.As, from, to obj.Addr) *obj.Prog {
			p := pp.Prog(as)
			p.From, p.To = from, to
			return p
		}
		emit(x86.ASUBQ, constant(callBytes), returnAddress)
		emit(x86.AMOVQ, returnAddress, again)
		emit(x86.ACMPQ, again, resumeAt)
		ifResumed := pp.Prog(x86.AJEQ)
		pp.Prog(obj.ARET).To = form.Function(saveRoutine(entry, words))

		resumed := emit(x86.AANDQ, constant(0), resumeAt)
		emit(x86.ASUBQ, constant(checkBytes), returnAddress)
		pp.Prog(obj.ARET).To = form.Function(loadRoutine(words))
		form.JumpTo(ifResumed, x86.AJEQ, resumed)
	})
}

// offsetInGoroutine returns that of a field in the type g, by its path. Only package runtime has that type.
func offsetInGoroutine(path ...string) (offset int64) {
	t := types.LocalPkg.Lookup("g").Def.Type()
	types.CalcSize(t)
	for _, name := range path {
		i := slices.IndexFunc(t.Fields(), func(f *types.Field) bool { return f.Sym.Name == name })
		if i < 0 {
			base.Fatalf("mlpolicy: the runtime's type %v has no field %s", t, name)
		}
		offset += t.Field(i).Offset
		t = t.Field(i).Type
	}
	return offset
}
