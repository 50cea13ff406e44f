package reward

// This file is the critic: a network that predicts what inlining a call adds to its caller.
//
// No build shows that for one call. It shows the size of a function in which many calls were inlined.
// So the critic takes a function's size to be a constant plus a sum over the inlined calls, and package
// additive fits that to the builds in which different calls were inlined. It learns each call's
// difference from the [PriorGrowth] of its callee.

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/train/additive"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A call is what the critic sees of a site. Unlike a policy, it knows the real sizes of both functions.
type call struct{ row, callee, caller int32 }

var calleeBytes = feature("callee_bytes")

// Assess learns what inlining each call does to its caller, in about the given number of steps.
// It returns R²: the share of the variation in held-out functions' sizes that this explains beyond the prior.
func (e *Experience) Assess(ctx context.Context, steps int, random *rand.Rand) (explained float64, err error) {
	var problem additive.Problem
	calls := e.addTerms(&problem)
	for id := range int32(len(e.funcIDs)) {
		problem.AddFunction(e.sums(id))
	}
	features := slices.Concat(goinline.Point.Features, []spec.Spec{spec.Of[int64]("own_callee_bytes", 1), spec.Of[int64]("own_caller_bytes", 1)})
	row := func(term int) []byte {
		c := calls[term]
		return spec.AppendInt64s(spec.AppendInt64s(nil, e.Rows[c.row]...), int64(e.ownBytes(c.callee)), int64(e.ownBytes(c.caller)))
	}
	e.growths, explained, err = problem.FitNetwork(ctx, features, row, steps, random)
	return explained, err
}

// addTerms gives the problem a term for each distinct call, notes it in the call's sites, and returns the calls.
// It leaves out the sites that the baseline declined, since nothing asks what they would add.
func (e *Experience) addTerms(problem *additive.Problem) (calls []call) {
	// The network's output is in units of a term's deviation, so this sets how far a small output reaches.
	const deviations = 1.5
	terms := make(map[call]int32)
	for build, b := range e.builds {
		for caller, s := range e.sites(build, b.compiled) {
			if build == baseline && !s.inlined {
				continue
			}
			c := call{row: s.row, callee: s.callee, caller: caller}
			var isNew bool
			s.term, isNew = intern(terms, c)
			if isNew {
				prior := PriorGrowth(e.ownBytes(s.callee))
				deviation := deviations * PriorDeviation(max(prior, calleeBytes(e.Rows[s.row])))
				problem.AddTerm(additive.Term{Prior: prior, Deviation: deviation})
				calls = append(calls, c)
			}
		}
	}
	return calls
}

// sums returns a function's size in each build that compiled it, with the terms of the calls that were inlined there.
func (e *Experience) sums(id int32) (sums []additive.Sum) {
	for _, build := range e.builds {
		b, isCompiled := build.bodies[id]
		if !isCompiled {
			continue
		}
		sum := additive.Sum{Bytes: b.bytes}
		for _, s := range b.sites {
			if s.inlined {
				sum.Terms = append(sum.Terms, s.term)
			}
		}
		sums = append(sums, sum)
	}
	return sums
}
