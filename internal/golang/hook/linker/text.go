//go:build mlpolicy_hook

package linker

// This file places functions and segments.

import (
	"internal/abi"
	"slices"

	"cmd/internal/objabi"
	"cmd/link/internal/ld"
	"cmd/link/internal/loader"
	"cmd/link/internal/sym"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/linker/pack"
)

const (
	// smallestPage is the least that any system protects as one.
	smallestPage = 4096
	// entryBytes is the room that a function has in the page of its entry. Mocking libraries
	// write a jump there, and some unlock only that page, which is enough at the stock alignment.
	entryBytes = 16
)

// installFunctionAlignment gives a compiled function only the alignment that the compiler asked for. Assembly keeps
// the stock one, since its authors count on that for speed and for any data among their instructions.
// So does the function after it, or a return at its very end would be taken for that function's start.
func installFunctionAlignment() {
	isAssembly := false
	ld.AlignFunction = func(ctxt *ld.Link, fn loader.Sym, address uint64, stock int32) int32 {
		ldr := ctxt.Symbols()
		asked, info := ldr.SymAlign(fn), ldr.FuncInfo(fn)
		followsAssembly := isAssembly
		isAssembly = ldr.IsFromAssembly(fn)
		if asked == 0 || !info.Valid() || isAssembly || followsAssembly || *ld.FlagFuncAlign != 0 {
			return stock
		}
		page := fixPages(ctxt)
		if ld.Rnd(int64(address), int64(asked))%page > page-entryBytes {
			return max(asked, entryBytes)
		}
		return asked
	}
}

// installFunctionOrder moves functions that need no alignment into the gaps before those that do. They stay within
// their package, and its first function stays first, since the DWARF has the others' addresses as offsets from that one.
func installFunctionOrder() {
	ld.BeforeText.Add(func(ctxt *ld.Link) {
		ldr := ctxt.Symbols()
		isCompiled := func(fn loader.Sym) bool {
			info := ldr.FuncInfo(fn)
			return info.Valid() && !ldr.IsFromAssembly(fn)
		}
		for rest := ctxt.Textp; len(rest) > 0; {
			first, count := rest[0], 1
			mayMove := func(fn loader.Sym) bool {
				return isCompiled(fn) && ldr.SymUnit(fn) == ldr.SymUnit(first) && ldr.SymType(fn) == ldr.SymType(first)
			}
			for count < len(rest) && mayMove(rest[count]) {
				count++
			}
			fillGaps(ldr, rest[:count])
			rest = rest[count:]
		}
	})
}

func fillGaps(ldr *loader.Loader, funcs []loader.Sym) {
	pieces := make([]pack.Piece, len(funcs))
	for i, fn := range funcs {
		asked := int(ldr.SymAlign(fn))
		pieces[i] = pack.Piece{Size: max(int(ldr.SymSize(fn)), abi.MINFUNC), IsAligned: asked == 0 || asked >= ld.Funcalign}
	}
	before := slices.Clone(funcs)
	for i, index := range pack.FillGaps(pieces, ld.Funcalign) {
		funcs[i] = before[index]
	}
}

// fixPages returns the size of the blocks of text of which no page boundary can fall inside one.
func fixPages(ctxt *ld.Link) int64 {
	switch {
	case !ctxt.IsExternal():
		return smallestPage
	case ctxt.IsELF || ctxt.IsDarwin():
		// The external linker moves the text, and must do so by whole pages.
		text := ld.Segtext.Sections[0]
		text.Align = max(text.Align, smallestPage)
		return smallestPage
	}
	return int64(ld.Funcalign)
}

// installSegments leaves no padding between the segments in an ELF file. A segment's address must equal its offset in the
// file, modulo the largest page. The stock linker makes both zero, which on arm64 wastes up to 64 KB each time.
// Here, as in the linkers for C, a segment starts in a new page of memory at the place where the last one ended in its own.
func installSegments() {
	applies := func(ctxt *ld.Link) bool {
		return ctxt.HeadType == objabi.Hlinux && !ctxt.IsExternal() && *ld.FlagDataAddr == -1
	}
	stockStart, stockPlace := ld.StartSegment, ld.PlaceSegments
	ld.StartSegment = func(ctxt *ld.Link, end int64) int64 {
		if !applies(ctxt) {
			return stockStart(ctxt, end)
		}
		return ld.Rnd(end, sectionAlignment()) + *ld.FlagRound
	}
	ld.PlaceSegments = func(ctxt *ld.Link, order []*sym.Segment) uint64 {
		if !applies(ctxt) {
			return stockPlace(ctxt, order)
		}
		end := uint64(ld.HEADR)
		for i, segment := range order {
			segment.Fileoff = end
			if i > 0 && segment != &ld.Segdwarf { // which is not loaded
				segment.Fileoff += (segment.Vaddr - end) % uint64(*ld.FlagRound)
			}
			if segment != &ld.Segdata { // whose zeros at the end are not in the file
				segment.Filelen = segment.Length
			}
			end = segment.Fileoff + segment.Filelen
		}
		return end
	}
}

// sectionAlignment returns an alignment that suits every section of data.
func sectionAlignment() int64 {
	const cacheLine = 128 // the longest, since writable data is padded to keep some variables in lines of their own
	alignment := int32(cacheLine)
	for _, segment := range []*sym.Segment{&ld.Segrodata, &ld.Segrelrodata, &ld.Segdata} {
		for _, section := range segment.Sections {
			alignment = max(alignment, section.Align)
		}
	}
	return int64(alignment)
}
