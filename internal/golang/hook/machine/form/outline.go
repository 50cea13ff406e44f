//go:build mlpolicy_hook

package form

// Outlining replaces a sequence of instructions with the call of a routine that holds them. A sequence that
// ends with a call ends with a jump in its routine, so the callee has the return address that it always had:
//
//	MOVQ $0, 24(SP)                                 routine: MOVQ $0, 32(SP)
//	LEAQ type:T(SB), AX     →    CALL routine                LEAQ type:T(SB), AX
//	CALL newobject                                           JMP  newobject
//
// No routine has a frame or an instruction that can fault, and the runtime cannot preempt one. So none is ever on
// a stack that is scanned, moved or unwound by a panic. Only a signal can see one, and a traceback then
// leaves it out, as it does any wrapper. This file finds what may move, and makes the edit.

import (
	"internal/abi"

	"cmd/internal/obj"
	"cmd/internal/src"
)

// An Outliner is an architecture that knows which of its instructions may move to a routine.
type Outliner interface {
	// CallBytes returns the sizes of a call and of a return.
	CallBytes() CallBytes
	// Return returns the last instruction of a routine, as the assembler's first half would leave it.
	Return() Instruction
	// InRoutine returns what does the work of p in a routine that the function s calls, or false if p must stay.
	// It is not asked about calls.
	InRoutine(s *obj.LSym, p *obj.Prog) (Instruction, bool)
	// BindsNext reports whether p is a prefix, which must stay together with the next instruction.
	BindsNext(p *obj.Prog) bool
	// UsesCallRegister reports whether p names a register that the very act of calling overwrites.
	UsesCallRegister(p *obj.Prog) bool
}

// An Instruction has all that tells one from another, and can be compared.
type Instruction struct {
	From, To Operand
	As       obj.As
	Reg      int16
	Mark     uint16
}

// An Operand is the same for an [obj.Addr].
type Operand struct {
	Sym               *obj.LSym
	Offset            int64
	Reg, Index, Scale int16
	Type              obj.AddrType
	Name              obj.AddrName
}

// Plain returns p as it stands, or false if it has more to it than an Instruction can hold.
func Plain(p *obj.Prog) (Instruction, bool) {
	operand := func(a *obj.Addr) Operand { return Operand{a.Sym, a.Offset, a.Reg, a.Index, a.Scale, a.Type, a.Name} }
	isPlain := len(p.RestArgs) == 0 && p.RegTo2 == 0 && p.Scond == 0 && p.From.Val == nil && p.To.Val == nil
	return Instruction{operand(&p.From), operand(&p.To), p.As, p.Reg, p.Mark}, isPlain
}

// set makes p the instruction.
func (in Instruction) set(p *obj.Prog) {
	addr := func(o Operand) obj.Addr {
		return obj.Addr{Sym: o.Sym, Offset: o.Offset, Reg: o.Reg, Index: o.Index, Scale: o.Scale, Type: o.Type, Name: o.Name}
	}
	*p = obj.Prog{Ctxt: p.Ctxt, Link: p.Link, Pos: p.Pos, As: in.As, From: addr(in.From), To: addr(in.To), Reg: in.Reg, Mark: in.Mark}
}

// A Piece is an instruction that may move to a routine.
type Piece struct {
	Instruction
	Prog  *obj.Prog
	Block *Block
	// Reach is as in a [Unit].
	Reach uint8
	// keepsLine is set if a traceback, a profile or a breakpoint depends on its line. One call stands
	// for a whole sequence, so all such pieces of a sequence must be on one line.
	keepsLine bool
	// isMark is set if it stands for an inlined call, and isUnsafe if its goroutine must not be preempted there.
	isMark, isUnsafe bool
}

// Pieces returns those of a function, in order. The function must have a stack check, and have saved its return address.
func Pieces(arch Outliner, s *obj.LSym, flow *Flow) (pieces []Piece) {
	marks, startsBusy := obj.MarkedProgs(s), busyBlocks(arch, flow)
	runStart := 0 // of the pieces that follow one another with nothing between them
	endRun := func() {
		setReach(pieces[runStart:])
		runStart = len(pieces)
	}
	var bound, nextKeepsLine, isUnsafe bool
	for _, b := range flow.Blocks {
		depth, busy := b.Depth, startsBusy[b.Number]
		for _, p := range b.Progs {
			inBody := depth == flow.Frame && p.Spadj == 0 && b.Rank >= 0
			depth += p.Spadj
			if IsDirective(p) {
				// The call of a routine is as safe to preempt as the sequence's last instruction, so all of them must be alike.
				setsSafety := p.As == obj.APCDATA && p.From.Offset == abi.PCDATA_UnsafePoint
				if setsSafety {
					isUnsafe = p.To.Offset != abi.UnsafePointSafe
				}
				if setsSafety || !inBody || marks[p] {
					endRun()
				}
				nextKeepsLine = nextKeepsLine || marks[p]
				continue
			}

			in, movable := movableForm(arch, s, p)
			movable = movable && inBody && !busy && !bound && p.Pos.Xlogue() == src.PosDefaultLogue
			// A position's file also stands for its inlined call, which every instruction keeps.
			if !movable || len(pieces) > runStart && !p.Pos.SameFile(pieces[runStart].Prog.Pos) {
				endRun()
			}
			isCall := p.As == obj.ACALL
			if movable {
				keepsLine := isCall || nextKeepsLine || marks[p] || b.LoopDepth > 0 || p.Pos.IsStmt() != src.PosNotStmt
				pieces = append(pieces, Piece{Instruction: in, Prog: p, Block: b, keepsLine: keepsLine, isMark: marks[p], isUnsafe: isUnsafe})
			}
			if isCall {
				endRun()
			}
			bound, nextKeepsLine = arch.BindsNext(p), isCall
			busy = busyAfter(arch, p, inBody, busy)
		}
		endRun()
	}
	return pieces
}

// movableForm is like [Outliner.InRoutine], for calls too.
func movableForm(arch Outliner, s *obj.LSym, p *obj.Prog) (Instruction, bool) {
	if p.As != obj.ACALL {
		return arch.InRoutine(s, p)
	}
	// The linker finds the call of deferreturn by its relocation, and tells the runtime where it is.
	callee := Callee(p)
	return callOf(p.To.Sym), callee != "" && callee != "runtime.deferreturn" && p.To.Offset == 0
}

func callOf(callee *obj.LSym) Instruction {
	return Instruction{As: obj.ACALL, To: Operand{Type: obj.TYPE_BRANCH, Name: obj.NAME_EXTERN, Sym: callee}}
}

// busyAfter reports whether a register that calls overwrite may hold a value after p, given whether one did before.
func busyAfter(arch Outliner, p *obj.Prog, inBody, busy bool) bool {
	return p.As != obj.ACALL && (busy || inBody && arch.UsesCallRegister(p))
}

// busyBlocks reports the same for the start of each block.
func busyBlocks(arch Outliner, flow *Flow) []bool {
	startsBusy := make([]bool, len(flow.Blocks))
	var spread func(*Block)
	spread = func(b *Block) {
		depth, busy := b.Depth, startsBusy[b.Number]
		for _, p := range b.Progs {
			busy = busyAfter(arch, p, depth == flow.Frame, busy)
			depth += p.Spadj
		}
		for _, next := range b.Succs {
			if busy && !startsBusy[next.Number] {
				startsBusy[next.Number] = true
				spread(next)
			}
		}
	}
	for _, b := range flow.Blocks {
		spread(b)
	}
	return startsBusy
}

// setReach finds how long a sequence may start at each piece of a run.
func setReach(run []Piece) {
	end := len(run)
	var line uint // of the next piece that keeps its line, which is at the index kept
	kept := len(run)
	for i := len(run) - 1; i >= 0; i-- {
		if piece := &run[i]; piece.keepsLine {
			if piece.Prog.Pos.Line() != line {
				end = kept
			}
			line, kept = piece.Prog.Pos.Line(), i
		}
		run[i].Reach = uint8(min(end-i, MaxSequence))
	}
}

// CallRoutine replaces a sequence in the function s with the call of a routine. The call takes the place of the last
// instruction, and so has its values in the runtime's tables. The others stay in the list, where they take no room.
func CallRoutine(s *obj.LSym, sequence []Piece, routine *obj.LSym) {
	last := sequence[len(sequence)-1].Prog
	pos, isStatement := last.Pos, false
	for _, piece := range sequence {
		if piece.keepsLine {
			pos = piece.Prog.Pos
			isStatement = isStatement || pos.IsStmt() != src.PosNotStmt
		}
	}
	for _, piece := range sequence {
		Instruction{As: obj.ANOP}.set(piece.Prog)
		piece.Prog.Pos = pos.WithNotStmt()
		if piece.isMark {
			s.Func().MoveInlineMarks(piece.Prog, last)
		}
	}
	callOf(routine).set(last)
	if isStatement {
		last.Pos = pos.WithIsStmt()
	}
}
