package reward

// This file works out the advantage of inlining each call, which is the sum of four terms:
//
//	- what the callee's body adds to the caller, which the critic has estimated;
//	+ what the calls in that body can then save, once they are decided in their turn;
//	+ a share of the callee's own size, if the linker can drop the callee;
//	+ the time that the call would take, converted to size.
//
// The last comes from time.go.

import (
	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
)

// A Trade sets size against speed.
type Trade struct {
	// Speed is the share of a binary's size that the same share of its run time is worth.
	Speed     float64
	Workloads []*Workload
}

// Advantages returns, for each row, what a policy gains by inlining the calls that have those features,
// as a share of a program's size. It follows [Experience.Assess].
// Inlines gives for each row the probability that the policy inlines it, and may be nil.
func (e *Experience) Advantages(trade Trade, inlines []float64) []float64 {
	a := &assignment{Experience: e, inlines: inlines, advantages: make([]float64, len(e.Rows))}
	a.valueNestedCalls()
	for program := range e.builds[baseline].programs {
		dropChances := e.dropChances(program)
		for build := firstExploring; build < len(e.builds); build++ {
			a.creditSize(build, program, dropChances)
		}
	}
	for build := firstExploring; build < len(e.builds); build++ {
		for row, frequency := range e.rowFrequencies(build, trade.Workloads) {
			a.advantages[row] += trade.Speed * frequency * callStatements(e.Rows[row])
		}
	}
	floats.Scale(1/float64(len(e.builds)-firstExploring), a.advantages)
	return a.advantages
}

// An assignment of credit sums the advantages over the builds.
type assignment struct {
	*Experience
	inlines, advantages []float64 // by row

	// The change in each function's size if the calls inside it are decided for the best:
	// in a copy that is inlined elsewhere, and in the function itself.
	nestedInCopy, nestedInPlace []float64
}

// valueNestedCalls finds what the calls in each body are worth, by value iteration.
// Each sweep looks one level of inlining deeper.
func (a *assignment) valueNestedCalls() {
	const sweeps = 3
	n := len(a.funcIDs)
	a.nestedInCopy, a.nestedInPlace = make([]float64, n), make([]float64, n)
	for range sweeps {
		inCopy, copies := make([]float64, n), make([]float64, n)
		inPlace, bodies := make([]float64, n), make([]float64, n)
		for build := firstExploring; build < len(a.builds); build++ {
			for _, id := range a.builds[build].compiled {
				bodies[id]++
			}
			for id, s := range a.sites(build, a.builds[build].compiled) {
				if s.inlined {
					copies[s.callee]++
				}
				if s.parent < 0 {
					inPlace[id] += a.bestChange(s)
				} else {
					parent := a.builds[build].bodies[id].sites[s.parent]
					inCopy[parent.callee] += a.bestChange(s)
				}
			}
		}
		for id := range n {
			a.nestedInPlace[id] = inPlace[id] / max(1, bodies[id])
			a.nestedInCopy[id] = a.nestedInPlace[id]
			if copies[id] > 0 {
				a.nestedInCopy[id] = inCopy[id] / copies[id]
			}
		}
	}
}

// growth returns the bytes that inlining a site adds, with the calls that it brings in.
func (a *assignment) growth(s *site) float64 { return a.growths[s.term] + a.nestedInCopy[s.callee] }

// bestChange returns what a site adds to a body under the best decision.
func (a *assignment) bestChange(s *site) float64 {
	switch {
	case s.asked:
		return min(a.growth(s), 0)
	case s.inlined && s.parent >= 0:
		return a.growth(s)
	default:
		return 0 // a rule declined it, or inlined it in the baseline too, so it is in the function's own size
	}
}

var (
	calleeReach      = feature("callee_reach")
	calleeValues     = feature("callee_home_values")
	calleeDispatched = feature("callee_dispatched")
)

// guessDropChance guesses from its features whether the linker drops a callee once all its calls are inlined.
func guessDropChance(row Row) float64 {
	// The further a name is visible, the likelier it has a use that the inliner does not see.
	const private, hiddenMethod, exported = 0.95, 0.6, 0.4
	switch reach := callsite.Reach(calleeReach(row)); {
	case calleeValues(row)+calleeDispatched(row) > 0:
		return 0 // a function value or an interface keeps it
	case reach == callsite.Private:
		return private
	case reach == callsite.HiddenMethod:
		return hiddenMethod
	default:
		return exported
	}
}

// dropChances returns for each function the chance that a program drops it once all its calls are inlined.
// Any build in which they all were shows the answer. Otherwise it is a guess.
func (e *Experience) dropChances(program int) []float64 {
	const guessWeight = 0.01 // where one build's evidence has 1
	n := len(e.funcIDs)
	drops, occasions := make([]float64, n), make([]float64, n)
	for build := firstExploring; build < len(e.builds); build++ {
		hasSites, stillCalled, kept := make([]bool, n), make([]bool, n), make([]bool, n)
		for _, s := range e.linkedSites(build, program) {
			hasSites[s.callee] = true
			if !s.inlined {
				stillCalled[s.callee] = true
			}
			if occasions[s.callee] == 0 {
				occasions[s.callee] = guessWeight
				drops[s.callee] = guessWeight * guessDropChance(e.Rows[s.row])
			}
		}
		for _, id := range e.builds[build].programs[program].kept {
			kept[id] = true
		}
		for id := range n {
			if hasSites[id] && !stillCalled[id] {
				occasions[id]++
				if !kept[id] {
					drops[id]++
				}
			}
		}
	}
	for id := range drops {
		drops[id] /= max(occasions[id], guessWeight)
	}
	return drops
}

// creditSize charges each call with its growth, and shares a callee's size among the calls that keep it alive.
func (a *assignment) creditSize(build, program int, dropChances []float64) {
	claims := make([]float64, len(a.funcIDs))
	keptByRule := make([]bool, len(a.funcIDs))
	for _, s := range a.linkedSites(build, program) {
		if s.asked {
			claims[s.callee] += a.claim(s)
		} else if !s.inlined {
			keptByRule[s.callee] = true
		}
	}
	programs := a.builds[build].programs
	weight := 1 / programs[program].bytes / float64(len(programs))
	for _, s := range a.linkedSites(build, program) {
		if !s.asked {
			continue
		}
		saved := -a.growth(s)
		ownBytes := a.ownBytes(s.callee)
		if ownBytes > 0 && !keptByRule[s.callee] {
			saved += dropChances[s.callee] * (ownBytes + a.nestedInPlace[s.callee]) * a.claim(s) / claims[s.callee]
		}
		a.advantages[s.row] += weight * saved
	}
}

// claim returns a call's weight in the sharing of its callee's size.
//
// The linker drops a callee only if every call is inlined. Shares that follow each call's growth
// make them all pay or all lose, and more goes to the calls that the policy is least likely to inline.
func (a *assignment) claim(s *site) float64 {
	const leastBytes, leastDoubt = 10, 0.15 // so that no call goes without
	claim := max(a.growth(s), 0) + leastBytes
	if a.inlines != nil {
		claim *= 1 - a.inlines[s.row] + leastDoubt
	}
	return claim
}
