//go:build mlpolicy_hook

package noder

import (
	"internal/pkgbits"
	"slices"
	"strings"

	"cmd/compile/internal/inline"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"
)

func writeSummary(w *pkgbits.Encoder, fn *ir.Func) {
	if fn.Inl != nil {
		w.String(inline.Policy.Export(fn))
	}
}

func (r *reader) readSummary(fn *ir.Func) {
	if fn.Inl != nil {
		inline.Policy.Import(fn, r.String())
	}
}

// relocObjAndBodies is relocObj, but passes on the inline bodies of every imported
// object. The stock compiler passes on only those that it inlined, so that which
// callees a generic instance can inline depends on who compiles it.
func (l *linker) relocObjAndBodies(pr *pkgReader, idx index) index {
	path, name, _ := pr.PeekObj(idx)
	sym := types.NewPkg(path, "").Lookup(name)
	_, seen := l.decls[sym]
	newidx := l.relocObj(pr, idx)
	if seen || inline.Policy.Stock() {
		return newidx
	}
	for _, fn := range importedBodies(sym) {
		if _, ok := l.bodies[fn]; !ok {
			body := importBodyReader[fn]
			l.bodies[fn] = l.relocIdx(body.pr, pkgbits.SectionBody, body.idx)
		}
	}
	return newidx
}

var bodiesByObject map[*types.Sym][]*types.Sym

// importedBodies returns the function obj, or the methods of the type obj,
// if an import supplied their bodies. The order is fixed.
func importedBodies(obj *types.Sym) []*types.Sym {
	if bodiesByObject == nil {
		bodiesByObject = make(map[*types.Sym][]*types.Sym)
		for fn := range importBodyReader {
			name := strings.TrimPrefix(fn.Name, "(*") // F, T.M or (*T).M
			if end := strings.IndexAny(name, ")."); end >= 0 {
				name = name[:end]
			}
			owner := fn.Pkg.Lookup(name)
			bodiesByObject[owner] = append(bodiesByObject[owner], fn)
		}
	}
	bodies := bodiesByObject[obj]
	slices.SortFunc(bodies, func(a, b *types.Sym) int { return strings.Compare(a.Name, b.Name) })
	return bodies
}

// wrapperInlines stands in for unifiedHaveInlineBody where a wrapper gives up its tail call.
func wrapperInlines(method *ir.Func) bool {
	return unifiedHaveInlineBody(method) && inline.Policy.WrapperInlines(method)
}

// dropLateLiterals keeps the function literals of instances that were first met while
// inlining out of the object. An imported package has compiled them. Here nothing
// would be inlined in them, and the linker might prefer this copy to that one.
func dropLateLiterals(target *ir.Package, instances []*ir.Func) {
	if inline.Policy.Stock() {
		return
	}
	target.Funcs = slices.DeleteFunc(target.Funcs, func(fn *ir.Func) bool {
		for fn.ClosureParent != nil {
			fn = fn.ClosureParent
		}
		return fn.Dupok() && slices.Contains(instances, fn)
	})
}
