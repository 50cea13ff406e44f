//go:build mlpolicy_hook

// Package shaping is the decision point of code shape, inside the compiler.
//
// A function's shape is decided once, after register allocation, and each compact form is then
// applied at the stage that it belongs to:
//
//	the frame is laid out       the order of its slots and of its blocks
//	before the prologue exists  one epilogue
//	before encoding             the architecture's own forms, alignment and jump padding
//	the tables are written      their lines and last ranges, and all forms of WebAssembly
//
// Package machine has the forms, and forms.go applies them.
//
// The back end works on several functions at once, so all that the workers share is behind a lock.
package shaping

import (
	"internal/buildcfg"
	"sync"

	"cmd/compile/internal/gc"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/ssa"
	"cmd/compile/internal/ssagen"
	"cmd/internal/obj"
	"cmd/internal/obj/arm64"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	shaper "github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

type point struct {
	host   *host.Host
	arch   machine.Arch
	policy *shaper.Policy

	mu      sync.Mutex
	decided map[*obj.LSym]*form.Func
}

// Install plugs the point into the compiler.
func Install(h *host.Host) error {
	arch := machine.For(buildcfg.GOARCH)
	if h.Stock || arch == nil {
		return nil
	}
	session, err := h.Open(shaper.Point)
	if err != nil {
		return err
	}
	p := &point{host: h, arch: arch, policy: shaper.New(session), decided: make(map[*obj.LSym]*form.Func)}

	ssagen.BeforeFrame = p.decide
	ssagen.BeforeAssembly = append(ssagen.BeforeAssembly, p.beforeAssembly)
	obj.Policy = p
	arm64.PadsEnd = func(s *obj.LSym) bool { return !p.shapeOf(s).Compact[goshape.Encoding] && !symbol.IsOutlined(s.Name) }
	h.Alignment = p.alignment
	h.SharesReturns = func(fn *ir.Func) bool { return p.shapeOf(fn.LSym).Compact[goshape.Epilogue] }
	if _, hasOwnOrder := arch.(machine.BlockOrderer); !hasOwnOrder {
		h.Reordered = func(fn *ir.Func) bool { return p.shapeOf(fn.LSym).Compact[goshape.BlockOrder] }
	}
	gc.AfterBackEnd = p.defineRoutines
	h.OnFinish(p.policy.Finish)
	return nil
}

// decide settles a function's shape, and returns the order of its variables if that is to be compact.
func (p *point) decide(fn *ir.Func, f *ssa.Func) map[*ir.Name]float64 {
	entries := p.host.Match(fn.Sym().Pkg, fn.Sym().Name)
	verb := entries.First(plan.Compact, plan.Fast, plan.Stock)
	if !p.policy.HasModel() && verb != plan.Compact {
		return nil
	}
	code, accesses := p.describe(fn, f)
	code.Verb = verb
	code.Probed = entries.First(plan.Keep) != "" || callsite.NameTraits(fn.Sym().Pkg.Path, fn.Sym().Name)&callsite.Traced != 0
	decided := &form.Func{
		Sym:         fn.LSym,
		Compact:     p.policy.Decide(code, buildcfg.GOARCH),
		MethodCalls: methodCalls(f),
		Allocated:   allocatedRegisters(f),
		IsSampled:   code.Is(callsite.Sampled),
	}

	p.mu.Lock()
	p.decided[fn.LSym] = decided
	p.mu.Unlock()
	if decided.Compact[goshape.BlockOrder] {
		p.orderBlocks(f)
	}
	if !decided.Compact[goshape.StackLayout] {
		return nil
	}
	if arch, ok := p.arch.(machine.SlotOrderer); ok {
		arch.OrderSlots(fn, f, accesses)
		return nil
	}
	return slotPriorities(accesses)
}
