package verify

// This file tells dead code from code that has changed. If one build has a call that the other lacks, the other may
// have seen a constant that makes the call unreachable. It has not if there is a witness: a line that cannot run
// without the call in the first build, and that has code in the second.
//
//	p := new(T)        // the next line is a witness of this one
//	p.f = 1
//	if n > 32 {
//		b = new(U)     // only this line itself can be a witness
//	}

import "github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"

// other returns the build that is not this one.
func other(build int) int { return builds - 1 - build }

// livesInBoth reports whether the instruction at an index in one build of p surely has a live counterpart in the other.
func (p *pair) livesInBoth(build, at int) bool {
	if p.uncertain {
		return false
	}
	for ; ; p = p.parent {
		b := p.bodies[build]
		if p.hasWitness(build, at) {
			return true
		}
		// The return of a function that both builds have is a witness, which matters where all of it is on one line.
		if p.parent == nil {
			const entry = 0
			return b.fn.alwaysRuns(at) && p.bodies[other(build)].fn.alwaysRuns(entry)
		}
		// The caller's lines can be witnesses too, if the callee cannot return without the instruction.
		if b.called() {
			if !b.fn.alwaysRuns(at) {
				return false
			}
			at = b.via.at
		}
	}
}

func (p *pair) hasWitness(build, at int) bool {
	b := p.bodies[build]
	needsIt := b.fn.needs(at)
	witnesses := make(map[int32]bool)
	b.eachLine(func(line int32, i int) {
		soFar, seen := witnesses[line]
		witnesses[line] = (soFar || !seen) && needsIt(i)
	})
	found := false
	p.bodies[other(build)].eachLine(func(line int32, _ int) { found = found || witnesses[line] })
	return found
}

// eachLine visits the body's instructions. Those of an inlined call count for the line of the call.
func (b body) eachLine(visit func(line int32, i int)) {
	for _, i := range b.code {
		visit(b.fn.places[i].line, int(i))
	}
	for _, c := range b.calls {
		if c.inlined != nil {
			c.inlined.eachInstruction(func(i int) { visit(c.line, i) })
		}
	}
}

// needs returns a test of whether an instruction runs only if the one at an index does.
func (fn *function) needs(at int) func(i int) bool {
	block := fn.flow.BlockOf(at)
	// An earlier call in the block may never return, which a build that inlines it can see.
	first := at
	for first > block.Start && !fn.flow.Code[first-1].IsCall() {
		first--
	}
	return func(i int) bool {
		if fn.flow.BlockOf(i) == block {
			return i >= first || fn.places[i] == fn.places[at]
		}
		return block.Dominates(fn.flow.BlockOf(i))
	}
}

// alwaysRuns reports whether the function can return, and only after the instruction at an index.
func (fn *function) alwaysRuns(at int) bool {
	returns := false
	for i := range fn.flow.Blocks {
		exit := &fn.flow.Blocks[i]
		if exit.Exits && exit.Reachable() {
			if !fn.flow.BlockOf(at).Dominates(exit) {
				return false
			}
			returns = true
		}
	}
	return returns
}

// loopOf returns the innermost loop around an instruction, or nil.
func (fn *function) loopOf(i int) *machine.Loop { return fn.flow.BlockOf(i).Loop }
