//go:build mlpolicy_hook

package ld

import (
	"cmd/internal/goobj"
	"cmd/link/internal/loader"
	"cmd/link/internal/sym"
)

// A Stage is a place between two of the linker's passes. It holds the functions to run there.
type Stage []func(*Link)

// Add has f run after the functions that were added before it.
func (s *Stage) Add(f func(*Link)) { *s = append(*s, f) }

func (s Stage) run(ctxt *Link) {
	for _, f := range s {
		f(ctxt)
	}
}

var (
	// BeforeDeadcode comes when all the objects are loaded.
	BeforeDeadcode Stage
	// AfterDeadcode comes when the reachable symbols are known, and nothing has gone by that yet.
	AfterDeadcode Stage
	// BeforeDebugInfo comes when the functions are in their order, and the debug information has not listed them yet.
	BeforeDebugInfo Stage
	// BeforeText comes when the debug information has read the types, and no function has an address yet.
	BeforeText Stage
	// BeforeData comes when each symbol has its group, and no data has an address yet.
	BeforeData Stage
	// AfterAddresses comes when every symbol has an address, and no relocation has been applied yet.
	AfterAddresses Stage
)

var (
	// Omits reports whether one of a type's relocations leaves its target unreached.
	Omits = func(ctxt *Link, typ loader.Sym, reloc int) bool { return false }
	// AlsoReaches returns a symbol that a relocation makes reachable, besides its target, or 0.
	AlsoReaches = func(ctxt *Link, from loader.Sym, isType bool, r loader.Reloc) loader.Sym { return 0 }
	// MayBeLookedUp reports whether an exported method is kept for lookups by a name that is not a constant.
	// The method is given by the first of its three relocations in the type.
	MayBeLookedUp = func(ctxt *Link, typ loader.Sym, reloc int) bool { return true }
	// AlignFunction returns the alignment of a function that starts at or after an address.
	AlignFunction = func(ctxt *Link, fn loader.Sym, address uint64, stock int32) int32 { return stock }
	// StartSegment returns the address of the segment that follows an address.
	StartSegment = func(ctxt *Link, end int64) int64 { return Rnd(end, *FlagRound) }
	// PlaceSegments gives the segments their places in the file, and returns the end of the last.
	PlaceSegments = (*Link).layout
	// WriteTables, if it is set, must call [Tables.SetValues] and then [Tables.SetRecords].
	WriteTables func(*Tables)
	// PackFileTable, if it is set, lays out runtime.cutab. Each unit maps the indexes of the files that it uses to the offsets of their names.
	PackFileTable func(units []map[int]uint32) (table, offsets []uint32)
)

// ConvertedType returns the type that an R_USEIFACE relocation says is converted to an interface.
func (ctxt *Link) ConvertedType(r loader.Reloc) loader.Sym {
	if ctxt.loader.IsItab(r.Sym()) {
		return decodeItabType(ctxt.loader, ctxt.Arch, r.Sym())
	}
	return r.Sym()
}

// LookupFunc returns the Go function of some name, or 0.
func (ctxt *Link) LookupFunc(name string) loader.Sym { return ctxt.loader.Lookup(name, abiInternalVer) }

// offsetInFile is datoff, which takes the read-only segments to be as far from the text in the file as in memory.
func offsetInFile(ldr *loader.Loader, s loader.Sym, address int64) int64 {
	if section := ldr.SymSect(s); section != nil && (section.Seg == &Segrodata || section.Seg == &Segrelrodata) {
		return address - int64(section.Seg.Vaddr) + int64(section.Seg.Fileoff)
	}
	return datoff(ldr, s, address)
}

// Symbols returns the link's table of symbols.
func (ctxt *Link) Symbols() *loader.Loader { return ctxt.loader }

// addPackedFileTable adds runtime.cutab, and sets the offset of each unit in it.
func (state *pclntab) addPackedFileTable(ctxt *Link, funcs []loader.Sym, names map[string]uint32, unitOffsets []uint32) loader.Sym {
	units := make([]map[int]uint32, len(unitOffsets))
	for i := range units {
		units[i] = make(map[int]uint32)
	}
	walkFilenames(ctxt, funcs, func(unit *sym.CompilationUnit, file goobj.CUFileIndex) {
		units[unit.PclnIndex][int(file)] = names[unit.FileTable[file]]
	})
	table, offsets := PackFileTable(units)
	copy(unitOffsets, offsets)
	const entryBytes = 4
	return state.addGeneratedSym(ctxt, "runtime.cutab", int64(len(table)*entryBytes), entryBytes, func(ctxt *Link, s loader.Sym) {
		updater := ctxt.loader.MakeSymbolUpdater(s)
		for i, name := range table {
			updater.SetUint32(ctxt.Arch, int64(i*entryBytes), name)
		}
	})
}

// Tables are the runtime's tables of functions, when they have the names of functions and files and nothing else.
type Tables struct {
	state *pclntab

	Link  *Link
	Funcs []loader.Sym
	// InlineTrees has the tree of each function that has one. The linker lays out those that are left here.
	InlineTrees map[loader.Sym]loader.Sym
	UnitOffsets []uint32
	NameOffsets map[loader.Sym]uint32
}

// SetValues adds runtime.pctab.
func (t *Tables) SetValues(data []byte) {
	t.state.pctab = t.state.addGeneratedSym(t.Link, "runtime.pctab", int64(len(data)), 1, func(ctxt *Link, s loader.Sym) {
		ctxt.loader.MakeSymbolUpdater(s).SetBytesAt(0, data)
	})
}

// SetRecords adds runtime.functab, in which each function's record starts at the given offset.
// When addresses are known, write is called for each function's index, and returns its record.
func (t *Tables) SetRecords(size int64, starts []uint32, write func(int) []byte) {
	t.state.pclntab = t.state.addGeneratedSym(t.Link, "runtime.functab", size, 4, func(ctxt *Link, s loader.Sym) {
		table := ctxt.loader.MakeSymbolUpdater(s)
		writePCToFunc(ctxt, table, t.Funcs, starts)
		for i, start := range starts {
			table.SetBytesAt(int64(start), write(i))
		}
	})
}

// Funcdata returns a function's funcdata, with zero for each that it lacks.
func (t *Tables) Funcdata(fn loader.Sym, info loader.FuncInfo) []loader.Sym {
	data := funcData(t.Link.loader, fn, info, t.InlineTrees[fn], nil)
	for i, s := range data {
		if ignoreFuncData(t.Link.loader, fn, i, s) {
			data[i] = 0
		}
	}
	return data
}

// EntryOffset returns the field entryOff of a function's record.
func (t *Tables) EntryOffset(fn loader.Sym) uint32 {
	ldr := t.Link.loader
	return textOff(t.Link, fn, ldr.SymValue(ldr.Lookup("runtime.text", sym.SymVerABI0)))
}

// DeferReturn returns the field deferreturn of a function's record.
func (t *Tables) DeferReturn(fn loader.Sym) uint32 {
	return computeDeferReturn(t.Link, t.Link.LookupFunc("runtime.deferreturn"), fn)
}
