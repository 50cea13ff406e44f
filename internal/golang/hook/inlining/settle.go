//go:build mlpolicy_hook

package inlining

import (
	"fmt"
	"slices"

	"cmd/compile/internal/inline/inlheur"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/logopt"
	"cmd/compile/internal/noder"
	"cmd/compile/internal/typecheck"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
)

// A state says how far a caller has come.
type state int

const (
	unsettled state = iota
	settling
	settled
)

// settle decides every call that was noted, and edits the functions to match.
func (p *point) settle(compile func(*ir.Func)) {
	p.revealLateInstances()
	p.compile = compile

	// All surveys come first: a function is compared with its copies as the stock compiler left it.
	surveys := make(map[*ir.Func]*survey)
	for _, fn := range typecheck.Target.Funcs {
		s := p.surveyFunc(fn)
		surveys[fn] = s
		if f := p.funcs[fn]; f != nil {
			f.Layout = s.layout
			f.Traits |= s.traits
		}
		p.calling[fn] = surelyCalls(fn)
	}
	for _, fn := range typecheck.Target.Funcs {
		if p.trackChecks(fn.Body, false) && p.funcs[fn] != nil {
			p.funcs[fn].Traits |= callsite.PassesCheck
		}
	}
	for _, holder := range p.callers {
		for _, c := range holder.calls {
			// An initializer's calls may have moved to functions of their own.
			if s := surveys[c.container]; s != nil {
				holder.Layout = s.layout
				holder.Traits |= s.traits
			}
		}
	}
	for _, holder := range p.callers {
		p.settleCaller(holder)
	}
}

func (p *point) settleCaller(holder *caller) {
	if holder.state != unsettled {
		return
	}
	holder.state = settling
	edits := newEdits()
	for queue := holder.calls; len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		if c.enclosing != nil && !c.enclosing.kept {
			continue // it went with the body around it
		}
		inlined := p.decide(holder, c)
		c.kept = inlined
		switch {
		case inlined && !c.Default:
			edits.inline(c)
			queue = append(queue, c.inner...)
		case !inlined && c.Default:
			edits.restore(c)
		}
		if inlined && (!c.Default || p.onlyByBundledProfile(c.callee)) {
			p.enlarged[c.container] = true
		}
		if inlined != c.Default {
			p.edited[c.container] = true
		}
		report(holder.fn, c, inlined)
	}
	edits.apply()
	holder.state = settled
}

// decide reports whether c ends up inlined.
func (p *point) decide(holder *caller, c *call) bool {
	c.Fixed = !c.canChange()
	c.InLeaf = !p.calling[c.container]
	c.Chain = p.chainFrom(c)
	// In these two cases the stock compiler would make the call. It was inlined only so that the copies of an instance agree.
	if p.uninlined {
		return c.Default && !inline.CanRestore(&c.Site)
	}
	if c.Default && noder.HasOnlySpareBody(c.callee) && inline.CanRestore(&c.Site) {
		return false
	}
	return p.policy.Decide(&c.Site, func() { c.Fixed = !p.prepareCopy(holder, c) })
}

// chainFrom returns [callsite.Site.Chain].
func (p *point) chainFrom(c *call) int {
	if c.Default || !c.Sole() {
		return 0
	}
	callee := p.byFunc[c.callee]
	if callee == nil {
		return 1
	}
	if callee.chain == 0 {
		callee.chain = 1 // which also ends a cycle
		for _, next := range callee.calls {
			callee.chain = max(callee.chain, 1+p.chainFrom(next))
		}
	}
	return callee.chain
}

// prepareCopy finds out all that the rules must know before c is inlined beyond stock, and reports whether it could.
func (p *point) prepareCopy(holder *caller, c *call) bool {
	_, imported := p.summaries[c.callee]
	if !imported && !p.compileEarly(c.callee) || !p.copyDetached(holder, c) {
		return false
	}
	p.measureCopy(c, imported)
	p.trackChecks(c.body.Body, c.AfterCheck)
	return true
}

// canChange reports whether the front end has left c in a form that can be edited.
func (c *call) canChange() bool {
	if c.container == nil || !c.direct || c.passesConstant {
		return false
	}
	if !c.Default {
		// The new inliner has dropped its tables by now.
		return !inlheur.Enabled() && len(c.expr.Fun.Init()) == 0
	}
	// The pass over slices may have put a move to the heap among the declarations of the parameters.
	return !slices.ContainsFunc(c.params.Init(), func(n ir.Node) bool { return n.Op() != ir.ODCL })
}

// report serves the compiler's flags -m and -json.
func report(fn *ir.Func, c *call, inlined bool) {
	if inlined && c.announcement != "" {
		fmt.Print(c.announcement)
	}
	if !inlined && logopt.Enabled() {
		logopt.LogOpt(c.expr.Pos(), "cannotInlineCall", "inline", ir.FuncName(fn), "the policy declined "+ir.PkgFuncName(c.callee))
	}
}
