//go:build mlpolicy_hook

package inlining

import (
	"encoding/binary"

	"cmd/compile/internal/base"
	"cmd/compile/internal/inline/inlheur"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/noder"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	inliner "github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
)

func (p *point) Analyze(funcs []*ir.Func, check func(batch []*ir.Func, recursive bool)) {
	if !p.started {
		p.started = true
		p.features.start(funcs, p)
	}
	ir.VisitFuncsBottomUp(funcs, func(batch []*ir.Func, recursive bool) {
		if recursive && !p.host.Stock && p.funcs[batch[0]] == nil {
			batch = fixedOrder(batch)
		}
		if recursive {
			p.features.cycle(batch)
		}
		check(batch, recursive)
		for _, fn := range batch {
			p.describe(fn)
		}
	})
}

func (p *point) Budget(fn *ir.Func, stock int32) int32 {
	if p.uninlined && !fn.Dupok() {
		return -1 // below the cost of any body
	}
	// GOEXPERIMENT=newinliner drops any larger body again, and then trips over the calls to it that it has noted.
	if p.host.Stock || p.uninlined || inlheur.Enabled() {
		return stock
	}
	p.budgets[fn] = stock
	return inliner.Budget(declaredTraits(fn), stock)
}

// overBudget reports whether only the larger budget made fn inlinable.
func (p *point) overBudget(fn *ir.Func) bool {
	stock, raised := p.budgets[fn]
	return raised && fn.Inl != nil && fn.Inl.Cost > stock
}

func (p *point) BeyondStock(caller, callee *ir.Func) bool {
	if p.detached != nil {
		caller = p.detached.call.callee // a copy gets the decisions of the function itself
	}
	return p.overBudget(callee) || p.barredFromPGO(caller, callee) || noder.HasOnlySpareBody(callee) && !isInstance(caller)
}

// onlyByBundledProfile reports whether fn is so large that only the bundled profile can have the stock inliner take it.
// That profile comes from one machine, and the user has not asked for it. So what the compiler's
// PGO does with it must keep the same promises as what a model does.
func (p *point) onlyByBundledProfile(fn *ir.Func) bool {
	const stockBudget = 80
	return p.host.Config.BundledProfile && base.Flag.PgoProfile != "" && fn.Inl.Cost > stockBudget && fn.OClosure == nil
}

// barredFromPGO keeps the bundled profile from doing what could break a build or a tracer.
func (p *point) barredFromPGO(caller, callee *ir.Func) bool {
	if !p.onlyByBundledProfile(callee) {
		return false
	}
	const unsafeCaller, unsafeCallee = callsite.PinsStack | callsite.Shared, callsite.PinsStack | callsite.Traced
	kept := p.host.Match(callee.Sym().Pkg, callee.Sym().Name).First(plan.Keep) != ""
	return kept || declaredTraits(caller)&unsafeCaller != 0 || declaredTraits(callee)&unsafeCallee != 0
}

// exportAsStock leaves out of the export data the bodies that the stock compiler would,
// so that the packages that import this one get the stock decisions too.
func (p *point) exportAsStock() {
	for fn := range p.funcs {
		_, imported := p.summaries[fn]
		if imported && !p.passedOn[fn] {
			fn.Inl.HaveDcl = false
		}
	}
	for fn := range p.budgets {
		if p.overBudget(fn) {
			fn.Inl = nil
		}
	}
}

// referenced returns the function that n names, if any.
func referenced(n ir.Node) *ir.Func {
	var name *ir.Name
	switch n.Op() {
	case ir.ONAME:
		name = n.(*ir.Name)
	case ir.ODOTMETH, ir.OMETHVALUE, ir.OMETHEXPR:
		name = ir.MethodExprName(n)
	case ir.OCLOSURE:
		return n.(*ir.ClosureExpr).Func
	}
	if name == nil || name.Class != ir.PFUNC {
		return nil
	}
	return name.Func
}

// describe returns what is known of fn. The first call for a function with a body
// comes after its callees have been costed, and before anything is inlined in it.
func (p *point) describe(fn *ir.Func) *callsite.Func {
	if f := p.funcs[fn]; f != nil {
		return f
	}
	f := host.Named(fn)
	f.Uses = p.features.uses(fn)
	if fn.Inl != nil {
		f.Cost = int(fn.Inl.Cost)
	}
	if summary, imported := p.summaries[fn]; imported {
		if _, err := binary.Decode([]byte(summary), binary.LittleEndian, &f.Summary); err != nil {
			base.Fatalf("mlpolicy: summary of %s: %v", f.Name, err)
		}
	} else {
		f.Traits = declaredTraits(fn)
		if fn.Inl != nil && !p.overBudget(fn) {
			f.Traits |= callsite.Small
		}
		entries := p.host.Match(fn.Sym().Pkg, fn.Sym().Name)
		if entries.First(plan.Stock) != "" {
			f.Traits |= callsite.Planned
		}
		if entries.First(plan.Keep) != "" {
			f.Traits |= callsite.Kept
		}
		p.inspect(fn, &f.Summary)
		p.features.body(f, fn)
		f.Traits |= inliner.ProfileTraits(p.host.Config.Profile, f)
	}
	p.funcs[fn] = f
	return f
}

// description is describe for the back end. It changes nothing, and so knows only the names of
// a function that the inliner never saw. A literal is as hot as the function around it.
func (p *point) description(fn *ir.Func) callsite.Func {
	f := p.funcs[fn]
	if f == nil {
		f = host.Named(fn)
		f.Traits = inliner.ProfileTraits(p.host.Config.Profile, f)
	}
	described := *f
	if fn.ClosureParent != nil {
		described.Traits |= p.description(fn.ClosureParent).Traits & callsite.Inherited
	}
	return described
}

// known returns the description of a function that the stock compiler could inline, or nil.
// Every package gets the same answer, so a summary may depend on it.
// Within a cycle of calls, the functions that come later are not known yet.
func (p *point) known(fn *ir.Func) *callsite.Func {
	if fn == nil || fn.Inl == nil || p.overBudget(fn) {
		return nil
	}
	if _, imported := p.summaries[fn]; imported {
		return p.describe(fn)
	}
	return p.funcs[fn]
}

// traitsOf returns what is known of any function, with or without a body to inline.
// Within a cycle of calls, nothing is known yet of the functions that come later.
func (p *point) traitsOf(fn *ir.Func) callsite.Traits {
	if _, imported := p.summaries[fn]; imported {
		return p.describe(fn).Traits
	}
	traits := p.traits[fn]
	if f := p.funcs[fn]; f != nil {
		traits |= f.Traits
	}
	if p.calling[fn] && fn.Pragma&ir.Nosplit == 0 {
		traits |= callsite.ChecksStack
	}
	return traits
}

// Export encodes the summary of a function that others may inline, and the traits of any other.
func (p *point) Export(fn *ir.Func) string {
	var value any = p.traitsOf(fn) & callsite.Opaque
	if fn.Inl != nil {
		summary := p.describe(fn).Summary
		summary.Traits = p.traitsOf(fn)
		value = &summary
	}
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		base.Fatalf("mlpolicy: summary of %v: %v", fn, err)
	}
	return string(data)
}

func (p *point) Import(fn *ir.Func, summary string) {
	if fn.Inl != nil {
		p.summaries[fn] = summary
		return
	}
	p.traits[fn] = callsite.Traits(binary.LittleEndian.Uint32([]byte(summary)))
}
