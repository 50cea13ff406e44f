//go:build mlpolicy_hook

package form

// This file makes the routines of outlining. Each is a function that is named after its instructions, so the linker
// drops those that nothing calls, and keeps one of those that several packages have. It then joins them all into one.

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"internal/abi"

	"cmd/compile/internal/base"
	"cmd/compile/internal/objw"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// Sizes returns the bytes that each of some instructions takes. It asks the assembler, by way of a function that is thrown away.
func Sizes(instructions []Instruction) []uint8 {
	s := &obj.LSym{Name: symbol.OutlinedPrefix}
	progs := make([]obj.Prog, len(instructions)+2)
	for i := range progs {
		progs[i] = obj.Prog{Ctxt: base.Ctxt, As: obj.ANOP}
		if i > 0 {
			progs[i-1].Link = &progs[i]
		}
	}
	text, body := &progs[0], progs[1:]
	text.As = obj.ATEXT
	text.From = obj.Addr{Type: obj.TYPE_MEM, Name: obj.NAME_EXTERN, Sym: s}
	text.To = obj.Addr{Type: obj.TYPE_TEXTSIZE, Val: int32(0)}
	s.NewFuncInfo().Text = text
	for i, in := range instructions {
		in.set(&body[i])
	}
	base.Ctxt.Arch.Assemble(base.Ctxt, s, base.Ctxt.NewProg)

	sizes := make([]uint8, len(instructions))
	for i := range sizes {
		sizes[i] = uint8(body[i+1].Pc - body[i].Pc)
	}
	return sizes
}

// Routine returns the routine that holds a sequence, and defines it if this package has not yet.
func Routine(arch Outliner, sequence []Piece) *obj.LSym {
	s := base.Ctxt.Lookup(routineName(sequence))
	if s.Func() != nil {
		return s
	}
	// The instructions have been through the assembler's first half already, and need no prologue.
	obj.Resuming = true
	defer func() { obj.Resuming = false }()
	DefineRoutine(s.Name, func(pp *objw.Progs) {
		s.Set(obj.AttrWrapper, true)
		s.Func().FuncID = abi.FuncIDWrapper
		var last *obj.Prog
		for _, piece := range sequence {
			last = pp.Prog(piece.As)
			piece.set(last)
		}
		if last.As == obj.ACALL {
			last.As = obj.AJMP
		} else {
			arch.Return().set(pp.Prog(obj.ARET))
		}
	})
	tables := &s.Func().Pcln
	for _, table := range []*obj.LSym{tables.Pcsp, tables.Pcfile, tables.Pcline} {
		coverAllRoutines(table)
	}
	// A function with no map of its frame is never preempted, so the assembler's marks of unsafe points say nothing.
	tables.Pcdata = nil
	return s
}

// coverAllRoutines makes a table with one value hold it for as far as any number of routines may reach.
// The linker puts them all behind one of them, whose tables then serve the lot.
func coverAllRoutines(table *obj.LSym) {
	const anyLength = 1 << 27
	_, valueBytes := binary.Varint(table.P)
	table.P = append(binary.AppendUvarint(table.P[:valueBytes], anyLength), 0)
	table.Size = int64(len(table.P))
}

func routineName(sequence []Piece) string {
	const hashBytes = 12
	var text []byte
	add := func(numbers ...int64) {
		for _, n := range numbers {
			text = binary.AppendVarint(text, n)
		}
	}
	for _, in := range sequence {
		add(int64(in.As), int64(in.Reg), int64(in.Mark))
		for _, o := range []Operand{in.From, in.To} {
			name := linkName(o.Sym)
			add(int64(o.Type), int64(o.Name), int64(o.Reg), int64(o.Index), int64(o.Scale), o.Offset, int64(len(name)))
			text = append(text, name...)
		}
	}
	sum := sha256.Sum256(text)
	return symbol.OutlinedPrefix + hex.EncodeToString(sum[:hashBytes])
}

// linkName returns text that tells a symbol from all others in the program.
func linkName(s *obj.LSym) string {
	switch {
	case s == nil:
		return ""
	case s.Static() || s.ContentAddressable(): // another package may mean something else by its name
		return s.ABI().String() + " " + s.Name + " in " + base.Ctxt.Pkgpath
	}
	return s.ABI().String() + " " + s.Name
}
