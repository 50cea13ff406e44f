//go:build mlpolicy_hook

package shaping

// The runtime's tables say, for every instruction, which line and which inlined call it belongs to.
// A stack trace asks them only about calls, instructions that fault, and the marks of inlined calls.
// So the compact tables are exact for those, and elsewhere only as exact as a CPU profile needs.

import (
	"internal/buildcfg"
	"slices"

	"cmd/compile/internal/base"
	"cmd/compile/internal/ssagen"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"
	"cmd/internal/src"
)

// writeCompactTables calls write while the instructions have coarser positions than the debugger will get.
func writeCompactTables(s *obj.LSym, marks map[int]*obj.Prog, write func()) {
	var progs []*obj.Prog
	var positions []src.XPos
	for p := s.Func().Text; p != nil; p = p.Link {
		progs = append(progs, p)
		positions = append(positions, p.Pos)
	}

	exact := map[int64]bool{0: true} // by offset; tools take a function's line from its entry
	for call := range foldInlinedCalls(s, progs) {
		if mark := marks[call]; mark != nil {
			exact[mark.Pc] = true
		}
	}
	coarsenLines(s, progs, exact)
	write()
	for i, p := range progs {
		p.Pos = positions[i]
	}

	tables := &s.Func().Pcln
	leaveOpen(tables.Pcfile)
	for _, table := range tables.Pcdata {
		leaveOpen(table)
	}
}

// maxFoldedBytes is about a dozen instructions.
const maxFoldedBytes = 48

// foldInlinedCalls gives the position of the call to the code of each inlined call that is too slight for a frame
// of its own: no trace can show it, and it is short and in no loop. It returns the indices of those that remain.
func foldInlinedCalls(s *obj.LSym, progs []*obj.Prog) (remain map[int]bool) {
	tree := &base.Ctxt.InlTree
	remain = make(map[int]bool)
	bytes := make(map[int]int64)
	loopStart := s.Size // the lowest offset that a later instruction jumps back to
	for _, p := range slices.Backward(progs) {
		// Only the stack check jumps to the entry.
		if target := p.To.Target(); target != nil && target.Pc > 0 {
			loopStart = min(loopStart, target.Pc)
		}
		size := sizeOf(s, p)
		if size == 0 {
			continue
		}
		needsFrame := p.Pc >= loopStart || mayShow(p)
		for call := inlinedCall(p.Pos); call >= 0; call = tree.Parent(call) {
			bytes[call] += size
			if needsFrame || bytes[call] > maxFoldedBytes {
				remain[call] = true
			}
		}
	}

	for _, p := range progs {
		for call := inlinedCall(p.Pos); call >= 0 && !remain[call]; call = tree.Parent(call) {
			p.Pos = tree.CallPos(call)
		}
	}
	return remain
}

// inlinedCall returns the index of the innermost inlined call around a position, or -1.
func inlinedCall(pos src.XPos) int { return base.Ctxt.PosTable.Pos(pos).Base().InliningIndex() }

// sizeOf returns the bytes of an instruction, which are none for a directive or padding.
func sizeOf(s *obj.LSym, p *obj.Prog) int64 {
	switch {
	case p.As == obj.ANOP:
		return 0
	case p.Link == nil:
		return s.Size - p.Pc
	}
	return p.Link.Pc - p.Pc
}

// coarsenLines gives the line of a neighbour to each instruction that no stack trace can show.
// It keeps its file and its inlined call, so a CPU profile is off by at most a few lines.
func coarsenLines(s *obj.LSym, progs []*obj.Prog, exact map[int64]bool) {
	ignored := func(p *obj.Prog) bool { return p.Pos.Line() == 0 || sizeOf(s, p) == 0 } // by the table
	shows := func(p *obj.Prog) bool { return exact[p.Pc] || mayShow(p) }

	for rest := slices.DeleteFunc(slices.Clone(progs), ignored); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Pos.SameFile(rest[0].Pos) { // also the same inlined call
			n++
		}
		run := rest[:n]
		pos := run[max(0, slices.IndexFunc(run, shows))].Pos
		for _, p := range run {
			if shows(p) {
				pos = p.Pos
			}
			p.Pos = pos
		}
		rest = rest[n:]
	}
}

// leaveOpen makes a table's last range as long as its bytes allow. No reader looks past the function's end,
// and the linker keeps one copy of the tables that differed only in that length.
//
// A table is pairs of varints, a change of value and a length, and then a zero.
func leaveOpen(table *obj.LSym) {
	const continues, payload = 0x80, 0x7f
	if len(table.P) == 0 {
		return
	}
	last := len(table.P) - 2
	table.P[last] = payload
	for i := last - 1; table.P[i]&continues != 0; i-- {
		table.P[i] |= payload
	}
}

// mayShow reports whether an instruction is a call or can fault.
func mayShow(p *obj.Prog) bool {
	amd64 := buildcfg.GOARCH == "amd64"
	switch {
	case p.As == obj.ARET, amd64 && (p.As == x86.ALEAQ || p.As == x86.ALEAL || p.As == x86.ALEAVEQ):
		return false
	case p.As == obj.ACALL, p.As == obj.ADUFFCOPY, p.As == obj.ADUFFZERO:
		return true
	case p.From.Type == obj.TYPE_NONE && p.To.Type == obj.TYPE_NONE: // a trap, or a move that names no address
		return true
	}
	mayFault := func(a *obj.Addr) bool {
		global := a.Name == obj.NAME_EXTERN || a.Name == obj.NAME_STATIC
		local := inFrame(a, int16(ssagen.Arch.REGSP)) || amd64 && a.Reg == x86.REG_BP
		return a.Type == obj.TYPE_MEM && !global && !local
	}
	return mayFault(&p.From) || mayFault(&p.To) || slices.ContainsFunc(p.RestArgs, func(a obj.AddrPos) bool { return mayFault(&a.Addr) })
}
