//go:build mlpolicy_hook

// Package outlining is the decision point of outlining, inside the compiler.
//
// What is worth a routine depends on the whole package, but the back end takes one function at a time. So:
//
//  1. Each function goes through the back end until it has its prologue and its shape. There it is held,
//     with all that its debug information will need (debug.go), and its blocks are described (features.go).
//  2. When all have come that far, one worker searches them in the order of their names, asks the
//     policy about each block that has a repeat, and outlines those that it may (choose.go).
//  3. The assembler then encodes the functions, and writes their tables and debug information as it always does.
//
// Package form has the search and the edit.
package outlining

import (
	"cmp"
	"internal/buildcfg"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"cmd/compile/internal/base"
	"cmd/compile/internal/gc"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/objw"
	"cmd/compile/internal/ssa"
	"cmd/compile/internal/ssagen"
	"cmd/compile/internal/types"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/outline"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

type point struct {
	host   *host.Host
	arch   form.Outliner
	policy outline.Policy

	mu sync.Mutex
	// batch has the functions that the back end is working on. It is nil for those that the inliner compiles before their turn.
	batch map[*obj.LSym]*function
}

// A function is one of the batch.
type function struct {
	callsite.Holder
	ir *ir.Func
	// held is set if it waits to be encoded, and whenEncoded is what must follow that.
	held        bool
	whenEncoded func()

	pieces []form.Piece
	blocks []callsite.Block // by their numbers
	// absorbed has what lies within an outlined sequence, after its first instruction, and gives the call that does its work.
	absorbed map[*obj.Prog]*obj.Prog
}

// Install plugs the point into the compiler. Code shape must be there already.
func Install(h *host.Host) error {
	arch, ok := machine.For(buildcfg.GOARCH).(form.Outliner)
	if h.Stock || !ok {
		return nil
	}
	session, err := h.Open(outline.Point)
	if err != nil || !session.HasModel() && !h.Plan.Has(outline.Outline) {
		return err
	}
	p := &point{host: h, arch: arch, policy: outline.Policy{Session: session}}
	gc.CompileBatch = p.compileBatch
	ssagen.AfterCodeGen = p.add
	ssagen.WhenEncoded = p.whenEncoded
	obj.Postpones = p.hold
	obj.Policy = unpaddedRoutines{obj.Policy}
	return nil
}

// unpaddedRoutines leaves all but the routines to another shaper.
type unpaddedRoutines struct{ obj.Shaper }

func (u unpaddedRoutines) PadsJumps(s *obj.LSym) bool {
	return !symbol.IsOutlined(s.Name) && u.Shaper.PadsJumps(s)
}

// compileBatch takes the place of compile, which sends all waiting functions through the back end.
func (p *point) compileBatch(compile func()) {
	// In a shared library a call may go through the dynamic linker, which does not keep every register.
	if base.Ctxt.Flag_dynlink || base.Ctxt.Flag_linkshared {
		compile()
		return
	}
	p.batch, objw.KeepProgs = make(map[*obj.LSym]*function), true
	compile()
	funcs := slices.SortedFunc(maps.Values(p.batch), func(a, b *function) int {
		return cmp.Or(cmp.Compare(a.ir.LSym.Name, b.ir.LSym.Name), cmp.Compare(a.ir.ABI, b.ir.ABI))
	})
	p.batch, objw.KeepProgs = nil, false

	var held []*function
	for _, f := range funcs {
		if f.held {
			held = append(held, f)
			continue
		}
		if outline.Forbids(&f.Holder) {
			p.policy.RecordForbidden(&f.Holder)
		}
		f.release()
	}
	p.outline(held)
	encodeAll(held)
}

// add puts a function in the batch, if the policy may have a say in it.
func (p *point) add(code *ssa.Func, pp *objw.Progs) {
	if p.batch == nil {
		return
	}
	f := &function{ir: pp.CurFunc, Holder: p.describeHolder(pp.CurFunc)}
	if !p.policy.HasModel() && f.Verb == "" {
		return
	}
	if base.Ctxt.Flag_locationlists && !outline.Forbids(&f.Holder) {
		f.keepDebugInfo(code, pp)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batch[f.ir.LSym] = f
}

func (p *point) lookUp(s *obj.LSym) *function {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.batch[s]
}

// hold reports whether a function that has its shape is to wait for the rest of the batch.
func (p *point) hold(s *obj.LSym) bool {
	f := p.lookUp(s)
	if f == nil {
		return false
	}
	f.PinnedStack = s.NoSplit() || s.NoFrame() || s.Leaf() || s.CFunc() || s.ABI() != obj.ABIInternal
	if outline.Forbids(&f.Holder) {
		return false
	}
	flow := form.NewFlow(s)
	f.pieces = form.Pieces(p.arch, s, flow)
	f.describeBlocks(flow)
	if p.host.SharesReturns(f.ir) {
		form.MergeTails(f.pieces)
	}
	f.held = true
	return true
}

func (p *point) whenEncoded(fn *ir.Func, then func()) {
	if f := p.lookUp(fn.LSym); f != nil && f.held {
		f.whenEncoded = then
		return
	}
	then()
}

// encodeAll finishes the functions that were held, on as many workers as the back end has.
func encodeAll(funcs []*function) {
	setPhase := func(on bool) { obj.Resuming, base.Ctxt.InParallel, types.CalcSizeDisabled = on, on, on }
	setPhase(true)
	defer setPhase(false)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range base.Flag.LowerC {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < len(funcs); i = int(next.Add(1) - 1) {
				funcs[i].encode()
			}
		})
	}
	workers.Wait()
}

func (f *function) encode() {
	obj.Flushplist(base.Ctxt, &obj.Plist{Firstpc: f.ir.LSym.Func().Text, Curfn: f.ir}, nil)
	if f.whenEncoded != nil {
		f.whenEncoded()
	}
	f.release()
}

// release lets go of a function's instructions, unless the compiler is to print them.
func (f *function) release() {
	if !base.Ctxt.CanReuseProgs() {
		return
	}
	info := f.ir.LSym.Func()
	*info.Text, info.InlMarks = obj.Prog{}, nil
	if debug, ok := f.ir.DebugInfo.(*ssa.FuncDebug); ok {
		debug.GetPC = nil
	}
}
