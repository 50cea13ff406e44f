//go:build mlpolicy_hook

package inlining

import (
	"fmt"
	"slices"

	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/noder"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
)

// A call is the compiler's side of a [callsite.Site].
type call struct {
	callsite.Site
	expr   *ir.CallExpr
	callee *ir.Func
	// direct is set if expr names its callee, as opposed to a literal or a variable.
	direct bool
	// inner lists the calls in the inlined body, if that was copied beyond stock.
	// The stock inliner's own are listed with their caller.
	inner []*call

	// Once the body has been copied, these describe the copy.
	body         *ir.InlinedCallExpr
	params       *ir.AssignListStmt // in the body's Init
	variables    []*ir.Name         // but for those of the calls inlined in it
	standIn      *ir.Func           // which holds a copy made beyond stock
	announcement string             // under -m

	// container is the function in whose tree the survey found the call. It is nil if the front end
	// has dissolved the call, as when it turns an initializer into data.
	container *ir.Func
	// enclosing is the call in whose inlined body the survey found this one. That is its Parent,
	// unless the compiler made the body up and gave it the position of the call.
	enclosing *call
	kept      bool // the call ends up inlined
	// passesConstant is set if the compiler looks through the inlined body for a constant that it need not allocate.
	passesConstant bool
}

// A caller is a function whose calls are being noted.
type caller struct {
	callsite.Caller
	fn    *ir.Func
	state state
	calls []*call // each after the one whose body holds it
	chain int     // as in a site that calls the function, or 0 until that is known
}

// notes holds what the inliner has done.
type notes struct {
	callers  []*caller
	byFunc   map[*ir.Func]*caller
	byNode   map[ir.Node]*call // by its expression, and by its inlined body
	byIndex  map[int]*call     // in the inlining tree
	passedOn map[*ir.Func]bool // the functions that the stock compiler inlines here

	// These last from Consider to Inlined.
	current  *call
	target   *ir.Func
	declared int // len(target.Dcl)

	hidden map[*ir.CallExpr]ir.Node // the callees that escape analysis must not see

	compile  func(*ir.Func) // nil until the front end is done
	detached *detachedCopy  // while one is being made
}

func newNotes() notes {
	return notes{
		byFunc:   make(map[*ir.Func]*caller),
		byNode:   make(map[ir.Node]*call),
		byIndex:  make(map[int]*call),
		passedOn: make(map[*ir.Func]bool),
		hidden:   make(map[*ir.CallExpr]ir.Node),
	}
}

func (p *point) caller(fn *ir.Func) *caller {
	c := p.byFunc[fn]
	if c != nil {
		return c
	}
	c = &caller{fn: fn}
	c.Func = *p.describe(fn)
	for outer := fn.ClosureParent; outer != nil; outer = outer.ClosureParent {
		c.Traits |= p.describe(outer).Traits & callsite.Inherited
	}
	p.byFunc[fn] = c
	p.callers = append(p.callers, c)
	return c
}

// Consider notes a call, and leaves it to the stock heuristic.
func (p *point) Consider(fn *ir.Func, expr *ir.CallExpr, callee *ir.Func, stock, hot bool) bool {
	p.current, p.target, p.declared = nil, fn, len(fn.Dcl)
	switch {
	case p.detached != nil && expr == p.detached.expr:
		p.current = p.detached.call
		return true
	case p.detached == nil && p.compile != nil:
		return stock && !p.uninlined // in a function that the back end wrote
	case p.uninlined && !isInstance(fn):
		return false
	}

	c := p.byNode[expr] // the inliner asks until nothing changes
	if c == nil {
		c = p.note(fn, expr, callee)
	}
	// The compiler's PGO inlines before anything is known of a loop's other preemption points.
	if p.onlyByBundledProfile(callee) && (c.LoopDepth > 0 || hasGoto(fn)) {
		stock = false
	}
	c.Default, c.Hot = stock, hot
	if stock && p.compile == nil && !p.uninlined && !noder.HasOnlySpareBody(callee) {
		p.passedOn[callee] = true
	}
	p.current = c
	return stock
}

func (p *point) note(fn *ir.Func, expr *ir.CallExpr, callee *ir.Func) *call {
	pos := base.Ctxt.InnermostPos(expr.Pos())
	c := &call{expr: expr, callee: callee, direct: callee.OClosure == nil && referenced(expr.Fun) == callee}
	c.Callee = p.describe(callee)
	c.File, c.Line, c.Column = pos.AbsFilename(), int(pos.RelLine()), int(pos.RelCol())
	p.byNode[expr] = c

	var holder *caller
	if d := p.detached; d != nil {
		holder = d.caller
		d.call.inner = append(d.call.inner, c)
	} else {
		holder = p.caller(fn)
		holder.calls = append(holder.calls, c)
	}
	c.Caller = &holder.Caller
	parent := p.byIndex[pos.Base().InliningIndex()]
	if parent != nil && parent.Caller == c.Caller {
		c.Parent, c.enclosing = &parent.Site, parent
	}
	p.features.site(&c.Site, holder.fn, expr, callee)
	return c
}

// Announce holds back a message until the call is settled.
func (p *point) Announce(message string) {
	if p.current == nil || p.host.Stock {
		fmt.Print(message)
		return
	}
	p.current.announcement = message
}

// Inlined notes the body that has replaced the current call.
func (p *point) Inlined(index int, body *ir.InlinedCallExpr) {
	c := p.current
	if c == nil {
		return
	}
	c.body = body
	c.variables = slices.Clone(p.target.Dcl[p.declared:])
	for _, stmt := range body.Init() { // any earlier statements belong to the call's own operands
		if params, ok := stmt.(*ir.AssignListStmt); ok && params.Op() == ir.OAS2 {
			c.params = params
		}
	}
	p.byNode[body] = c
	p.byIndex[index] = c
	p.features.inlined(&c.Site, c.params, body)
}
