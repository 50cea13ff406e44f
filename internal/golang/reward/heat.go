package reward

// This file learns from coverage profiles what kind of code is hot.
//
// Counts say how hot the code of some programs is, but a policy is for other programs. A network that sees the counts
// alone learns the few hot calls by heart, and takes the rest to be cold. So the counts are first smoothed by a model
// that is too plain to do that: a Poisson regression, in which each feature multiplies the rate by one factor for each
// of its ranges. It is fitted by iterative proportional scaling, with every factor drawn towards 1.

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"
)

// An observation is some code, and how often it ran.
type observation struct {
	features []int64
	// exposure is how much chance it had to run: its share of the programs that keep it.
	exposure float64
	// frequencies has one for each workload that ran it. Their sum is its frequency in the mean program.
	frequencies []float64
}

// These gave the least predicted time for a size, on the bundled corpus, with a quarter of its programs left out in turn.
const (
	// Most of a program's time goes to a few calls, which say little about others like them. This power evens that out.
	temper = 0.5
	sweeps = 4
	// measuredWeight is how much the counts themselves weigh beside the model. Libraries are hot alike in many programs.
	measuredWeight = 0.5
)

// usualPriorShare is for decisions whose cost is small, and which need only tell the hottest code from the rest.
const usualPriorShare = 0.03

// expectFrequencies returns how often to expect code like each observation's to run. They sum to what was observed.
func expectFrequencies(observations []observation) []float64 {
	return expectWithPrior(observations, usualPriorShare)
}

// expectWithPrior is like expectFrequencies. A factor is half believed once it rests on the given share of all the evidence.
func expectWithPrior(observations []observation, priorShare float64) []float64 {
	evidence, expected := make([]float64, len(observations)), make([]float64, len(observations))
	var allFrequency, allEvidence, allExposure float64
	for i, o := range observations {
		for _, frequency := range o.frequencies {
			allFrequency += frequency
			evidence[i] += math.Pow(frequency, temper)
		}
		allEvidence += evidence[i]
		allExposure += o.exposure
	}
	if allEvidence == 0 {
		return expected
	}
	for i, o := range observations {
		expected[i] = allEvidence * o.exposure / allExposure
	}

	factors := make([][ranges]float64, len(observations[0].features))
	for range sweeps {
		for feature := range factors {
			refit(&factors[feature], feature, observations, evidence, expected, priorShare*allEvidence)
		}
	}
	scale := allFrequency / floats.Sum(expected)
	for i, o := range observations {
		expected[i] = measuredWeight*floats.Sum(o.frequencies) + (1-measuredWeight)*scale*expected[i]
	}
	return expected
}

// refit sets one feature's factors, kept as logarithms, to their best values while the others stay.
func refit(logFactors *[ranges]float64, feature int, observations []observation, evidence, expected []float64, prior float64) {
	var seen, foreseen, change [ranges]float64
	for i, o := range observations {
		r := rangeOf(o.features[feature])
		seen[r] += evidence[i]
		foreseen[r] += expected[i]
	}
	for r := range ranges {
		old := math.Exp(logFactors[r])
		factor := (seen[r] + prior) / (foreseen[r]/old + prior)
		change[r] = factor / old
		logFactors[r] = math.Log(factor)
	}
	for i, o := range observations {
		expected[i] *= change[rangeOf(o.features[feature])]
	}
}

// The ranges are: below 0, each of 0 to 3, and then each power of two.
const ranges = 34

// rangeOf returns the index of the range that a value is in.
func rangeOf(value int64) int {
	const exact = 4
	if value < exact {
		return int(max(value, -1)) + 1
	}
	return bits.Len32(uint32(min(value, math.MaxInt32))) + 2
}
