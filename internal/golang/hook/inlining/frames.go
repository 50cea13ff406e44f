//go:build mlpolicy_hook

package inlining

import (
	"internal/abi"
	"internal/buildcfg"
	"strings"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/objw"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
)

// measureFrame sets the Frame in the layout of one of this package's functions, which it settles and
// compiles for that purpose. It reports false if fn is still being settled, further up a cycle of calls.
func (p *point) measureFrame(fn *ir.Func) bool {
	if holder := p.byFunc[fn]; holder != nil {
		if holder.state == settling {
			return false
		}
		p.settleCaller(holder)
	}
	p.compile(fn)
	return p.noteFrame(fn)
}

// noteFrame reports false if fn has not been compiled.
func (p *point) noteFrame(fn *ir.Func) bool {
	if fn.LSym == nil || fn.LSym.Size == 0 {
		return false
	}
	f := p.funcs[fn]
	f.Layout.Frame = fn.LSym.Func().Locals
	if holder := p.byFunc[fn]; holder != nil {
		// Each copy pays for what is inlined in it, call by call.
		f.Layout.Frame = max(f.Layout.Frame-holder.AddedFrame, f.Layout.Frame/2)
	}
	return true
}

// keepStackCheck stops the assembler from dropping the stack check of a function that only inlining beyond
// stock has made a leaf. Its frame would then count against the limit of every nosplit function that calls it.
func (p *point) keepStackCheck(pp *objw.Progs) {
	holder := p.byFunc[pp.CurFunc]
	// On wasm no function loses its check.
	if holder == nil || buildcfg.GOARCH == "wasm" {
		return
	}
	byBundledProfile := p.host.Config.BundledProfile && holder.Is(callsite.HasHotCall)
	if holder.MovedCost+holder.CopiedCost == 0 && !byBundledProfile {
		return
	}
	frame := pp.Text.To.Offset
	needsStack := frame > 0
	for prog := pp.Text; prog != nil; prog = prog.Link {
		if prog.As != obj.ACALL {
			continue
		}
		// The assembler overlooks calls of some of the runtime's functions, such as those that panic.
		if prog.To.Sym == nil || !strings.HasPrefix(prog.To.Sym.Name, "runtime.") {
			return
		}
		needsStack = true
	}
	if needsStack && frame < abi.StackSmall {
		unreachable := pp.Prog(obj.ACALL)
		unreachable.To = obj.Addr{Type: obj.TYPE_MEM, Name: obj.NAME_EXTERN, Sym: ir.Syms.Goschedguarded}
	}
}
