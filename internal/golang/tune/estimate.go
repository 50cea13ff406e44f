package tune

// This file estimates what each call adds to its caller when it is inlined, from the builds so far.
//
// A function's size is taken as a sum over the calls inlined in it, and what one call adds as
//
//	the callee's body + the callee's bias + the call's own deviation.
//
// Package additive finds the last two. The bias is shared, so every function that inlines a callee
// says something of its other calls, and a few builds tell much about thousands of them.

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/train/additive"
)

// An estimate holds what is believed of a function's size, in bytes.
type estimate struct {
	base float64 // its size with nothing inlined
	body float64 // its code, without what it costs to be a function
	bias float64 // how much more than that an inlined copy usually adds
}

// spread is the standard deviation to expect of a callee's bias, and of a call's deviation.
func (e *estimate) spread() float64 { return reward.PriorDeviation(e.body) }

// estimate sets each function's base and each call's growth to values that could explain the builds so far.
// With a temperature of 0 they are the likeliest. With 1 they are a fair draw, which tries out whatever is in doubt.
func (p *program) estimate(temperature float64, random *rand.Rand) {
	for _, f := range p.funcs {
		f.guessBody()
	}
	// Each call is a term. Its one factor has its callee's index, and makes that weight the bias in units of the spread.
	var problem additive.Problem
	var callees []int
	terms := make(map[*call]int32)
	for i, f := range p.funcs {
		for _, c := range f.callers {
			terms[c] = problem.AddTerm(additive.Term{Prior: f.body, Deviation: f.spread()})
			callees = append(callees, i)
		}
	}
	factors := func(term int) iter.Seq2[int, float64] {
		return func(yield func(int, float64) bool) { yield(callees[term], problem.Terms[term].Deviation) }
	}
	for _, f := range p.funcs {
		if f.keptIn > 0 {
			problem.AddFunction(f.sums(terms))
		}
	}
	fit := problem.FitLinear(len(p.funcs), factors, 1)

	growths := fit.Bytes
	for i, f := range p.funcs {
		f.bias = fit.Weights[i] * f.spread()
		biasError := fit.Doubts[i] * random.NormFloat64()
		for _, c := range f.callers {
			growths[terms[c]] += temperature * f.spread() * (biasError + random.NormFloat64())
		}
	}
	problem.Refine(growths)
	for c, term := range terms {
		c.growth = growths[term]
	}
	for _, f := range p.funcs {
		f.base = f.sizeWithout(func(c *call) float64 { return c.growth })
	}
}

// guessBody sets the function's body from its plainest variant, and from what is known so far of the callees inlined there.
func (f *function) guessBody() {
	f.body = reward.PriorGrowth(f.sizeWithout(func(c *call) float64 { return c.callee.body + c.callee.bias }))
}

// sizeWithout returns the size of the variant with the fewest calls inlined, less the growth of each of those.
func (f *function) sizeWithout(growth func(*call) float64) float64 {
	if len(f.variants) == 0 {
		return 0 // It is a function literal, which counts as part of another function.
	}
	plainest := slices.MinFunc(f.variants, func(a, b variant) int { return len(a.inlined) - len(b.inlined) })
	bytes := float64(plainest.bytes)
	for _, c := range plainest.inlined {
		bytes -= growth(c)
	}
	return bytes
}

// sums returns the size of each of the function's variants, with the terms of the calls that were inlined in it.
func (f *function) sums(terms map[*call]int32) []additive.Sum {
	sums := make([]additive.Sum, len(f.variants))
	for i, v := range f.variants {
		sums[i].Bytes = float64(v.bytes)
		for _, c := range v.inlined {
			sums[i].Terms = append(sums[i].Terms, terms[c])
		}
	}
	return sums
}
