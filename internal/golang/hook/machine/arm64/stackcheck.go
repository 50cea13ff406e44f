//go:build mlpolicy_hook

package arm64

// When a function's stack must grow, it saves its arguments, calls morestack, loads them again and starts over.
// The stock compiler writes all that out in a tail at the end of each function. One compact form leaves the work to a routine,
// and the other moves the tail to the start, where the tables need no entries for it. Together they give:
//
//	start: MOVD 16(g), R16
//	       CMP  R16, RSP
//	       BHI  body
//	tail:  ADR  tail, R19
//	       ADDS $16, R19                   // sets the link, and "not equal"
//	       BEQ  start                      // the routine comes back here in the end
//	       JMP  runtime.morestack_args3
//	body:
//
// A check that differs in any way from the one that parseStackCheck describes keeps its stock form.

import (
	"internal/abi"
	"slices"

	"cmd/internal/obj"
	"cmd/internal/obj/arm64"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// A stackCheck is the stock form, taken apart.
type stackCheck struct {
	sym  *obj.LSym
	text *obj.Prog

	branch      *obj.Prog // to the tail
	endOfCheck  *obj.Prog // makes the body preemptible
	endOfBody   *obj.Prog // comes just before the tail
	startOfTail *obj.Prog // is the branch's target

	saves, loads []*obj.Prog
	morestack    string
	// tail has the instructions from the first save to the jump back, and no directives.
	tail []*obj.Prog
}

// parseStackCheck returns nil unless a function ends with the tail that package form lists, and starts with
// the instructions of compareWithGuard and a branch to that tail.
func parseStackCheck(s *obj.LSym) *stackCheck {
	c := &stackCheck{sym: s, text: s.Func().Text}
	if s.ABI() != obj.ABIInternal || frameSize(s) > abi.StackBig {
		return nil
	}
	head := form.Scan(c.text.Link)
	takeLike(head, compareWithGuard(frameSize(s)))
	c.branch = head.Take(form.Op(arm64.ABLS))
	c.endOfCheck = head.Take(form.Preemptible)
	if !head.Matched() {
		return nil
	}

	c.endOfBody = c.endOfCheck
	for p := range form.From(c.endOfCheck) {
		if p.Link != nil && p.Link.As == obj.ANOP {
			c.endOfBody = p // the last such NOP is the tail's
		}
	}
	tail := form.Scan(c.endOfBody.Link)
	tail.Take(form.Op(obj.ANOP))
	tail.Take(form.EntryStackMap)
	c.startOfTail = tail.Take(form.NotPreemptible)
	c.saves = tail.TakeAll(form.Saves)
	pass := tail.Take(like(passReturnAddress()))
	call := tail.Take(form.CallsMorestack)
	tail.Take(form.Preemptible)
	c.loads = tail.TakeAll(form.Loads)
	again := tail.Take(form.Op(obj.AJMP))
	if !tail.Matched() || again.Link != nil || !slices.EqualFunc(c.saves, c.loads, undoes) {
		return nil
	}
	if c.branch.To.Target() != c.startOfTail || again.To.Target() != c.text.Link {
		return nil
	}
	c.morestack = call.To.Sym.Name
	c.tail = slices.Concat(c.saves, []*obj.Prog{pass, call}, c.loads, []*obj.Prog{again})
	return c
}

// shareSaves leaves as many arguments as it can to a routine, if that makes the tail shorter.
func (c *stackCheck) shareSaves() {
	const linkDistance = 4 * instructionSize
	shared, words := sharedSaves(c.saves)
	again := c.tail[len(c.tail)-1]

	var rest []*obj.Prog
	back := again.To.Target()
	if shared < len(c.loads) {
		rest = slices.Concat(c.loads[shared:], []*obj.Prog{again})
		back = rest[0]
	}
	here := instruction(arm64.AADR, obj.Addr{}, register(link))
	here.From = label(here)
	tail := slices.Concat(c.saves[shared:], []*obj.Prog{
		here,
		arithmetic(arm64.AADDS, linkDistance, link, link),
		branch(arm64.ABEQ, back),
		jumpToRoutine(growRoutine(c.morestack, words)),
	}, rest)
	if len(tail) < len(c.tail) {
		c.replaceTail(tail)
	}
}

func (c *stackCheck) replaceTail(tail []*obj.Prog) {
	c.tail = tail
	c.place(slices.Concat([]*obj.Prog{c.startOfTail}, tail))
}

func (c *stackCheck) moveToStart() {
	// As in the stock form, the goroutine cannot be preempted from the comparison until morestack returns.
	form.JumpTo(c.branch, arm64.ABHI, c.endOfCheck)
	c.place(slices.Concat([]*obj.Prog{c.branch}, c.takeTail(), []*obj.Prog{c.endOfCheck}))
}

// takeTail removes the tail from the end of the function, for use before the frame exists.
func (c *stackCheck) takeTail() []*obj.Prog {
	c.endOfBody.Link = nil
	for _, p := range c.tail {
		p.Spadj = 0
		p.Pos = c.text.Pos.WithNotStmt()
	}
	return c.tail
}

// place makes some instructions follow each other. The new ones get the position of the function.
func (c *stackCheck) place(code []*obj.Prog) {
	for _, p := range code {
		if !p.Pos.IsKnown() {
			p.Pos = c.text.Pos.WithNotStmt()
		}
	}
	form.Link(code...)
}
