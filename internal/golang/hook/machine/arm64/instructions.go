//go:build mlpolicy_hook

package arm64

// This file writes instructions, and compares a function's with them. The forms describe the stock code that they expect
// with the same values from which they build its replacement, so the two cannot differ.

import (
	"cmd/compile/internal/base"
	"cmd/internal/obj"
	"cmd/internal/obj/arm64"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

const (
	wordSize        = 8
	instructionSize = 4
)

func register(r int16) obj.Addr { return obj.Addr{Type: obj.TYPE_REG, Reg: r} }
func constant(n int64) obj.Addr { return obj.Addr{Type: obj.TYPE_CONST, Offset: n} }

func registerPair(low, high int16) obj.Addr {
	return obj.Addr{Type: obj.TYPE_REGREG, Reg: low, Offset: int64(high)}
}

func memory(r int16, offset int64) obj.Addr {
	return obj.Addr{Type: obj.TYPE_MEM, Reg: r, Offset: offset}
}

func label(target *obj.Prog) obj.Addr { return obj.Addr{Type: obj.TYPE_BRANCH, Val: target} }

func instruction(as obj.As, from, to obj.Addr) *obj.Prog {
	p := base.Ctxt.NewProg()
	p.As, p.From, p.To = as, from, to
	return p
}

// arithmetic returns an instruction that combines a constant with one register, and writes another.
func arithmetic(as obj.As, n int64, from, to int16) *obj.Prog {
	p := instruction(as, constant(n), register(to))
	p.Reg = from
	return p
}

func compare(with obj.Addr, r int16) *obj.Prog {
	p := instruction(arm64.ACMP, with, obj.Addr{})
	p.Reg = r
	return p
}

func branch(as obj.As, target *obj.Prog) *obj.Prog { return instruction(as, obj.Addr{}, label(target)) }

func jumpThrough(r int16) *obj.Prog { return instruction(obj.AJMP, obj.Addr{}, memory(r, 0)) }

// routine returns the operand of a jump to a function, in the form that the assembler has given such operands by now.
func routine(name string) obj.Addr {
	return obj.Addr{Type: obj.TYPE_BRANCH, Sym: base.Ctxt.Lookup(name)}
}

func jumpToRoutine(name string) *obj.Prog { return instruction(obj.AJMP, obj.Addr{}, routine(name)) }

// deepening records that an instruction moves SP down by some bytes.
func deepening(p *obj.Prog, bytes int64) *obj.Prog {
	p.Spadj = int32(bytes)
	return p
}

// like matches the instructions that do just what want does.
func like(want *obj.Prog) func(*obj.Prog) bool {
	return func(p *obj.Prog) bool {
		sameOperands := p.From == want.From && p.Reg == want.Reg && p.To == want.To && len(p.RestArgs) == 0
		return p.As == want.As && p.Scond == want.Scond && p.Spadj == want.Spadj && sameOperands
	}
}

// takeLike expects some instructions, with no regard for where they may be preempted, and returns the last.
func takeLike(s *form.Scanner, want []*obj.Prog) (last *obj.Prog) {
	for i, p := range want {
		if i > 0 {
			s.TakeIf(form.NotPreemptible)
			s.TakeIf(form.Preemptible)
		}
		last = s.Take(like(p))
	}
	return last
}

// takesRoom reports whether p becomes machine code.
func takesRoom(p *obj.Prog) bool {
	return p.As != obj.ANOP && p.As != obj.APCDATA && p.As != obj.AFUNCDATA && p.As != obj.ATEXT
}

// instructionAt returns the instruction that runs first when control comes to p, or nil.
func instructionAt(p *obj.Prog) *obj.Prog {
	if takesRoom(p) {
		return p
	}
	return form.NextInstruction(p)
}

// jumpTargets returns the instructions that control can reach other than from the one before.
func jumpTargets(s *obj.LSym) map[*obj.Prog]bool {
	targets := make(map[*obj.Prog]bool)
	for p := range form.From(s.Func().Text) {
		if target := p.To.Target(); target != nil {
			targets[instructionAt(target)] = true
		}
	}
	for _, table := range s.Func().JumpTables {
		for _, target := range table.Targets {
			targets[instructionAt(target)] = true
		}
	}
	return targets
}

// erase leaves an entry of no size in an instruction's place, since jumps and debug information may refer to it.
func erase(p *obj.Prog) {
	obj.Nopout(p)
	p.Spadj = 0
}

func isStatement(p *obj.Prog) bool { return p.Pos.Line() != 0 && p.Pos.IsStmt() != src.PosNotStmt }

// frameSize returns how far a function moves SP. The upper half of that operand has the padding above the variables.
func frameSize(s *obj.LSym) int64 { return int64(uint32(s.Func().Text.To.Offset)) }

func framePadding(s *obj.LSym) int64 { return s.Func().Text.To.Offset >> 32 }
