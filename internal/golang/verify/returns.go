package verify

// The promise of return addresses. A common way for a function to learn its caller's name is to pass a result of
// runtime.Callers to runtime.FuncForPC. That names the frame of the instruction after the call, whose position may be
// exact and yet in another frame. Among the frames of one stock function, which one follows a call is a matter of
// scheduling and padding, so no program can rely on it. But it is never the frame of another stock function.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

const callers = "runtime.Callers"

func checkReturnAddresses(c *comparison, f *findings) {
	c.skipLuckyCalls(f)
	checkLastInstructions(c, f)
	c.eachPair(func(_, p *pair) {
		before, after := p.bodies[stock], p.bodies[ours]
		check := func(was, now *call) {
			if p.uncertain || before.fn.frameAfter(was) != before.frame {
				return
			}
			f.checked.Add(1)
			if named := after.fn.frameAfter(now); named != nil && named.name != after.name && p.inOtherStockFunction(named) {
				f.breach(after.name, "in %s, the return address of the call at %s names %s", after.fn.Name, after.fn.source(now.at), named.name)
			}
		}
		for _, calls := range p.shared {
			// The compiler's own calls of the runtime run none of the program's code.
			if name := calls[stock].name; !inRuntime(name) || name == callers {
				check(calls[stock], calls[ours])
			}
		}
		// For an inlined call, runtime.Callers makes up a return address. That matters if the callee asks for it.
		for _, child := range p.children {
			callee := child.bodies[stock]
			if callee.called() && slices.ContainsFunc(callee.calls, func(c *call) bool { return c.name == callers }) {
				check(callee.via, child.bodies[ours].via)
			}
		}
	})
}

// checkLastInstructions guards the instructions that are no calls. The runtime records one as its address plus one, in a profile
// or for an inlined call. If it is a function's last and one byte long, that address must not be the next function's.
// Under stock it is only where the function happens to fill its padding.
func checkLastInstructions(c *comparison, f *findings) {
	alignment := c.stockAlignment()
	for _, fn := range c.ours.funcs {
		code := fn.flow.Code
		if len(code) == 0 {
			continue
		}
		last, end := code[len(code)-1], fn.Entry+uint64(len(fn.Code))
		isShortReturn := last.Kind == machine.Return && int(last.Offset)+1 == len(fn.Code)
		if next := c.ours.funcAt(end); isShortReturn && next != nil && next != fn && end%alignment != 0 {
			f.breach(fn.Name, "its last instruction is taken for the start of %s", next.Name)
		}
	}
}

// frameAfter returns the frame that runtime.FuncForPC finds at a call's return address, or nil if it does not return.
func (fn *function) frameAfter(c *call) *frame {
	if c.at < 0 {
		return nil
	}
	in := fn.flow.Code[c.at]
	if c.inlined != nil {
		return fn.placeAt(in.Offset + 1).frame
	}
	if !in.IsCall() || in.Is(machine.NoReturn) || c.at+1 == len(fn.places) {
		return nil
	}
	return fn.places[c.at+1].frame
}

// inOtherStockFunction takes a frame in the function that has our build of p.
// It reports whether, under stock, a real call lies between that frame and p.
func (p *pair) inOtherStockFunction(target *frame) bool {
	for ; !target.isIn(p.bodies[ours].frame); p = p.parent {
		if p.bodies[stock].called() {
			return true
		}
	}
	for {
		next := slices.IndexFunc(p.children, func(child *pair) bool {
			return !child.bodies[ours].called() && target.isIn(child.bodies[ours].frame)
		})
		if next < 0 {
			return false
		}
		p = p.children[next]
		if p.bodies[stock].called() {
			return !p.uncertain
		}
	}
}
