//go:build mlpolicy_hook

package arm64

// Package form has already made a function's returns jump to one epilogue. Here each of them jumps to a routine instead,
// which takes the frame down and returns. That also spares the entries in the table of the stack's depth.

import (
	"cmd/internal/obj"
	"cmd/internal/obj/arm64"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

func shareEpilogues(s *obj.LSym) {
	size := frameSize(s)
	if s.ABI() != obj.ABIInternal || !isSharedFrame(size) {
		return
	}
	leave := routine(epilogueRoutine(size))
	stock := append(popFrame(size), deepening(instruction(obj.ARET, obj.Addr{}, memory(arm64.REGLINK, 0)), size))
	epilogues := make(map[*obj.Prog]bool)
	for p := range form.From(s.Func().Text) {
		if !like(stock[0])(p) {
			continue
		}
		epilogue := form.Scan(p)
		if ret := takeLike(epilogue, stock); epilogue.Matched() {
			p.As, p.From, p.To, p.Link = obj.AJMP, obj.Addr{}, leave, ret.Link
			epilogues[p] = true
		}
	}

	for p := range form.From(s.Func().Text) {
		if p.As == obj.AJMP && p.To.Target() != nil && epilogues[p.To.Target()] && !isStatement(p.To.Target()) {
			p.To = leave
		}
	}
	eraseUnreachable(s, epilogues)
}

// eraseUnreachable removes those of some instructions to which nothing leads any more.
func eraseUnreachable(s *obj.LSym, candidates map[*obj.Prog]bool) {
	targets, marked := jumpTargets(s), obj.MarkedProgs(s)
	previous := s.Func().Text
	for p := range form.From(s.Func().Text) {
		if candidates[p] && previous.As == obj.AJMP && !targets[p] && !marked[p] && !isStatement(p) {
			erase(p)
			p.Pos = previous.Pos // if it is the last, it must not start another entry in the tables
		}
		if takesRoom(p) {
			previous = p
		}
	}
}
