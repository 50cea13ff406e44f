//go:build mlpolicy_hook

package linker

// The compiler writes a function to compare values of each array or struct type, and the type's descriptor keeps it in the binary.
// But the runtime calls it from there only for a map's keys and for the values in interfaces. If a program has neither of some type,
// only reflection can make one. So that descriptor gets a closure of one slower function instead, which goes by the descriptor itself.

import (
	"internal/abi"
	"strings"

	"cmd/internal/objabi"
	"cmd/link/internal/ld"
	"cmd/link/internal/loader"
	"cmd/link/internal/sym"
)

const (
	// sharedEquality is that function, which is in runtime/equal.go.
	sharedEquality = "runtime.equalByType"
	// ownEqualityPrefix starts the name of the closure of a function that the compiler wrote for a type.
	ownEqualityPrefix = "type:.eqfunc."
)

func installSharedEquality() {
	var shared loader.Sym
	ld.BeforeDeadcode.Add(func(ctxt *ld.Link) {
		if isWholeProgram(ctxt) {
			shared = ctxt.LookupFunc(sharedEquality)
		}
	})
	omit(func(ctxt *ld.Link, typ loader.Sym, reloc int) bool {
		relocs := ctxt.Symbols().Relocs(typ)
		return shared != 0 && isOwnEquality(ctxt, relocs.At(reloc))
	})
	ld.AlsoReaches = func(ctxt *ld.Link, from loader.Sym, isType bool, r loader.Reloc) loader.Sym {
		switch {
		case r.Type() == objabi.R_USEIFACE:
			return ownEquality(ctxt, ctxt.ConvertedType(r))
		case isType && isMapKey(ctxt, from, r):
			return ownEquality(ctxt, r.Sym())
		case isType && isOwnEquality(ctxt, r):
			return shared
		}
		return 0
	}

	var bereft []loader.Sym
	ld.AfterDeadcode.Add(func(ctxt *ld.Link) {
		for _, typ := range reachableTypes(ctxt) {
			if own := ownEquality(ctxt, typ); own != 0 && !ctxt.Symbols().AttrReachable(own) {
				bereft = append(bereft, typ)
			}
		}
	})
	ld.BeforeText.Add(func(ctxt *ld.Link) { shareEquality(ctxt, bereft, shared) })
}

// isOwnEquality reports whether a relocation in a type is that of a comparison that the compiler wrote.
func isOwnEquality(ctxt *ld.Link, r loader.Reloc) bool {
	return int(r.Off()) == layoutOn(ctxt).equal && strings.HasPrefix(ctxt.Symbols().SymName(r.Sym()), ownEqualityPrefix)
}

// ownEquality returns the closure that a type names in such a relocation, or 0.
func ownEquality(ctxt *ld.Link, typ loader.Sym) loader.Sym {
	for _, r := range relocations(ctxt.Symbols(), typ) {
		if isOwnEquality(ctxt, r) {
			return r.Sym()
		}
	}
	return 0
}

// isMapKey reports whether a relocation in a type is that of a map's key, which is the first field after the common ones.
func isMapKey(ctxt *ld.Link, typ loader.Sym, r loader.Reloc) bool {
	at := layoutOn(ctxt)
	return int(r.Off()) == at.size && abi.Kind(ctxt.Symbols().Data(typ)[at.kind]) == abi.Map
}

// shareEquality gives each of some types a closure of the shared function.
func shareEquality(ctxt *ld.Link, types []loader.Sym, shared loader.Sym) {
	if len(types) == 0 {
		return
	}
	ldr := ctxt.Symbols()
	closures := ldr.CreateSymForUpdate(ownEqualityPrefix+"-shared", 0)
	closures.SetType(sym.SRODATA)
	closures.SetAlign(int32(ctxt.Arch.PtrSize))
	for _, typ := range types {
		ldr.Rewrite(typ, ldr.Data(typ), func(r loader.Reloc) (int32, bool) { return r.Off(), true })
		for _, r := range relocations(ldr, typ) {
			if isOwnEquality(ctxt, r) {
				r.SetSym(closures.Sym())
				r.SetAdd(closures.Size())
			}
		}
		closures.AddAddr(ctxt.Arch, shared)
		closures.AddAddr(ctxt.Arch, typ)
	}
}
