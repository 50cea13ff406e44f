//go:build mlpolicy_hook

package amd64

// When a function's stack must grow, it saves its arguments, calls morestack, loads them again and starts over.
// The stock compiler writes all that out in a tail at the end of each function. One compact form calls routines
// that the whole program shares. The other moves the tail to the start, where jumps are short and the
// tables need no entries for it. Together they give:
//
//	start: CMPQ SP, 16(R14)
//	       JHI  body
//	       CALL runtime.morestack_save3    // jumps on to morestack, which so returns here
//	       CALL runtime.morestack_load3
//	       JMP  start
//	body:
//
// Most functions need only one call there, as grow.go describes.
// A check that differs in any way from the one that parseStackCheck describes keeps its stock form.

import (
	"slices"

	"cmd/compile/internal/base"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// maxSavesInPrologue keeps the prologue below the 255 bytes that Windows can unwind.
const maxSavesInPrologue = 9

// A stackCheck is the stock form, taken apart.
type stackCheck struct {
	lowerStack  *obj.Prog // takes a large frame from SP, or is nil
	branch      *obj.Prog // to the tail
	endOfCheck  *obj.Prog // makes the body preemptible
	endOfBody   *obj.Prog // comes just before the tail
	startOfTail *obj.Prog // is the branch's target

	saves, loads []*obj.Prog
	call, again  *obj.Prog
	endOfCall    *obj.Prog // makes the loads preemptible
}

func compactStackCheck(f *form.Func) {
	// Code for a shared library may not use all its registers across a call.
	if base.Ctxt.Flag_dynlink || base.Ctxt.Flag_linkshared {
		return
	}
	c := parseStackCheck(f.Sym)
	if c == nil {
		return
	}
	if f.Compact[goshape.ArgumentSaves] {
		savesAll := len(c.saves) > 0 && sharedWords(c.saves) == len(c.saves)
		if savesAll && c.lowerStack == nil && f.Compact[goshape.StackCheck] {
			c.callGrowRoutine()
		} else {
			c.shareSaves()
		}
	}
	if f.Compact[goshape.StackCheck] && len(c.saves) <= maxSavesInPrologue {
		c.moveToStart()
		return
	}
	form.Link(slices.Concat([]*obj.Prog{c.startOfTail}, c.tail(c.endOfCall))...)
}

// parseStackCheck returns nil unless a function ends with the tail that package form lists, and starts with:
//
//	start: LEAQ    -n(SP), R12        // only if the frame is large
//	       CMPQ    SP or R12, 16(R14)
//	       PCDATA  not preemptible
//	       JLS     tail
//	       PCDATA  preemptible
func parseStackCheck(s *obj.LSym) *stackCheck {
	c := new(stackCheck)
	start := s.Func().Text.Link
	head := form.Scan(start)
	c.lowerStack = head.TakeIf(form.Op(x86.ALEAQ))
	head.Take(form.Op(x86.ACMPQ))
	head.Take(form.NotPreemptible)
	c.branch = head.Take(form.Op(x86.AJLS))
	c.endOfCheck = head.Take(form.Preemptible)
	if !head.Matched() || s.ABI() != obj.ABIInternal {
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
	c.call = tail.Take(form.CallsMorestack)
	c.endOfCall = tail.Take(form.Preemptible)
	c.loads = tail.TakeAll(form.Loads)
	c.again = tail.Take(form.Op(obj.AJMP))
	if !tail.Matched() || c.again.Link != nil || !slices.EqualFunc(c.saves, c.loads, undoes) {
		return nil
	}
	if c.branch.To.Target() != c.startOfTail || c.again.To.Target() != start {
		return nil
	}
	return c
}

// undoes reports whether a load brings back just what a save put away.
func undoes(save, load *obj.Prog) bool {
	return save.From.Reg == load.To.Reg && save.To.Offset == load.From.Offset
}

// tail lists the instructions that grow the stack, with the given directive after the call.
func (c *stackCheck) tail(preemptible *obj.Prog) []*obj.Prog {
	tail := slices.Concat(c.saves, []*obj.Prog{c.call, preemptible}, c.loads)
	if c.again != nil {
		tail = append(tail, c.again)
	}
	return tail
}

// shareSaves leaves as many arguments as it can to the shared routines.
func (c *stackCheck) shareSaves() {
	shared := sharedWords(c.saves)
	if shared == 0 {
		return
	}
	c.call.To.Sym = base.Ctxt.Lookup(saveRoutine(c.call.To.Sym.Name, shared))
	c.saves = c.saves[shared:]

	// The last of the shared loads becomes the call that does them all.
	c.loads = c.loads[shared-1:]
	*c.loads[0] = *c.call
	c.loads[0].To.Sym = base.Ctxt.Lookup(loadRoutine(shared))
}

func (c *stackCheck) moveToStart() {
	body := c.endOfCheck.Link
	// As in the stock form, the goroutine cannot be preempted from the comparison until morestack returns.
	tail := c.tail(c.endOfCheck)
	for _, p := range tail {
		p.Pos, p.Spadj = c.branch.Pos.WithNotStmt(), 0
	}
	c.endOfBody.Link = nil
	form.JumpTo(c.branch, x86.AJHI, body)
	form.Link(slices.Concat([]*obj.Prog{c.branch}, tail, []*obj.Prog{body})...)
}
