package simulator

// This file learns the sizes that a run adds up.
//
// What inlining a call adds is roughly its callee's size, less what a function and a call cost. The rest is linear
// in some factors of the call, such as the stack slots that inlining frees, and package additive finds their weights.
//
// Each function that another build emitted is one equation: its size in the sparing build, plus the growth of every call
// that only the other build inlined into it, at any depth, should be its new size. Those are the very sums that a run
// makes. A fit to single calls, as from a callee to its direct caller, let the errors pile up along chains of wrappers.

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train/additive"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Rough sizes in bytes, from which the estimates start. They are for x86-64, but any target's are learned.
const (
	functionOverhead = 36 // its entries for unwinding, its prologue and its return
	callBytes        = 16 // with its arguments, and the registers that it spoils
	bytesPerCost     = 0.6
)

var (
	costSum      = rollout.Feature("cost_sum")
	callPenalty  = rollout.Feature("call_penalty")
	callSiteCost = rollout.Feature("callsite_cost")
)

// roughCode returns the size of a callee's code by LLVM's cost, which has the call's own taken off.
func roughCode(features []int32) float64 {
	return bytesPerCost * max(0, float64(features[costSum])-float64(features[callSiteCost]))
}

// hints are the features that tell how much of a callee melts away in its caller, beyond the formula's signals.
// Each counts by its logarithm, in the given unit.
var hints = []struct {
	feature int
	unit    float64
}{
	{rollout.Feature("sroa_savings"), 5},
	{rollout.Feature("sroa_losses"), 5},
	{rollout.Feature("call_penalty"), 25},
	{rollout.Feature("call_penalty"), 1}, // which mostly tells a leaf
	{rollout.Feature("simplified_instructions"), 1},
	{rollout.Feature("dead_blocks"), 1},
	{rollout.Feature("is_multiple_blocks"), 1},
	{rollout.Feature("num_loops"), 25},
	{rollout.Feature("caller_basic_block_count"), 1},
}

// The units that bring sizes to about 1.
const smallBytes, largeBytes = 30, 100

// bodyFactors returns the factors of the error in a body's size. They are 0 if it was measured.
// In every term's list they have the first places, and a call's factors follow.
func bodyFactors(b *body) []float64 {
	isRough := float64(spec.Bit(!b.emitted))
	roughCode := isRough * (b.baseBytes - functionOverhead) / smallBytes
	return []float64{isRough, roughCode}
}

// callFactors returns the factors of the error in a call's rough growth.
func (p *project) callFactors(c *call) []float64 {
	// The traits say what kind of call it is: the formula's signals, and the hints.
	var traits []float64
	for _, signal := range p.signals[c.signals] {
		traits = append(traits, float64(signal))
	}
	for _, hint := range hints {
		traits = append(traits, math.Log1p(max(0, float64(c.features[hint.feature])/hint.unit)))
	}
	// Each trait counts a second time by the callee's size, since it matters more in a larger one, though not in proportion.
	callee := &p.bodies[c.callee]
	code := max(0, callee.baseBytes-functionOverhead)
	scaledTraits := floats.ScaleTo(make([]float64, len(traits)), math.Sqrt(code/largeBytes), traits)

	// There are two views of the callee's size: its code as a function, and LLVM's cost for this very call.
	// A capped size lets the first few bytes count otherwise than the rest.
	cost := roughCode(c.features)
	var (
		allCode        = code / largeBytes
		firstCode      = min(code, 2*smallBytes) / smallBytes
		firstCost      = min(cost, 2*smallBytes) / smallBytes
		mostCost       = min(cost, 4*largeBytes) / largeBytes
		isRough        = float64(spec.Bit(!callee.emitted)) // Then the code itself is only a guess from the cost.
		roughFirstCost = isRough * firstCost
	)
	sizes := []float64{allCode, firstCode, firstCost, mostCost, isRough, roughFirstCost}
	noBody := bodyFactors(&body{emitted: true})
	return slices.Concat(noBody, traits, scaledTraits, sizes)
}

// addTerms gives each of a project's bodies and calls a term, which starts from its rough size.
func (s *Simulator) addTerms(p *project) {
	// A rough size is likely to be off by so many bytes, and by this share of it.
	const leastError, errorShare = 12, 0.1
	add := func(rough, deviation float64, factors []float64) int32 {
		s.factors = append(s.factors, factors)
		return s.problem.AddTerm(additive.Term{Prior: rough, Deviation: deviation})
	}
	for i := range p.bodies {
		b := &p.bodies[i]
		const measuredError = 1 // A term's deviation cannot be 0.
		b.term = add(b.baseBytes, measuredError, bodyFactors(b))
	}
	for i := range p.calls {
		c := &p.calls[i]
		rough := p.bodies[c.callee].baseBytes - functionOverhead - callBytes
		c.term = add(rough, leastError+errorShare*max(rough, 0), p.callFactors(c))
	}
}

// A change is how another build's version of a body differs from the sparing build's.
type change struct {
	// The terms of the calls, at any depth, that only the other build inlined, and of those that only the sparing one did.
	added, removed []int32
	isOdd          bool // it holds a decision that a run cannot make
}

// compare gives the problem each function that another build has linked, and in which it decided otherwise.
func (p *project) compare(program rollout.Program, problem *additive.Problem) {
	changes := p.replay(program)
	isCompared := make([]bool, len(p.functions))
	for m, module := range program.Modules {
		for _, emitted := range module.Emitted {
			i, known := p.bodyIndex[bodyKey{int32(m), emitted.Function}]
			if !known || !program.Functions[emitted.Function].Kept || isCompared[emitted.Function] {
				continue
			}
			change := changes[i]
			if len(change.added)+len(change.removed) == 0 || change.isOdd {
				continue
			}
			isCompared[emitted.Function] = true
			// The new size is the body's and what was added, less what was removed.
			// That is the first of these sums less the second.
			problem.AddFunction([]additive.Sum{
				{Terms: append(change.added, p.bodies[i].term), Bytes: float64(emitted.Bytes)},
				{Terms: change.removed},
			})
		}
	}
}

// replay returns how a build's decisions change each body.
func (p *project) replay(program rollout.Program) []change {
	type edge struct {
		caller bodyKey
		callee int32
	}
	changes := make([]change, len(p.bodies))
	decisions := make(map[edge][]bool)
	for m, module := range program.Modules {
		first, repeated := splitRepeated(module.Calls)
		for _, c := range first {
			e := edge{bodyKey{int32(m), c.Caller}, c.Callee}
			decisions[e] = append(decisions[e], c.Inlined)
		}
		for _, c := range repeated {
			caller, known := p.bodyIndex[bodyKey{int32(m), c.Caller}]
			if known && c.Inlined {
				changes[caller].isOdd = true
			}
		}
	}

	for i := range p.calls {
		c := &p.calls[i]
		e := edge{p.bodies[c.caller].bodyKey, p.bodies[c.callee].function}
		inlined := c.inlined // if the call never came up
		if len(decisions[e]) > 0 {
			inlined = decisions[e][0]
			decisions[e] = decisions[e][1:]
		}
		caller, callee := &changes[c.caller], changes[c.callee]
		if inlined {
			caller.added = append(caller.added, callee.added...)
			caller.removed = append(caller.removed, callee.removed...)
			caller.isOdd = caller.isOdd || callee.isOdd
		}
		switch {
		case inlined && !c.inlined:
			caller.added = append(caller.added, c.term)
		case !inlined && c.inlined:
			caller.removed = append(caller.removed, c.term)
		}
	}
	return changes
}

// Fit learns the sizes from all the builds so far, and must come before a search.
// It returns the share of the rough sizes' squared error that it explains.
func (s *Simulator) Fit() (explained float64) {
	const likelyWeight = 5 // bytes
	longest := slices.MaxFunc(s.factors, func(a, b []float64) int { return len(a) - len(b) })
	factors := func(term int) iter.Seq2[int, float64] { return slices.All(s.factors[term]) }
	fit := s.problem.FitLinear(len(longest), factors, likelyWeight)
	for _, p := range s.projects {
		p.sizes = fit.Bytes
	}
	return fit.Explained
}
