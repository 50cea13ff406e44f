//go:build mlpolicy_hook

// Package shaping is the decision point of code shape, inside the compiler.
//
// A function's shape is decided once, after register allocation, and each compact form is then
// applied at the stage that it belongs to:
//
//	the frame is laid out       the order of its slots
//	before the prologue exists  one epilogue
//	before encoding             the architecture's own forms, alignment and jump padding
//	the tables are written      their last ranges
//
// Package machine has the forms, and forms.go applies them.
//
// The back end works on several functions at once, so each worker borrows a model of its own.
package shaping

import (
	"cmp"
	"encoding/json"
	"fmt"
	"internal/buildcfg"
	"slices"
	"strings"
	"sync"

	"cmd/compile/internal/base"
	"cmd/compile/internal/gc"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/ssa"
	"cmd/compile/internal/ssagen"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	shaper "github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

type point struct {
	host *host.Host
	arch machine.Arch

	mu       sync.Mutex
	idle     []*shaper.Policy
	decided  map[*obj.LSym]*form.Func
	shapes   []wire.Shape
	hasModel bool
}

// Install plugs the point into the compiler.
func Install(h *host.Host) error {
	arch := machine.For(buildcfg.GOARCH)
	if h.Stock || arch == nil {
		return nil
	}
	p := &point{host: h, arch: arch, decided: make(map[*obj.LSym]*form.Func), hasModel: h.HasModel(wire.ShapeFile)}
	first, err := p.newPolicy()
	if err != nil {
		return err
	}
	p.idle = append(p.idle, first)

	ssagen.BeforeFrame = p.decide
	ssagen.BeforeAssembly = append(ssagen.BeforeAssembly, p.beforeAssembly)
	obj.Policy = p
	h.Alignment = p.alignment
	gc.AfterBackEnd = p.defineRoutines
	h.OnFinish(p.finish)
	return nil
}

func (p *point) newPolicy() (*shaper.Policy, error) {
	var model evaluator.Evaluator
	var err error
	if p.hasModel {
		model, err = p.host.Model(wire.ShapeFile)
	}
	if err != nil {
		return nil, err
	}
	policy, err := shaper.New(model)
	if err != nil {
		return nil, err
	}
	policy.Allow = p.allow
	return policy, nil
}

func (p *point) allow(c *callsite.Code, part goshape.Part, id symbol.ID) bool {
	return p.host.Allow(id, func() string {
		fix := plan.Entry{Verb: plan.Fast, Kind: plan.Func, Pattern: symbol.PlainName(c.Name)}
		return fmt.Sprintf("%v  # %s:%d, %v", fix, c.File, c.Line, part)
	})
}

// borrow returns a policy that no other worker is using.
func (p *point) borrow() *shaper.Policy {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		policy := p.idle[last]
		p.idle = p.idle[:last]
		return policy
	}
	policy, err := p.newPolicy()
	if err != nil {
		base.Fatalf("mlpolicy: %v", err)
	}
	return policy
}

// decide settles a function's shape, and returns the order of its variables if that is to be compact.
func (p *point) decide(fn *ir.Func, f *ssa.Func) map[*ir.Name]float64 {
	entries := p.host.Match(fn.Sym().Pkg, fn.Sym().Name)
	verb := entries.First(plan.Compact, plan.Fast, plan.Stock)
	if !p.hasModel && verb != plan.Compact {
		return nil
	}
	code, accesses := p.describe(fn, f)
	code.Verb = verb
	code.Probed = entries.First(plan.Keep) != "" || callsite.NameTraits(fn.Sym().Pkg.Path, fn.Sym().Name)&callsite.Traced != 0
	policy := p.borrow()
	shape := policy.Decide(code, buildcfg.GOARCH)
	decided := &form.Func{Sym: fn.LSym, MethodCalls: methodCalls(f)}
	for _, part := range shape.Forms {
		decided.Compact[part.Part] = part.Compact
	}

	p.mu.Lock()
	p.idle = append(p.idle, policy)
	p.decided[fn.LSym] = decided
	p.shapes = append(p.shapes, shape)
	p.mu.Unlock()
	if !decided.Compact[goshape.StackLayout] {
		return nil
	}
	return slotPriorities(accesses)
}

func (p *point) finish() []host.Member {
	if len(p.shapes) == 0 {
		return nil
	}
	// The workers finished in no particular order.
	slices.SortFunc(p.shapes, func(a, b wire.Shape) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Line, b.Line), slices.Compare(a.Features, b.Features))
	})
	record := wire.Shapes{Funcs: p.shapes}
	for _, policy := range p.idle {
		if policy.Failure != nil {
			record.Failure = max(record.Failure, policy.Failure.Error())
		}
	}
	data, _ := json.Marshal(record) // strings and integers cannot fail
	return []host.Member{{Name: wire.ShapeMember, Data: data}}
}
