//go:build mlpolicy_hook

package arm64

// The stock compiler pairs loads and stores before it allocates registers, so it misses all the spills and reloads that
// come later. This file shortens each run of instructions that only move values between registers and the frame:
//
//	MOVD 48(RSP), R0       LDP  48(RSP), (R0, R2)
//	MOVD R5, R1            MOVD R5, R1
//	MOVD 56(RSP), R2
//	MOVD R2, 56(RSP)
//
// Nothing in such a run can fault, and no other goroutine sees the frame, so only a debugger could tell the order.
// For its sake nothing moves past the start of a statement, and every statement and every line keeps an instruction.

import (
	"internal/abi"
	"slices"

	"cmd/internal/obj"
	"cmd/internal/obj/arm64"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

const (
	// largestPairOffset is the most that LDP and STP can add to SP.
	largestPairOffset = 504
	// longestRun keeps the time for a run linear in its length.
	longestRun = 24
)

// A shortener edits one function.
type shortener struct {
	sym     *obj.LSym
	targets map[*obj.Prog]bool
	marked  map[*obj.Prog]bool
	// lines has the line of each instruction, and onLine counts the instructions of each line.
	lines  map[*obj.Prog]line
	onLine map[line]int
	// run has the moves that lead straight to the next instruction.
	run []move
}

func shortenInstructions(s *obj.LSym) {
	sh := &shortener{sym: s, targets: jumpTargets(s), marked: obj.MarkedProgs(s)}
	sh.countLines()
	var depth int64
	for p := range form.From(s.Func().Text) {
		// At any other depth, the code is that of the prologue, an epilogue or the stack check.
		if depth == frameSize(s) {
			sh.visit(p)
		} else {
			sh.run = sh.run[:0]
		}
		depth += int64(p.Spadj)
	}
}

// A line is what the runtime's tables say of an instruction.
type line struct {
	pos src.XPos // with the inlined call, and no column
	// inherited is set if the instruction has no position, and so has the number of the line before it.
	inherited bool
}

func (sh *shortener) countLines() {
	sh.lines, sh.onLine = make(map[*obj.Prog]line), make(map[line]int)
	var current line
	for p := range form.From(sh.sym.Func().Text) {
		if p.As == obj.ANOP {
			continue
		}
		current.inherited = p.Pos.Line() == 0
		if !current.inherited {
			current.pos = p.Pos.AtColumn1()
		}
		if takesRoom(p) {
			sh.lines[p] = current
			sh.onLine[current]++
		}
	}
}

func (sh *shortener) visit(p *obj.Prog) {
	// One table says which arguments have been saved, and stays true if they are saved sooner.
	if p.As == obj.ANOP || p.As == obj.APCDATA && p.From.Offset == abi.PCDATA_ArgLiveIndex {
		return
	}
	m, ok := readMove(sh.sym, p)
	if !ok || sh.targets[p] {
		sh.run = sh.run[:0]
	}
	if !ok {
		return
	}
	if sh.canErase(p) && (sh.isRedundant(m) || sh.joinEarlier(m)) {
		sh.erase(p)
		return
	}
	if len(sh.run) == longestRun {
		sh.run = slices.Delete(sh.run, 0, 1)
	}
	sh.run = append(sh.run, m)
}

// canErase reports whether others can take over all that an instruction tells the runtime and debuggers.
func (sh *shortener) canErase(p *obj.Prog) bool {
	if sh.marked[p] || sh.onLine[sh.lines[p]] == 1 {
		return false
	}
	next := form.NextInstruction(p)
	if next == nil || sh.lines[next].inherited && !sh.lines[p].inherited {
		return false
	}
	if !isStatement(p) {
		return true
	}
	// A breakpoint moves on to the next instruction. It should still come before the statement changes a variable.
	return sh.lines[next] == sh.lines[p] && !sh.targets[next] && !storesVariable(p)
}

func (sh *shortener) erase(p *obj.Prog) {
	if isStatement(p) {
		next := form.NextInstruction(p)
		next.Pos = next.Pos.WithIsStmt()
	}
	sh.onLine[sh.lines[p]]--
	erase(p)
}

// isRedundant reports whether an earlier move has left the same value at both ends of m.
func (sh *shortener) isRedundant(m move) bool {
	for _, earlier := range slices.Backward(sh.run) {
		if m.repeats(earlier) {
			return true
		}
		if earlier.writes.overlaps(m.reads) || earlier.writes.overlaps(m.writes) {
			return false
		}
	}
	return false
}

// joinEarlier looks for a move of the next or the previous word in the frame, and makes that do m's work too.
func (sh *shortener) joinEarlier(m move) bool {
	for i, earlier := range slices.Backward(sh.run) {
		if earlier.join(m) {
			sh.run[i], _ = readMove(sh.sym, earlier.Prog)
			return true
		}
		if isStatement(earlier.Prog) || !m.commutes(earlier) {
			return false
		}
	}
	return false
}

// join turns m into the pair of m and a later move, if there is such an instruction.
func (m move) join(later move) bool {
	if m.As != arm64.AMOVD || later.As != arm64.AMOVD || !m.commutes(later) {
		return false
	}
	low, high := m, later
	if high.slot().start < low.slot().start {
		low, high = high, low
	}
	offset := low.slot().start
	if high.slot().start != offset+wordSize || offset%wordSize != 0 || offset > largestPairOffset {
		return false
	}
	switch {
	case low.isLoad() && high.isLoad():
		m.As, m.From, m.To = arm64.ALDP, memory(arm64.REGSP, offset), registerPair(low.To.Reg, high.To.Reg)
	case low.isStore() && high.isStore():
		m.As, m.From, m.To = arm64.ASTP, registerPair(low.From.Reg, high.From.Reg), memory(arm64.REGSP, offset)
	default:
		return false
	}
	return true
}
