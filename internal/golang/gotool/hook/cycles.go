//go:build mlpolicy_hook

package hook

import (
	"cmp"
	"slices"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
)

// A cycle of calls looks different from each package that compiles its shared bodies.
// Each enters it at its own point, and only one has the members that are not shared.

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
		return strings.Compare(fullName(a), fullName(b))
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
		if own == nil {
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
