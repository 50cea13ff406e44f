//go:build mlpolicy_hook

package linker

// This file trims the descriptors of types, whose layout is in internal/abi/type.go.
//
// Each saving has two steps. While the linker looks for reachable symbols, some of a type's relocations are not followed.
// The descriptor itself is rewritten only after the debug information has been made from it, so a debugger sees all of it.

import (
	"bytes"
	"encoding/binary"
	"internal/abi"
	"slices"
	"strings"

	"cmd/internal/objabi"
	"cmd/link/internal/ld"
	"cmd/link/internal/loader"
)

// A typeLayout has the offsets of the fields of abi.Type on the target, and its size.
type typeLayout struct{ hash, flags, kind, equal, name, pointerTo, size int }

func layoutOn(ctxt *ld.Link) typeLayout {
	word := ctxt.Arch.PtrSize
	return typeLayout{hash: 2 * word, flags: 2*word + 4, kind: 2*word + 7, equal: 2*word + 8, name: 4*word + 8, pointerTo: 4*word + 12, size: 4*word + 16}
}

// omit adds a reason not to follow a relocation.
func omit(omits func(ctxt *ld.Link, typ loader.Sym, reloc int) bool) {
	others := ld.Omits
	ld.Omits = func(ctxt *ld.Link, typ loader.Sym, reloc int) bool {
		return others(ctxt, typ, reloc) || isWholeProgram(ctxt) && omits(ctxt, typ, reloc)
	}
}

// reachableTypes returns the descriptors that may be trimmed.
func reachableTypes(ctxt *ld.Link) (types []loader.Sym) {
	if !isWholeProgram(ctxt) {
		return nil
	}
	for s := range reachable(ctxt.Symbols()) {
		if ctxt.Symbols().IsGoType(s) {
			types = append(types, s)
		}
	}
	return types
}

// installLayoutTypes drops the names and fields of the types that the compiler makes up for closures, for the
// groups of a map and for the arrays behind slices. No program can get at those types, and the runtime
// only allocates, copies and scans their values. Types that then have the same bytes become one.
func installLayoutTypes() {
	omit(func(ctxt *ld.Link, typ loader.Sym, reloc int) bool {
		relocs := ctxt.Symbols().Relocs(typ)
		return int(relocs.At(reloc).Off()) >= layoutOn(ctxt).name && isOnlyLayout(ctxt, typ)
	})
	ld.BeforeText.Add(func(ctxt *ld.Link) {
		hosts := make(map[string]loader.Sym)
		for _, typ := range reachableTypes(ctxt) {
			if !isOnlyLayout(ctxt, typ) {
				continue
			}
			key := trimToLayout(ctxt, typ)
			if host, ok := hosts[key]; ok {
				aliases = append(aliases, alias{symbol: typ, host: host})
			} else {
				hosts[key] = typ
			}
		}
	})
}

func isOnlyLayout(ctxt *ld.Link, typ loader.Sym) bool {
	ldr, at := ctxt.Symbols(), layoutOn(ctxt)
	name, madeUp := strings.CutPrefix(ldr.SymName(typ), "type:noalg.")
	// A group is marked along with its map, though package reflect never shows it.
	if !madeUp || ldr.AttrUsedInIface(typ) && !strings.HasPrefix(name, "map.group[") {
		return false
	}
	data := ldr.Data(typ)
	kind := abi.Kind(data[at.kind])
	// The runtime works out the pointers of a large type from its fields.
	const needsMore = abi.TFlagGCMaskOnDemand | abi.TFlagUncommon
	return (kind == abi.Struct || kind == abi.Array) && abi.TFlag(data[at.flags])&needsMore == 0
}

// trimToLayout makes a type a nameless struct with no fields. It returns a key that only types with the same layout have.
func trimToLayout(ctxt *ld.Link, typ loader.Sym) string {
	const structWords = 4 // a package's path, and a slice of fields
	ldr, at := ctxt.Symbols(), layoutOn(ctxt)
	data := make([]byte, at.size+structWords*ctxt.Arch.PtrSize)
	copy(data, ldr.Data(typ)[:at.name])
	clear(data[at.hash:at.flags])
	data[at.flags] &^= byte(abi.TFlagExtraStar)
	data[at.kind] = byte(abi.Struct)

	key := slices.Clone(data)
	ldr.Rewrite(typ, data, func(r loader.Reloc) (int32, bool) {
		if int(r.Off()) >= at.name {
			return 0, false
		}
		for _, part := range []int64{int64(r.Off()), int64(r.Sym()), r.Add()} {
			key = binary.AppendVarint(key, part)
		}
		return r.Off(), true
	})
	return string(key)
}

// An abi.Method is four offsets, each with a relocation: of its name, its type, and its code for two kinds of receiver.
const methodBytes = 16

// The offsets of the fields of abi.UncommonType that give the number of methods and their distance from it, and its size.
const methodCountAt, methodsOffsetAt, uncommonBytes = 4, 8, 16

// installDeadMethods drops the entry of an unexported method, unless an interface in the program may have that method.
// Reflection does not show such an entry, and it serves only to tell whether the type implements an interface.
func installDeadMethods() {
	omit(func(ctxt *ld.Link, typ loader.Sym, reloc int) bool {
		relocs := ctxt.Symbols().Relocs(typ)
		return startsMethod(&relocs, reloc) && !isExported(ctxt.Symbols(), relocs.At(reloc).Sym())
	})
	dead := make(map[loader.Sym][]bool)
	var trimmed []loader.Sym
	ld.AfterDeadcode.Add(func(ctxt *ld.Link) {
		types := reachableTypes(ctxt)
		wanted := interfaceMethods(ctxt, types)
		for _, typ := range types {
			if entries := findDeadMethods(ctxt, typ, wanted); slices.Contains(entries, true) {
				dead[typ], trimmed = entries, append(trimmed, typ)
			}
		}
	})
	ld.BeforeText.Add(func(ctxt *ld.Link) {
		for _, typ := range trimmed {
			dropMethods(ctxt, typ, dead[typ])
		}
	})
}

// startsMethod reports whether a relocation is that of a method's name.
func startsMethod(relocs *loader.Relocs, i int) bool {
	return i+1 < relocs.Count() && relocs.At(i).Type() == objabi.R_ADDROFF && relocs.At(i+1).Type() == objabi.R_METHODOFF
}

// An abi.Name starts with a byte of flags, the length of its text, and the text.
const exportedFlag, packageFlag, embeddedFlag = 1 << 0, 1 << 2, 1 << 3

func isExported(ldr *loader.Loader, name loader.Sym) bool { return ldr.Data(name)[0]&exportedFlag != 0 }
func hasPackage(ldr *loader.Loader, name loader.Sym) bool { return ldr.Data(name)[0]&packageFlag != 0 }

func nameText(ldr *loader.Loader, name loader.Sym) string {
	data := ldr.Data(name)[1:]
	length, n := binary.Uvarint(data)
	return string(data[n:][:length])
}

// interfaceMethods returns every name that the interfaces among some types refer to.
func interfaceMethods(ctxt *ld.Link, types []loader.Sym) map[string]bool {
	ldr, names := ctxt.Symbols(), make(map[string]bool)
	for _, typ := range types {
		if abi.Kind(ldr.Data(typ)[layoutOn(ctxt).kind]) != abi.Interface {
			continue
		}
		for _, r := range relocations(ldr, typ) {
			if r.Type() == objabi.R_ADDROFF && strings.HasPrefix(ldr.SymName(r.Sym()), namePrefix) {
				names[nameText(ldr, r.Sym())] = true
			}
		}
	}
	return names
}

// findDeadMethods reports for each of a type's methods whether its entry can go. It makes the others' names reachable.
func findDeadMethods(ctxt *ld.Link, typ loader.Sym, wanted map[string]bool) (dead []bool) {
	ldr := ctxt.Symbols()
	var names []loader.Sym
	relocs := ldr.Relocs(typ)
	for i := range relocs.Count() {
		if startsMethod(&relocs, i) {
			name, signature := relocs.At(i).Sym(), relocs.At(i+1).Sym()
			isLive := isExported(ldr, name) || ldr.AttrReachable(signature) && wanted[nameText(ldr, name)]
			names, dead = append(names, name), append(dead, !isLive)
		}
	}
	// reflect.StructOf refuses to embed some types if they have any method, or one from another package. It must go on doing so.
	if len(names) > 0 && ldr.AttrUsedInIface(typ) {
		if foreign := slices.IndexFunc(names, func(name loader.Sym) bool { return hasPackage(ldr, name) }); foreign >= 0 {
			dead[foreign] = false
		} else if !slices.Contains(dead, false) {
			dead[0] = false
		}
	}
	if slices.Contains(dead, true) && findUncommon(ctxt, typ, len(dead)) < 0 {
		clear(dead)
	}
	for i, name := range names {
		if !dead[i] {
			ldr.SetAttrReachable(name, true)
			for _, r := range relocations(ldr, name) { // the path of its package
				ldr.SetAttrReachable(r.Sym(), true)
			}
		}
	}
	return dead
}

// findUncommon returns the offset of the abi.UncommonType in a type that ends with some methods, or -1 if that is in doubt.
// It follows a part whose size depends on the type's kind and on the version of Go, so it is known by its contents.
func findUncommon(ctxt *ld.Link, typ loader.Sym, methods int) int {
	data, order := ctxt.Symbols().Data(typ), ctxt.Arch.ByteOrder
	first := len(data) - methods*methodBytes
	found := -1
	for at := layoutOn(ctxt).size; at+uncommonBytes <= first; at += ctxt.Arch.PtrSize {
		if int(order.Uint16(data[at+methodCountAt:])) != methods || int(order.Uint32(data[at+methodsOffsetAt:])) != first-at {
			continue
		}
		if found >= 0 {
			return -1
		}
		found = at
	}
	return found
}

// dropMethods removes some entries from the end of a type.
func dropMethods(ctxt *ld.Link, typ loader.Sym, dead []bool) {
	ldr := ctxt.Symbols()
	first := int(ldr.SymSize(typ)) - len(dead)*methodBytes
	moved := make([]int, len(dead)) // by how many bytes
	live := 0
	for i := range dead {
		moved[i] = (i - live) * methodBytes
		if !dead[i] {
			live++
		}
	}
	// The entries are all zeros until they are relocated.
	data := bytes.Clone(ldr.Data(typ)[:first+live*methodBytes])
	ctxt.Arch.ByteOrder.PutUint16(data[findUncommon(ctxt, typ, len(dead))+methodCountAt:], uint16(live))
	ldr.Rewrite(typ, data, func(r loader.Reloc) (int32, bool) {
		if int(r.Off()) < first {
			return r.Off(), true
		}
		method := (int(r.Off()) - first) / methodBytes
		return r.Off() - int32(moved[method]), !dead[method]
	})
}
