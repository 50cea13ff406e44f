//go:build mlpolicy_hook

package form

// This file is cross-jumping. Where two blocks end alike and go on to the same place, one jumps into the other:
//
//	      XORL BX, BX                     JMP  tail
//	      XORL CX, CX
//	      JMP  done             →
//	      ...                             ...
//	      XORL BX, BX               tail: XORL BX, BX
//	      XORL CX, CX                     XORL CX, CX
//	done:                           done:
//
// That needs no routine, so it pays for even one instruction. It takes only pieces whose lines nothing depends on.

import (
	"slices"

	"cmd/internal/obj"
)

// mostTails is how many different tails are remembered for one destination. It keeps the work linear.
const mostTails = 32

// A destination is a block, or a routine that ends the function.
type destination struct {
	block   *Block
	routine *obj.LSym
}

// A tail is the run of pieces with which a block ends, as a range of the function's.
type tail struct {
	start, end int
	// jump is nil if the block falls through.
	jump *obj.Prog
	to   destination
}

// MergeTails removes the tails that other blocks have too. Their pieces are then out of any sequence's reach.
func MergeTails(pieces []Piece) {
	tails := findTails(pieces)
	// Those that fall through come first, since they must stay, and a jump into one takes no longer than before.
	kept := make(map[destination][]tail)
	for _, t := range tails {
		if t.jump == nil {
			kept[t.to] = append(kept[t.to], t)
		}
	}
	for _, t := range tails {
		if t.jump == nil {
			continue
		}
		longest, joinAt := 0, 0
		for _, other := range kept[t.to] {
			if n := t.common(other, pieces); n > longest {
				longest, joinAt = n, other.end-n
			}
		}
		if longest == 0 {
			if len(kept[t.to]) < mostTails {
				kept[t.to] = append(kept[t.to], t)
			}
			continue
		}
		JumpTo(t.jump, obj.AJMP, pieces[joinAt].Prog)
		endSequencesAt(pieces, joinAt)
		endSequencesAt(pieces, t.end-longest)
		for i := t.end - longest; i < t.end; i++ {
			Instruction{As: obj.ANOP}.set(pieces[i].Prog)
			pieces[i].Reach = 0
		}
	}
}

// findTails returns those of the blocks that have one way on.
func findTails(pieces []Piece) (tails []tail) {
	for i, piece := range pieces {
		b := piece.Block
		if i+1 < len(pieces) && pieces[i+1].Block == b {
			continue
		}
		t, rest := tail{start: i, end: i + 1}, b.Progs[piece.Prog.Pc-b.Progs[0].Pc+1:]
		if last := b.Last(); last.As == obj.AJMP {
			t.jump, t.to.routine, rest = last, last.To.Sym, rest[:len(rest)-1]
		}
		if t.to.routine == nil && len(b.Succs) == 1 && !jumpsIndirectly(b.Last()) {
			t.to.block = b.Succs[0]
		}
		hasEffect := func(p *obj.Prog) bool { return !IsDirective(p) || p.Spadj != 0 }
		if t.to == (destination{}) || slices.ContainsFunc(rest, hasEffect) {
			continue
		}
		for t.start > 0 && pieces[t.start-1].Reach > 1 {
			t.start--
		}
		tails = append(tails, t)
	}
	return tails
}

// common returns how many of t's last pieces another tail can stand in for.
func (t tail) common(other tail, pieces []Piece) (n int) {
	for ; n < min(t.end-t.start, other.end-other.start); n++ {
		own, twin := &pieces[t.end-1-n], &pieces[other.end-1-n]
		sameFrame := own.Prog.Pos.SameFile(twin.Prog.Pos) && own.Prog.Pos.SameFile(t.jump.Pos)
		if own.Instruction != twin.Instruction || own.keepsLine || !sameFrame || own.isUnsafe || twin.isUnsafe || twin.Block.LoopDepth > 0 {
			break
		}
	}
	return n
}

// endSequencesAt lets no sequence go on from the pieces before an index to the one there.
func endSequencesAt(pieces []Piece, end int) {
	for i := end - 1; i >= 0 && i+int(pieces[i].Reach) > end; i-- {
		pieces[i].Reach = uint8(end - i)
	}
}
