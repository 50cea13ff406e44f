package additive

// This file fits what the terms have in common as a weighted sum of their factors. It is a ridge regression,
// solved by coordinate descent: each weight in turn moves toward its best value while the others stay.
// That suits both a few factors that every call has, and thousands of which each call has one.

import (
	"iter"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// A Linear is the result of [Problem.FitLinear].
type Linear struct {
	// Weights has the likeliest weight of each factor. Doubts has the standard deviation that the builds leave
	// to each, if the other weights are right.
	Weights, Doubts []float64
	// Bytes has the size of each term, and Explained the share of the prior guesses' error that those explain.
	Bytes     []float64
	Explained float64
}

// An entry says how much a factor's weight adds to one equation.
type entry struct {
	equation int
	amount   float64
}

// FitLinear fits the weights of count factors. Factors yields those of a term that are not 0, each by its index.
// Before the builds, a weight is taken to be about 0, with a standard deviation of likelyWeight.
func (p *Problem) FitLinear(count int, factors func(term int) iter.Seq2[int, float64], likelyWeight float64) Linear {
	const mostSweeps, settled = 1000, 0.01 // A weight has settled if it moves by less than this share of its doubt.
	columns, misses := p.columns(count, factors)
	fit := Linear{Weights: make([]float64, count), Doubts: make([]float64, count)}
	priorPrecision := 1 / (likelyWeight * likelyWeight)
	for sweep, isMoving := 0, true; isMoving && sweep < mostSweeps; sweep++ {
		isMoving = false
		for i, column := range columns {
			slope, precision := priorPrecision*fit.Weights[i], priorPrecision
			for _, e := range column {
				slope += e.amount * learn.HuberSlope(misses[e.equation], outlier)
				precision += e.amount * e.amount
			}
			step := -slope / precision
			for _, e := range column {
				misses[e.equation] += step * e.amount
			}
			fit.Weights[i] += step
			fit.Doubts[i] = 1 / math.Sqrt(precision)
			isMoving = isMoving || math.Abs(step) > settled*fit.Doubts[i]
		}
	}

	for term, t := range p.Terms {
		bytes := t.Prior
		for i, factor := range factors(term) {
			bytes += fit.Weights[i] * factor
		}
		fit.Bytes = append(fit.Bytes, bytes)
	}
	fit.Explained = p.explained(p.groups, fit.Bytes)
	return fit
}

// columns numbers the equations of all the groups. It returns for each factor the equations that it is in,
// and for each equation by how much it is overshot while every weight is 0.
func (p *Problem) columns(count int, factors func(term int) iter.Seq2[int, float64]) (columns [][]entry, misses []float64) {
	columns = make([][]entry, count)
	for _, g := range p.groups {
		for _, e := range g.equations {
			amounts := make(map[int]float64)
			for j, term := range g.terms {
				for i, factor := range factors(int(term)) {
					amounts[i] += e.coefficients[j] * factor / p.Terms[term].Deviation
				}
			}
			for i, amount := range amounts {
				columns[i] = append(columns[i], entry{len(misses), amount})
			}
			misses = append(misses, -e.total)
		}
	}
	return columns, misses
}
