//go:build mlpolicy_hook

package loader

import (
	"cmd/internal/goobj"
	"cmd/internal/objabi"
)

// rewrittenAttrs has the flags of the symbols that [Loader.Rewrite] changed, since only a symbol in an object file has any.
var rewrittenAttrs = make(map[Sym]uint8)

func (l *Loader) originalAttr(s Sym) uint8 {
	if l.IsExternal(s) {
		return rewrittenAttrs[s]
	}
	return l.SymAttr(s)
}

// Rewrite replaces a symbol's data. Move returns the new offset of each relocation, or false to drop it.
// Unlike an updater it keeps weak relocations weak, and a type in the list that package reflect searches.
func (l *Loader) Rewrite(s Sym, data []byte, move func(Reloc) (int32, bool)) {
	var kept []goobj.Reloc
	relocs := l.Relocs(s)
	for i := range relocs.Count() {
		r := relocs.At(i)
		offset, ok := move(r)
		if !ok {
			continue
		}
		kind := r.Type()
		if r.Weak() {
			kind |= objabi.R_WEAK
		}
		var moved goobj.Reloc
		moved.Set(offset, r.Siz(), uint16(kind), r.Add(), goobj.SymRef{SymIdx: uint32(r.Sym())})
		kept = append(kept, moved)
	}
	rewrittenAttrs[s] = l.originalAttr(s)
	updater := l.MakeSymbolUpdater(s)
	updater.data, updater.size, updater.relocs = data, int64(len(data)), kept
}

// IsStandard reports whether a symbol comes from the standard library or from the linker itself.
func (l *Loader) IsStandard(s Sym) bool {
	if l.IsExternal(s) {
		object := l.getPayload(s).objidx
		return object == 0 || l.objs[object].Std()
	}
	r, _ := l.toLocal(s)
	return r.Std()
}
