//go:build mlpolicy_hook

package arm64

// This file says what a move between registers and the frame reads and writes.

import (
	"strings"

	"cmd/internal/obj"
	"cmd/internal/obj/arm64"
)

// A move is an instruction that copies a constant, an address, registers or part of the frame, and cannot fault.
type move struct {
	*obj.Prog
	reads, writes place
}

// A place is a set of general registers, or some bytes of the frame.
type place struct {
	registers  uint32
	start, end int64 // from SP
}

// moveWidths has the bytes that each kind of move reads or writes in memory.
var moveWidths = map[obj.As]int64{
	arm64.AMOVB: 1, arm64.AMOVBU: 1, arm64.AMOVH: 2, arm64.AMOVHU: 2, arm64.AMOVW: 4, arm64.AMOVWU: 4,
	arm64.AMOVD: wordSize, arm64.ALDP: 2 * wordSize, arm64.ASTP: 2 * wordSize,
}

// readMove describes an instruction of a function's body, if it is a move.
func readMove(s *obj.LSym, p *obj.Prog) (m move, ok bool) {
	width := moveWidths[p.As]
	if width == 0 || p.Scond != 0 || p.Spadj != 0 {
		return move{}, false
	}
	reads, knownSource := readPlace(s, &p.From, width)
	writes, knownResult := readPlace(s, &p.To, width)
	return move{p, reads, writes}, knownSource && knownResult
}

func readPlace(s *obj.LSym, a *obj.Addr, width int64) (where place, ok bool) {
	offset, inFrame := frameOffset(s, a)
	switch a.Type {
	case obj.TYPE_CONST:
		return place{}, true
	case obj.TYPE_ADDR:
		return place{}, inFrame || a.Name == obj.NAME_EXTERN
	case obj.TYPE_MEM:
		// Below the first word is where the prologue saves registers.
		return place{start: offset, end: offset + width}, inFrame && offset >= wordSize
	case obj.TYPE_REG:
		return registerPlace(a.Reg)
	case obj.TYPE_REGREG:
		return registerPlace(a.Reg, int16(a.Offset))
	}
	return place{}, false
}

// registerPlace accepts only the registers that hold plain values, and ZR.
func registerPlace(registers ...int16) (where place, ok bool) {
	for _, r := range registers {
		if r != arm64.REGZERO && (r < arm64.REG_R0 || r > arm64.REGCTXT) {
			return place{}, false
		}
		where.registers |= 1 << (r - arm64.REG_R0)
	}
	return where, true
}

// frameOffset returns how far above SP an operand of the body is, by the assembler's own rule, if it is in the frame.
func frameOffset(s *obj.LSym, a *obj.Addr) (offset int64, ok bool) {
	fromSP := a.Reg == arm64.REGSP || a.Reg == obj.REG_NONE && a.Name != obj.NAME_NONE
	if !fromSP || a.Index != 0 {
		return 0, false
	}
	switch a.Name {
	case obj.NAME_NONE:
		return a.Offset, true
	case obj.NAME_AUTO:
		return a.Offset + frameSize(s) - framePadding(s), true
	case obj.NAME_PARAM:
		return a.Offset + frameSize(s) + wordSize, true
	}
	return 0, false
}

func (a place) overlaps(b place) bool {
	return a.registers&b.registers != 0 || a.start < b.end && b.start < a.end
}

func (m move) isLoad() bool  { return m.From.Type == obj.TYPE_MEM }
func (m move) isStore() bool { return m.To.Type == obj.TYPE_MEM && m.From.Type == obj.TYPE_REG }

// slot returns the part of the frame that m reads or writes, which is empty if there is none.
func (m move) slot() place {
	if m.isLoad() {
		return m.reads
	}
	return m.writes
}

// commutes reports whether two moves do the same in either order.
func (m move) commutes(other move) bool {
	return !m.writes.overlaps(other.reads) && !m.writes.overlaps(other.writes) && !m.reads.overlaps(other.writes)
}

// repeats reports whether m copies a whole word between the same two places as an earlier move, in either direction.
func (m move) repeats(earlier move) bool {
	if m.As != arm64.AMOVD || earlier.As != arm64.AMOVD || m.reads == (place{}) || earlier.reads == (place{}) {
		return false
	}
	return m.reads == earlier.reads && m.writes == earlier.writes || m.reads == earlier.writes && m.writes == earlier.reads
}

// storesVariable reports whether an instruction writes to something in the frame that the source names.
func storesVariable(p *obj.Prog) bool {
	return p.To.Type == obj.TYPE_MEM && p.To.Sym != nil && !strings.Contains(p.To.Sym.Name, ".autotmp_")
}
