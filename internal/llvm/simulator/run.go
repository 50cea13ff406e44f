package simulator

// This file predicts a project's size under one policy. A run goes over the calls in LLVM's own order and decides
// each, keeping track of how every body differs from the sparing build's. Then it does as the linker does:
// it follows the calls that remain from the roots, and adds up the functions that it reaches.

import (
	"github.com/mlpolicy/mlpolicy/internal/llvm/formula"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
)

// scratch holds the state of a run. Its memory serves them all.
type scratch struct {
	terms   []formula.Terms // for each of the project's signals
	states  []state         // of each body
	inlined []bool          // for each call
	linked  []bool          // for each function
}

// A state is what a run has done with a body.
type state struct {
	moreBytes float64 // than in the sparing build
	moreCost  formula.Cost
	copies    float64 // the calls of it that were inlined
	hasStayed bool    // one was not
	isReached bool
}

// reset returns n zero elements, in the memory of s if it has enough.
func reset[T any](s []T, n int) []T { return append(s[:0], make([]T, n)...) }

// run returns the bytes of the functions that the program has under a policy.
func (p *project) run(w formula.Weights) float64 {
	p.terms = p.terms[:0]
	for _, signals := range p.signals {
		p.terms = append(p.terms, w.Terms(signals))
	}
	p.inline()
	return p.link()
}

// inline decides every call, and adds what an inlined one brings to its caller's size and cost.
func (p *project) inline() {
	p.states = reset(p.states, len(p.bodies))
	p.inlined = reset(p.inlined, len(p.calls))
	for i := range p.calls {
		c := &p.calls[i]
		caller, callee := &p.states[c.caller], &p.states[c.callee]
		cost := formula.Cost{Sum: c.cost.Sum + callee.moreCost.Sum, CallPenalty: max(0, c.cost.CallPenalty+callee.moreCost.CallPenalty)}
		usesLeft := max(1, p.bodies[c.callee].uses-callee.copies)
		p.inlined[i] = p.terms[c.signals].Inlines(cost, usesLeft, callee.hasStayed)
		if p.inlined[i] {
			callee.copies++
			caller.moreBytes += p.sizes[c.term] + callee.moreBytes
			caller.moreCost = withCopy(caller.moreCost, cost, 1)
		} else {
			callee.hasStayed = true
		}
		if c.inlined { // the sparing build has it already
			caller.moreBytes -= p.sizes[c.term]
			caller.moreCost = withCopy(caller.moreCost, c.cost, -1)
		}
	}
}

func costOf(features []int32) formula.Cost {
	return formula.Cost{Sum: float64(features[costSum]), CallPenalty: float64(features[callPenalty])}
}

// withCopy returns a body's cost with one of its calls replaced by a copy, or if sign is -1, the other way round.
func withCopy(body, call formula.Cost, sign float64) formula.Cost {
	const onePenalty = 25 // for the call that goes. The sum has that taken off already
	return formula.Cost{Sum: body.Sum + sign*call.Sum, CallPenalty: body.CallPenalty + sign*(call.CallPenalty-onePenalty)}
}

// link returns the bytes of the functions that the roots keep alive.
func (p *project) link() (bytes float64) {
	p.linked = reset(p.linked, len(p.functions))
	for _, root := range p.roots {
		bytes += p.keep(root)
	}
	return bytes
}

// importBytes is about half of what a program spends on naming a function of another library.
// The other half is for the functions that its body calls, which would otherwise have to be named.
const importBytes = 64

// keep returns the bytes that the program gains by having a body as a function. It has only one for each function.
func (p *project) keep(i int32) float64 {
	b := &p.bodies[i]
	if p.linked[b.function] {
		return 0
	}
	p.linked[b.function] = true
	if p.functions[b.function].Linkage == ir.Available {
		return importBytes
	}
	return p.sizes[b.term] + p.states[i].moreBytes + p.reach(i)
}

// reach returns the bytes of the functions that a body's code brings into the program.
func (p *project) reach(i int32) (bytes float64) {
	if p.states[i].isReached {
		return 0
	}
	p.states[i].isReached = true
	for _, c := range p.bodies[i].calls {
		if p.inlined[c] {
			bytes += p.reach(p.calls[c].callee)
		} else {
			bytes += p.keep(p.calls[c].callee)
		}
	}
	return bytes
}
