//go:build mlpolicy_hook

package linker

// This file packs read-only data: it drops alignment that nothing needs, and lets one symbol lie inside another.

import (
	"strings"

	"cmd/link/internal/ld"
	"cmd/link/internal/loader"
	"cmd/link/internal/sym"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/linker/pack"
)

// isWholeProgram reports whether the linker sees every use of the data, and alone decides where it goes.
func isWholeProgram(ctxt *ld.Link) bool { return !ctxt.DynlinkingGo() && !ctxt.IsAIX() }

// installDataAlignment aligns the compiler's read-only data as Go's types need. If a symbol does not say
// what it needs, the stock linker aligns it to as much as 32 bytes, by its size, for the sake of assembly.
func installDataAlignment() {
	const largestInGo = 8
	ld.BeforeData.Add(func(ctxt *ld.Link) {
		if !isWholeProgram(ctxt) {
			return
		}
		ldr := ctxt.Symbols()
		for s := range reachable(ldr) {
			isCompiled := ldr.SymUnit(s) != nil && !ldr.IsFromAssembly(s)
			if isCompiled && ldr.SymType(s) == sym.SRODATA && ldr.SymAlign(s) == 0 && ldr.SymSize(s) > largestInGo {
				ldr.SetSymAlign(s, largestInGo)
			}
		}
	})
}

// installFirstName keeps every real name from the start of the types' section, since the runtime takes an offset of 0 for no name.
// The section is sorted by size. In a stock binary the empty name comes first, but the savings can drop its last use.
func installFirstName() {
	ld.BeforeText.Add(func(ctxt *ld.Link) {
		if !isWholeProgram(ctxt) {
			return
		}
		first := ctxt.Symbols().CreateSymForUpdate(namePrefix+"-first", 0)
		first.SetType(sym.SRODATA)
		first.SetAlign(1)
		first.AddUint8(0) // any real name is longer
	})
}

// installSharedStrings lets a string lie inside a longer one, or inside the name of a type, a field or a method.
func installSharedStrings() {
	ld.BeforeData.Add(func(ctxt *ld.Link) {
		if !isWholeProgram(ctxt) {
			return
		}
		ldr := ctxt.Symbols()
		var symbols []loader.Sym
		var items []pack.Item
		for s := range reachable(ldr) {
			if ldr.SymType(s) != sym.SRODATA || ldr.AttrSpecial(s) || ldr.SymAlign(s) != 1 {
				continue
			}
			name, data, relocs := ldr.SymName(s), ldr.Data(s), ldr.Relocs(s)
			isString, isName := strings.HasPrefix(name, stringPrefix), strings.HasPrefix(name, namePrefix)
			if (isString || isName) && relocs.Count() == 0 && len(data) > 0 && int64(len(data)) == ldr.SymSize(s) {
				// A name stays where it is, since types refer to it by its offset in their section.
				symbols, items = append(symbols, s), append(items, pack.Item{Bytes: data, Fixed: isName})
			}
		}
		for i, place := range pack.Nest(items) {
			if place.Host != i {
				aliases = append(aliases, alias{symbols[i], symbols[place.Host], int64(place.Offset)})
			}
		}
	})
}

// The names of the symbols that hold a string, and an abi.Name.
const stringPrefix, namePrefix = "go:string.", "type:.namedata."

// An alias is a symbol that takes no room, because its bytes are at some offset in another. That one is not an alias.
type alias struct {
	symbol, host loader.Sym
	offset       int64
}

var aliases []alias

// installAliases keeps the aliases out of the layout, and then gives them their addresses. It must come after what adds any.
func installAliases() {
	ld.BeforeData.Add(func(ctxt *ld.Link) {
		ldr := ctxt.Symbols()
		for _, a := range aliases {
			ldr.SetAttrSpecial(a.symbol, true)
			ldr.SetCarrierSym(a.symbol, ldr.OuterSym(a.host)) // an external linker finds both by way of that
		}
	})
	ld.AfterAddresses.Add(func(ctxt *ld.Link) {
		ldr := ctxt.Symbols()
		for _, a := range aliases {
			ldr.SetSymSect(a.symbol, ldr.SymSect(a.host))
			ldr.SetSymValue(a.symbol, ldr.SymValue(a.host)+a.offset)
		}
	})
}
