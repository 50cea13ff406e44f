//go:build mlpolicy_hook

package form

// The runtime's table of lines takes two bytes each time the line changes, and the scheduler mixes the instructions of
// neighbouring lines. But a stack trace shows only calls and faults, and a profile little but loops. Any other
// instruction may borrow the line of another in its block and inlined call, if that is near its own:
//
//	MOVQ  AX, 24(SP)    line 11           line 12
//	LEAQ  8(AX), BX     line 12     →     line 12
//	MOVL  $3, CX        line 10           line 12
//	CALL  f             line 12           line 12
//
// Each run of instructions goes on for as long as one line suits them all, which gives the fewest runs.
// The debug information keeps the true lines.

import (
	"slices"

	"cmd/internal/obj"
	"cmd/internal/src"
)

// farthestLine is how far from its own the line of an instruction may be.
const farthestLine = 3

// A run is instructions that follow one another, and the positions that suit them all.
type run struct {
	progs     []*obj.Prog
	positions []src.XPos
}

// BorrowLines returns the positions that the runtime's table is to have in place of some instructions' own.
func BorrowLines(arch Outliner, s *obj.LSym) map[*obj.Prog]src.XPos {
	borrowed := make(map[*obj.Prog]src.XPos)
	var current run
	finish := func() {
		for _, p := range current.progs {
			if !p.Pos.SameFileAndLine(current.positions[0]) {
				borrowed[p] = current.positions[0]
			}
		}
	}

	flow := NewFlow(s)
	isLoose := looseInstructions(arch, s, flow)
	for _, b := range flow.Blocks {
		lines := linesOf(b)
		for _, p := range b.Progs {
			if IsDirective(p) {
				continue
			}
			suitable := []src.XPos{p.Pos}
			if isLoose[p.Pc] {
				suitable = appendNear(suitable, lines)
			}
			if !current.extend(p, suitable) {
				finish()
				current = run{append(current.progs[:0], p), suitable}
			}
		}
	}
	finish()
	return borrowed
}

// looseInstructions reports for each instruction, by its number in the flow, whether it may borrow a line.
func looseInstructions(arch Outliner, s *obj.LSym, flow *Flow) []bool {
	isLoose := make([]bool, flow.Blocks[len(flow.Blocks)-1].Last().Pc+1)
	marks, isKept := obj.MarkedProgs(s), make(map[src.XPos]bool)
	nextIsExact := true // the entry's line is the function's
	for _, b := range flow.Blocks {
		for _, p := range b.Progs {
			nextIsExact = nextIsExact || marks[p]
			if IsDirective(p) {
				continue
			}
			isLoose[p.Pc] = !nextIsExact && b.LoopDepth == 0 && b.Rank >= 0 && mayBorrow(arch, s, p)
			if !isLoose[p.Pc] {
				isKept[lineOf(p)] = true
			}
			nextIsExact = p.As == obj.ACALL || arch.BindsNext(p)
		}
	}
	// Every line keeps an instruction, so that a tool can still find its code.
	for p := range From(s.Func().Text) {
		if isLoose[p.Pc] && !isKept[lineOf(p)] {
			isLoose[p.Pc], isKept[lineOf(p)] = false, true
		}
	}
	return isLoose
}

func lineOf(p *obj.Prog) src.XPos { return p.Pos.AtColumn1().WithNotStmt() }

// mayBorrow reports whether an instruction cannot fault, and has a line that is only its own.
func mayBorrow(arch Outliner, s *obj.LSym, p *obj.Prog) bool {
	// An instruction with no position takes the line of the one before it.
	if next := NextInstruction(p); p.Pos.Line() == 0 || next != nil && next.Pos.Line() == 0 {
		return false
	}
	if p.As == obj.ACALL || p.Spadj != 0 {
		return false
	}
	_, isHarmless := arch.InRoutine(s, p)
	return isHarmless || p.To.Target() != nil
}

// linesOf returns one position for each line of a block, in their order.
func linesOf(b *Block) (lines []src.XPos) {
	for _, p := range b.Progs {
		if !IsDirective(p) && p.Pos.Line() != 0 {
			lines = append(lines, p.Pos)
		}
	}
	slices.SortFunc(lines, compareLines)
	return slices.CompactFunc(lines, src.XPos.SameFileAndLine)
}

// compareLines orders positions by their file, which also stands for an inlined call, and then by their line.
func compareLines(a, b src.XPos) int {
	if !a.SameFile(b) {
		return int(a.FileIndex() - b.FileIndex())
	}
	return int(a.Line()) - int(b.Line())
}

// appendNear adds those of a block's lines that are near the one position in a list.
func appendNear(own, lines []src.XPos) []src.XPos {
	at, _ := slices.BinarySearchFunc(lines, own[0], compareLines)
	for _, other := range lines[max(0, at-farthestLine):min(len(lines), at+farthestLine+1)] {
		distance := compareLines(own[0], other)
		if other.SameFile(own[0]) && distance != 0 && max(distance, -distance) <= farthestLine {
			own = append(own, other)
		}
	}
	return own
}

// extend adds an instruction to the run, unless no position suits both.
func (r *run) extend(p *obj.Prog, suitable []src.XPos) bool {
	suits := func(pos src.XPos) bool { return slices.ContainsFunc(suitable, pos.SameFileAndLine) }
	if !slices.ContainsFunc(r.positions, suits) {
		return false
	}
	r.positions = slices.DeleteFunc(r.positions, func(pos src.XPos) bool { return !suits(pos) })
	r.progs = append(r.progs, p)
	return true
}
