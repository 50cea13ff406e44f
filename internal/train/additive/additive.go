// Package additive learns what each inlined call adds to a function, from the sizes of whole functions.
//
// A function's size is its own code plus one term for each call that was inlined in it. Only the sum can be
// measured, but the same function comes out with other calls inlined in each build. The difference between two
// builds cancels its own code, and leaves an equation in the terms. Each term is taken to be
//
//	a prior guess + what calls like it have in common + a deviation of its own.
//
// This file turns the builds into equations. The common part is then fitted to all the equations at once, as
// a network of the call's features (network.go) or as a weighted sum of its factors (linear.go). The loss is
// Huber's, so that a few odd functions cannot spoil it. [Problem.Refine] adds the terms' own deviations.
package additive

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Term is what is known of a call before any build: a guess at its bytes,
// and the standard deviation of the real number around that guess, which must be positive.
type Term struct{ Prior, Deviation float64 }

// A Sum is a function as one build compiled it: its size, and the indices of the terms that went into it.
// A term that went in twice is listed twice.
type Sum struct {
	Terms []int32
	Bytes float64
}

// A Problem holds some terms, and what the builds say of them.
type Problem struct {
	Terms  []Term
	groups []*group
}

// A group holds the equations from one function. Their unknowns are the terms' departures: how many
// standard deviations each lies above its prior guess.
type group struct {
	terms     []int32 // those that are not the same in every build
	equations []equation
}

// An equation says that the departures, times its coefficients, should add up to its total.
// The errors to expect of a group's equations are independent, and have a standard deviation of 1.
type equation struct {
	coefficients []float64 // one for each of the group's terms
	total        float64
}

const (
	// No sum over calls explains a size exactly. It is likely to be off by so many bytes, and by this share.
	leastNoise, noiseShare = 4, 1.0 / 250
	// outlier is the error, in standard deviations, beyond which an equation pulls no harder on a fit.
	outlier = 3
)

// AddTerm adds a term, and returns its index.
func (p *Problem) AddTerm(t Term) int32 {
	p.Terms = append(p.Terms, t)
	return int32(len(p.Terms) - 1)
}

// AddFunction takes in the sums of one function in several builds.
//
// Two differences between builds share the deviations of the calls that are in both, and a difference of many
// calls is less certain than one of few. So each sum becomes a vector of how much it owes to each source
// of error: each term's deviation, and each build's noise. Gram and Schmidt's process makes the differences
// of those vectors orthogonal and of length 1, after which every equation deserves the same weight.
func (p *Problem) AddFunction(sums []Sum) {
	g := new(group)
	var counts [][]float64
	g.terms, counts = varyingTerms(sums)
	if len(g.terms) == 0 {
		return
	}
	// A vector has an element for each term, then one for each build, and last the bytes beyond the prior guesses.
	sources := len(g.terms) + len(sums)
	var vectors [][]float64
	for i, sum := range sums {
		v := make([]float64, sources+1)
		v[len(g.terms)+i] = leastNoise + noiseShare*sums[0].Bytes
		v[sources] = sum.Bytes
		for j, term := range g.terms {
			v[j] = counts[j][i] * p.Terms[term].Deviation
			v[sources] -= counts[j][i] * p.Terms[term].Prior
		}
		vectors = append(vectors, v)
	}
	differences := vectors[1:]
	for i, v := range differences {
		floats.Sub(v, vectors[0])
		for _, earlier := range differences[:i] {
			floats.AddScaled(v, -floats.Dot(v[:sources], earlier[:sources]), earlier)
		}
		floats.Scale(1/floats.Norm(v[:sources], 2), v)
		g.equations = append(g.equations, equation{coefficients: v[:len(g.terms)], total: v[sources]})
	}
	p.groups = append(p.groups, g)
}

// varyingTerms returns the terms that are not equally often in every sum, and for each how often it is in each.
func varyingTerms(sums []Sum) (terms []int32, counts [][]float64) {
	byTerm := make(map[int32][]float64)
	for i, sum := range sums {
		for _, term := range sum.Terms {
			if byTerm[term] == nil {
				byTerm[term] = make([]float64, len(sums))
			}
			byTerm[term][i]++
		}
	}
	for _, term := range slices.Sorted(maps.Keys(byTerm)) {
		if slices.Min(byTerm[term]) < slices.Max(byTerm[term]) {
			terms = append(terms, term)
			counts = append(counts, byTerm[term])
		}
	}
	return terms, counts
}

// miss returns by how much the departures of a group's terms overshoot one of its equations.
func (e equation) miss(departures []float64) float64 {
	return floats.Dot(e.coefficients, departures) - e.total
}

// departures returns those of a group's terms, given the bytes of every term.
func (p *Problem) departures(g *group, bytes []float64) []float64 {
	departures := make([]float64, len(g.terms))
	for j, term := range g.terms {
		departures[j] = (bytes[term] - p.Terms[term].Prior) / p.Terms[term].Deviation
	}
	return departures
}

// explained returns R²: the share of the prior guesses' squared error in some groups that the terms' bytes remove.
func (p *Problem) explained(groups []*group, bytes []float64) float64 {
	left, all := 1.0, 1.0 // so that no equations explain nothing
	for _, g := range groups {
		departures := p.departures(g, bytes)
		for _, e := range g.equations {
			left += math.Pow(e.miss(departures), 2)
			all += e.total * e.total
		}
	}
	return 1 - left/all
}

// Refine gives each term the deviation of its own that best explains its function's sizes. It changes
// the terms' bytes in place, and requires that no term is in two functions. If the bytes were a random
// draw from what was believed before the builds, they become a draw from what is believed after them.
func (p *Problem) Refine(bytes []float64) {
	for _, g := range p.groups {
		departures := p.departures(g, bytes)
		for _, e := range g.equations {
			miss := e.miss(departures)
			for j, term := range g.terms {
				bytes[term] -= miss * e.coefficients[j] * p.Terms[term].Deviation
			}
		}
	}
}
