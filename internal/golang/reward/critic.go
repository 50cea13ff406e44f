package reward

// The critic is a network that predicts what inlining a call adds to its caller.
//
// No build shows that for one call. It shows the size of a function in which many calls were inlined.
// So the critic takes a function's size to be a constant plus a sum over the inlined calls, and package
// additive fits that to the builds in which different calls were inlined. It learns each call's
// difference from the [PriorGrowth] of its callee.

import (
	"context"
	"iter"
	"math/rand/v2"

	"github.com/mlpolicy/mlpolicy/internal/train/additive"
)

// A call is what the critic sees of a site. Unlike a policy, it knows the real sizes of both functions.
type call struct{ row, callee, caller int32 }

var calleeBytes = feature("callee_bytes")

// Assess learns what inlining each call does to its caller, in about the given number of steps.
// It returns R²: the share of the variation in held-out functions' sizes that this explains beyond the prior.
func (e *Experience) Assess(ctx context.Context, steps int, random *rand.Rand) (explained float64, err error) {
	var calls []call
	terms := make(map[call]int32) // the index of each call
	for caller, s := range e.assessedSites() {
		c := call{s.row, s.callee, caller}
		if _, seen := terms[c]; !seen {
			terms[c] = int32(len(calls))
			calls = append(calls, c)
		}
	}
	problem := &additive.Problem{
		Features: Specs("own_callee_bytes", "own_caller_bytes"),
		Channels: 1,
		Terms:    len(calls),
		Row: func(term int) []byte {
			c := calls[term]
			return e.Rows[c.row].Pack(int32(e.own(c.callee).bytes), int32(e.own(c.caller).bytes))
		},
		Scale: func(term, _ int) float64 {
			const deviations = 1.5
			c := calls[term]
			return deviations * PriorDeviation(max(e.priorGrowth(c.callee), calleeBytes(e.Rows[c.row])))
		},
		Groups: e.compareBuilds(terms),
	}
	corrections, explained, err := problem.Fit(ctx, steps, random)
	if err != nil {
		return 0, err
	}
	for caller, s := range e.assessedSites() {
		term := terms[call{s.row, s.callee, caller}]
		s.growth = float32(e.priorGrowth(s.callee) + corrections[term])
	}
	return explained, nil
}

func (e *Experience) priorGrowth(callee int32) float64 { return PriorGrowth(e.own(callee).bytes) }

// compareBuilds returns a group for each function that several builds compiled.
// A sum in it is the function's size in one build, less the prior growth of the calls that were inlined there.
func (e *Experience) compareBuilds(terms map[call]int32) (groups [][]additive.Sum) {
	for id, f := range e.funcs {
		var group []additive.Sum
		for _, b := range f.bodies {
			if b == nil {
				continue
			}
			sum := additive.Sum{Total: []float64{b.bytes}}
			for _, s := range b.sites {
				if s.inlined {
					sum.Terms = append(sum.Terms, terms[call{s.row, s.callee, int32(id)}])
					sum.Total[0] -= e.priorGrowth(s.callee)
				}
			}
			group = append(group, sum)
		}
		if len(group) > 1 {
			groups = append(groups, group)
		}
	}
	return groups
}

// assessedSites yields, with its caller, each site that needs an estimate: all but those that the baseline declined.
func (e *Experience) assessedSites() iter.Seq2[int32, *site] {
	return func(yield func(int32, *site) bool) {
		for id, f := range e.funcs {
			for build, b := range f.bodies {
				if b == nil {
					continue
				}
				for i := range b.sites {
					s := &b.sites[i]
					if (build != baseline || s.inlined) && !yield(int32(id), s) {
						return
					}
				}
			}
		}
	}
}
