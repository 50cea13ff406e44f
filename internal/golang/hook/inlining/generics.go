//go:build mlpolicy_hook

package inlining

import (
	"cmp"
	"slices"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
)

// Several packages may compile one generic instance. The linker keeps the largest copy, while each
// package trusts the escape analysis of its own. If the copies disagree, a pointer to the stack can
// end up in the heap. Under the stock compiler they can disagree, and a program then works or not by
// the luck of their sizes. A policy changes the sizes, so it first has to make the copies agree.
// That is the only way in which the front end departs from stock. There are four causes:
//
//   - Some packages lack the body of a callee. Export data carries spares: see the seam in package noder.
//   - A package that first meets a callee while inlining does not analyze it: see hideLateInstances.
//   - Each package enters a cycle of calls at its own point, and only one has the members
//     that are not generic: see fixedOrder and escapeBatches.
//   - Only some packages are compiled with -l: see inlineInstancesAnyway.

// isInstance reports whether fn is a generic instance or a literal in one, as opposed to a wrapper or plain code.
func isInstance(fn *ir.Func) bool {
	for fn.ClosureParent != nil {
		fn = fn.ClosureParent
	}
	return fn.Dupok() && fn.Nname.Defn != nil
}

// inlineInstancesAnyway turns the inliner back on under -l, for the calls in instances alone. So they are analyzed
// as in any other package, and afterwards each call is put back unless that would move a value.
//
// With -N as well, this package's copies are by far the largest, so a policy does not change which the linker keeps.
func (p *point) inlineInstancesAnyway() {
	if base.Flag.LowerL == 0 && base.Flag.N == 0 {
		p.uninlined = true
		base.Flag.LowerL = 1
	}
}

// hideLateInstances makes escape analysis assume the worst of an instance that another instance
// reaches only through a plain function inlined in it. A package that meets it there for the first
// time assumes that anyway. One that has met it before must not know better.
func (p *point) hideLateInstances() {
	if base.Flag.CompilingRuntime {
		return // it may not allocate
	}
	for _, holder := range p.callers {
		if !isInstance(holder.fn) {
			continue
		}
		for _, c := range holder.calls {
			if c.body != nil && !c.callee.Dupok() && !isInPlainCopy(&c.Site) {
				ir.VisitList(c.body.Body, func(n ir.Node) { p.hideInstance(n, c.callee.Type()) })
			}
		}
	}
}

func isInPlainCopy(s *callsite.Site) bool {
	return s.Parent != nil && (!s.Parent.Callee.Is(callsite.Shared) || isInPlainCopy(s.Parent))
}

// hideInstance hides the callee of n, which is in the copy of a plain function with some signature.
func (p *point) hideInstance(n ir.Node, signature *types.Type) {
	expr, ok := n.(*ir.CallExpr)
	if !ok {
		return
	}
	callee := staticCallee(expr)
	// Escape analysis knows the instances of internal/abi by name.
	if callee == nil || !callee.Dupok() || callee.OClosure != nil || callee.Sym().Pkg.Path == "internal/abi" {
		return
	}
	// A package meets a type's methods when it meets the type. So all know those of the map inside a sync.Map.
	if receiver := receiverOf(expr); receiver != nil && mentions(signature, receiver, make(map[*types.Type]bool)) {
		return
	}
	unknown := ir.NewNameAt(expr.Pos(), callee.Sym(), expr.Fun.Type())
	unknown.Class = ir.PEXTERN
	p.hidden[expr], expr.Fun = expr.Fun, unknown
}

// receiverOf returns the type whose method is called, as the source has it, or nil for the call of a function.
func receiverOf(expr *ir.CallExpr) *types.Type {
	if expr.Fun.Op() != ir.OMETHEXPR {
		return nil
	}
	receiver := expr.Args[0]
	if receiver.Op() == ir.OCONVNOP && receiver.Type().HasShape() {
		receiver = receiver.(*ir.ConvExpr).X
	}
	return types.ReceiverBaseType(receiver.Type())
}

// mentions reports whether t is some named type, or has it among its parameters, fields or elements.
func mentions(t, named *types.Type, seen map[*types.Type]bool) bool {
	if t == named || seen[t] {
		return t == named
	}
	seen[t] = true
	inField := func(f *types.Field) bool { return mentions(f.Type, named, seen) }
	switch t.Kind() {
	case types.TFUNC:
		return slices.ContainsFunc(t.RecvParamsResults(), inField)
	case types.TSTRUCT:
		return slices.ContainsFunc(t.Fields(), inField)
	case types.TPTR, types.TSLICE, types.TARRAY, types.TMAP, types.TCHAN:
		return mentions(t.Elem(), named, seen)
	}
	return false
}

func (p *point) revealLateInstances() {
	for expr, callee := range p.hidden {
		expr.Fun = callee
	}
}

// fixedOrder sorts a cycle of calls so that its shared bodies get the same costs in every package.
//
// A cost includes those of the inlinable callees that were costed before it. The functions
// that are not shared come first, as if imported. Among the rest, a callee reaches no more
// functions than its caller, and names break the ties.
func fixedOrder(batch []*ir.Func) []*ir.Func {
	refs := make(map[*ir.Func][]*ir.Func)
	for _, fn := range batch {
		if fn.Dupok() {
			refs[fn] = nil
		}
	}
	for fn := range refs {
		ir.Visit(fn, func(n ir.Node) {
			if _, ok := refs[referenced(n)]; ok {
				refs[fn] = append(refs[fn], referenced(n))
			}
		})
	}
	reach := make(map[*ir.Func]int)
	for fn := range refs {
		seen := map[*ir.Func]bool{fn: true}
		for queue := []*ir.Func{fn}; len(queue) > 0; queue = queue[1:] {
			for _, ref := range refs[queue[0]] {
				if !seen[ref] {
					seen[ref] = true
					queue = append(queue, ref)
				}
			}
		}
		reach[fn] = len(seen)
	}
	return slices.SortedStableFunc(slices.Values(batch), func(a, b *ir.Func) int {
		if order := cmp.Compare(reach[a], reach[b]); order != 0 || !a.Dupok() {
			return order
		}
		return strings.Compare(host.FullName(a), host.FullName(b))
	})
}

// escapeBatches is ir.VisitFuncsBottomUp, but has the shared bodies of a cycle analyzed
// as other packages do it: by themselves, knowing the other members only by their escape
// tags. Those tags are not ready, so they say, now and for good, that everything escapes.
func escapeBatches(funcs []*ir.Func, analyze func(batch []*ir.Func, recursive bool)) {
	ir.VisitFuncsBottomUp(funcs, func(batch []*ir.Func, recursive bool) {
		// The runtime may not allocate, and its shared bodies keep the stock decisions.
		if !recursive || base.Flag.CompilingRuntime || !slices.ContainsFunc(batch, (*ir.Func).Dupok) {
			analyze(batch, recursive)
			return
		}
		var shared, own []*ir.Func
		for _, fn := range batch {
			if fn.Dupok() {
				shared = append(shared, fn)
			} else {
				own = append(own, fn)
			}
		}
		// Analyzing functions together differs from using their tags only in what flows to their results.
		if own == nil || !slices.ContainsFunc(batch, mayReturnArgument) {
			analyze(batch, recursive)
			return
		}

		for _, fn := range own {
			fn.Nname.Defn = nil // as if imported
		}
		ir.VisitFuncsBottomUp(shared, func(batch []*ir.Func, recursive bool) {
			if batch[0].Esc() == 0 { // not analyzed yet
				analyze(batch, recursive)
			}
		})
		for _, fn := range own {
			fn.Nname.Defn = fn
		}
		analyze(own, true)

		for _, fn := range shared {
			ir.Visit(fn, func(n ir.Node) {
				if callee := referenced(n); callee != nil && slices.Contains(own, callee) {
					for _, param := range callee.Type().RecvParams() {
						if param.Type.HasPointers() {
							param.Note = "" // escapes to the heap
						}
					}
				}
			})
		}
	})
}

func mayReturnArgument(fn *ir.Func) bool {
	hasPointers := func(f *types.Field) bool { return f.Type.HasPointers() }
	return slices.ContainsFunc(fn.Type().RecvParams(), hasPointers) && slices.ContainsFunc(fn.Type().Results(), hasPointers)
}
