//go:build mlpolicy_hook

package shaping

import (
	"internal/buildcfg"
	"slices"

	"cmd/compile/internal/ssagen"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"
	"cmd/internal/src"
)

// coarsenLines gives the line of a neighbour to each instruction that no stack trace can show,
// so that the runtime's table of lines has fewer entries. It returns a function that undoes that.
//
// A trace shows calls, instructions that fault, and the marks of inlined calls. Any other keeps its file and its
// inlined function, so a CPU profile still gives each function its own time, and is off by at most a few lines.
func coarsenLines(s *obj.LSym, marks []*obj.Prog) (undo func()) {
	exact := make(map[int64]bool, len(marks)) // by offset
	for _, mark := range marks {
		exact[mark.Pc] = true
	}
	var progs []*obj.Prog
	var positions []src.XPos
	for p := s.Func().Text; p != nil; p = p.Link {
		// The table ignores what has no line or no size.
		if p.Pos.Line() != 0 && p.Link != nil && p.Link.Pc > p.Pc && p.As != obj.ANOP {
			progs = append(progs, p)
			positions = append(positions, p.Pos)
		}
	}
	exact[0] = true // tools take a function's line from its entry
	shows := func(p *obj.Prog) bool { return exact[p.Pc] || mayShow(p) }

	for rest := progs; len(rest) > 0; {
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
	return func() {
		for i, p := range progs {
			p.Pos = positions[i]
		}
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
