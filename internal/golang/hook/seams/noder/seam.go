//go:build mlpolicy_hook

package noder

import (
	"internal/pkgbits"
	"maps"
	"slices"
	"strings"

	"cmd/compile/internal/inline"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"
)

func writeSummary(w *pkgbits.Encoder, fn *ir.Func) { w.String(inline.Policy.Export(fn)) }

func (r *reader) readSummary(fn *ir.Func) {
	// A function that this package defines or instantiates comes as source, with no summary.
	if fn.Nname.Defn == nil {
		inline.Policy.Import(fn, r.String())
	}
}

// The stock compiler passes on the inline body of an imported function only if it inlined that function.
// So what a generic instance can inline depends on who compiles it, and its copies can disagree on what escapes.
// Under a model the other bodies travel too, as spares under names of their own.
const spareSuffix = "·spare"

// spare holds the imported functions whose bodies came only as spares.
var spare = make(map[*types.Sym]bool)

// HasOnlySpareBody reports whether the stock compiler would lack fn's body here.
func HasOnlySpareBody(fn *ir.Func) bool { return fn.Nname.Defn == nil && spare[fn.Sym()] }

// adoptSpareBodies runs when all imports have been read.
func adoptSpareBodies() {
	for _, sym := range slices.Collect(maps.Keys(importBodyReader)) {
		name, isSpare := strings.CutSuffix(sym.Name, spareSuffix)
		if !isSpare {
			continue
		}
		fn := sym.Pkg.Lookup(name)
		if _, ok := importBodyReader[fn]; !ok {
			importBodyReader[fn] = importBodyReader[sym]
			spare[fn] = true
		}
		delete(importBodyReader, sym)
	}
}

// relocObjAndSpares is relocObj, and also passes on the spare bodies of an imported object.
func (l *linker) relocObjAndSpares(pr *pkgReader, idx index) index {
	path, name, _ := pr.PeekObj(idx)
	sym := types.NewPkg(path, "").Lookup(name)
	_, seen := l.decls[sym]
	newidx := l.relocObj(pr, idx)
	if seen || inline.Policy.Stock() {
		return newidx
	}
	for _, fn := range importedBodies(sym) {
		if _, passedOn := l.bodies[fn]; !passedOn {
			body := importBodyReader[fn]
			l.bodies[fn.Pkg.Lookup(fn.Name+spareSuffix)] = l.relocIdx(body.pr, pkgbits.SectionBody, body.idx)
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
func wrapperInlines(wrapper, method *ir.Func) bool {
	return unifiedHaveInlineBody(method) && !inline.Policy.BeyondStock(wrapper, method)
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
