//go:build mlpolicy_hook

package inlining

// A body that is inlined beyond stock brings its variables into the caller's frame, and leaves its stack check behind.
// This file finds out how large that part of the frame is, and keeps the caller's own check.

import (
	"internal/abi"
	"internal/buildcfg"
	"strings"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/objw"
	"cmd/compile/internal/types"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// compileEarly settles and compiles one of this package's functions before its turn, so that its frame is known.
// It reports false if fn has no code, or is still being settled further up a cycle of calls.
func (p *point) compileEarly(fn *ir.Func) bool {
	if len(fn.Body) == 0 { // an instance that another package compiled
		return false
	}
	if holder := p.byFunc[fn]; holder != nil {
		if holder.state == settling {
			return false
		}
		p.settleCaller(holder)
	}
	p.compile(fn)
	return fn.LSym != nil && fn.LSym.Size > 0
}

// measureCopy fills in what the copy of c's callee would add to the caller's frame, and whether the callee checks its stack.
//
// Nothing of this may go into export data. A frame depends on the back end's flags, and a plugin
// loads only into a host whose export data is the same as its own.
func (p *point) measureCopy(c *call, imported bool) {
	// A function keeps its parameters and results in its caller's frame, where all calls share one area. Each copy has its own.
	c.Copy.Frame = max(p.localBytes(c)+c.ArgumentBytes, c.Copy.Layout.Memory)
	c.Copy.DropsCheck = imported || !c.callee.LSym.NoSplit()
}

// localBytes returns the room that c's callee needs for its variables and spills, if no call in it is declined.
// A copy needs that much, since it may keep a call inlined that the function itself has put back.
func (p *point) localBytes(c *call) int32 {
	if _, imported := p.summaries[c.callee]; imported || !p.compileEarly(c.callee) {
		return c.Callee.Body.LocalWords * int32(types.PtrSize)
	}
	bytes, known := p.locals[c.callee]
	if known {
		return bytes
	}
	const framePointer = 8
	// The room for the arguments of its calls is not added to the caller's, but shared with it.
	own := max(c.callee.LSym.Func().Locals-c.Callee.Layout.Arguments-framePointer, 0)
	p.locals[c.callee] = own // which also ends a cycle
	if holder := p.byFunc[c.callee]; holder != nil {
		for _, inner := range holder.calls {
			if inner.Default && !inner.kept {
				p.locals[c.callee] = max(p.locals[c.callee], own+p.localBytes(inner))
			}
		}
	}
	return p.locals[c.callee]
}

// keepStackCheck stops the assembler from dropping the stack check of a function that only inlining beyond stock has
// made a leaf. A loop that calls it could then not be preempted, and its frame would count against the limit of every
// nosplit function that calls it. A call that is never reached is enough.
func (p *point) keepStackCheck(pp *objw.Progs) {
	fn := pp.CurFunc
	// On wasm no function loses its check.
	if !p.enlarged[fn] || buildcfg.GOARCH == "wasm" || fn.Pragma&ir.Nosplit != 0 || pp.Text.To.Offset >= abi.StackSmall {
		return
	}
	for prog := range form.From(pp.Text) {
		// The assembler overlooks the calls of those of the runtime's functions that only panic.
		if prog.As == obj.ACALL && (prog.To.Sym == nil || !strings.HasPrefix(prog.To.Sym.Name, "runtime.panic")) {
			return
		}
	}
	unreachable := pp.Prog(obj.ACALL)
	unreachable.To = obj.Addr{Type: obj.TYPE_MEM, Name: obj.NAME_EXTERN, Sym: ir.Syms.Goschedguarded}
}
