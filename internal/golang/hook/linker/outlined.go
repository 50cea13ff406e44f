//go:build mlpolicy_hook

package linker

// This file joins the routines of outlining. The compiler makes a function of each, so that the linker can drop the unused and
// the duplicates. But a function takes some 100 bytes in the runtime's tables, which is more than most routines save.
// So the first takes in the code of all the others, and each call goes to an offset in it.
// The compiler has made its tables long enough for that.

import (
	"bytes"
	"encoding/binary"
	"slices"

	"cmd/internal/objabi"
	"cmd/internal/sys"
	"cmd/link/internal/ld"
	"cmd/link/internal/loader"
	"cmd/link/internal/sym"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

func installJoinedRoutines() { ld.BeforeDebugInfo.Add(joinRoutines) }

func joinRoutines(ctxt *ld.Link) {
	// On arm64, the object files of macOS and Windows cannot express a call into the middle of a symbol.
	if ctxt.IsExternal() && !ctxt.IsELF && ctxt.Arch.Family == sys.ARM64 {
		return
	}
	ldr := ctxt.Symbols()
	var routines []loader.Sym
	for _, s := range ctxt.Textp {
		if symbol.IsOutlined(ldr.SymName(s)) {
			routines = append(routines, s)
		}
	}
	if len(routines) == 0 {
		return
	}

	first := routines[0]
	offsets := appendRoutines(ldr, first, routines[1:])
	isJoined := func(s loader.Sym) bool { return offsets[s] > 0 }
	units := make(map[*sym.CompilationUnit]bool)
	for _, s := range routines[1:] {
		units[ldr.SymUnit(s)] = true
		ldr.SetAttrReachable(s, false)
	}
	for unit := range units {
		unit.Textp = slices.DeleteFunc(unit.Textp, isJoined)
	}
	ctxt.Textp = slices.DeleteFunc(ctxt.Textp, isJoined)

	for _, caller := range ctxt.Textp {
		redirectCalls(ldr, caller, first, offsets)
	}
	describeAllCode(ldr, first)
}

// appendRoutines adds the code and the relocations of some routines to the first, and returns the offset of each.
func appendRoutines(ldr *loader.Loader, first loader.Sym, others []loader.Sym) map[loader.Sym]int64 {
	code := slices.Clone(ldr.Data(first))
	joined := ldr.MakeSymbolUpdater(first)
	offsets := make(map[loader.Sym]int64, len(others))
	for _, s := range others {
		offsets[s] = int64(len(code))
		for _, r := range relocations(ldr, s) {
			moved, _ := joined.AddRel(r.Type())
			moved.SetOff(int32(len(code)) + r.Off())
			moved.SetSiz(r.Siz())
			moved.SetSym(r.Sym())
			moved.SetAdd(r.Add())
		}
		code = append(code, ldr.Data(s)...)
	}
	joined.SetData(code)
	joined.SetSize(int64(len(code)))
	return offsets
}

func redirectCalls(ldr *loader.Loader, caller, joined loader.Sym, offsets map[loader.Sym]int64) {
	var calls []int
	for i, r := range relocations(ldr, caller) {
		if r.Type().IsDirectCall() && offsets[r.Sym()] > 0 {
			calls = append(calls, i)
		}
	}
	if len(calls) == 0 {
		return
	}
	ldr.Rewrite(caller, ldr.Data(caller), func(r loader.Reloc) (int32, bool) { return r.Off(), true })
	relocs := ldr.Relocs(caller)
	for _, i := range calls {
		r := relocs.At(i)
		r.SetAdd(r.Add() + offsets[r.Sym()])
		r.SetSym(joined)
	}
}

// describeAllCode makes a function's entry in the DWARF end where the function now does, so that debuggers know all of it.
// The entry has a name, and then the start and the end. In DWARF 4 both are addresses, and in DWARF 5 the end is a length.
func describeAllCode(ldr *loader.Loader, fn loader.Sym) {
	info, _, _, _ := ldr.GetFuncDwarfAuxSyms(fn)
	if info == 0 {
		return
	}
	data, size := ldr.Data(info), ldr.SymSize(fn)
	entry := ldr.MakeSymbolUpdater(info)
	relocs := entry.Relocs()
	switch {
	case relocs.Count() == 2 && relocs.At(1).Type() == objabi.R_ADDR:
		entry.SetRelocAdd(1, size)
	case relocs.Count() == 1:
		start := relocs.At(0)
		before, rest := data[:start.Off()+int32(start.Siz())], data[start.Off()+int32(start.Siz()):]
		_, lengthBytes := binary.Uvarint(rest)
		data = append(binary.AppendUvarint(bytes.Clone(before), uint64(size)), rest[lengthBytes:]...)
		entry.SetData(data)
		entry.SetSize(int64(len(data)))
	}
}
