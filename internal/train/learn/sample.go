package learn

// This file finds out what values the features take. A new network places its buckets by them,
// and the record of training keeps their ranges, so that `inspect` can tell when a model is used outside them.

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
)

// sampleSize is how many values of each feature a [Sampler] keeps.
const sampleSize = 1 << 14

// A Range holds the finite values that a feature took in training.
type Range struct {
	Name string  `json:"name"`
	Min  float64 `json:"min"`
	Max  float64 `json:"max"`
}

// A Sampler keeps the range and an even sample of each feature, in bounded memory, by reservoir sampling.
type Sampler struct {
	Features []Feature
	ranges   []Range
	seen     []int // how many values of each feature have been offered
	random   *rand.Rand
}

// NewSampler returns a sampler for rows of the given features.
func NewSampler(features []spec.Spec, random *rand.Rand) *Sampler {
	s := &Sampler{seen: make([]int, len(features)), random: random}
	for _, f := range features {
		s.Features = append(s.Features, Feature{Spec: f})
		s.ranges = append(s.ranges, Range{f.Name, math.Inf(1), math.Inf(-1)})
	}
	return s
}

// Sample returns a sampler that has taken in row(i) for each i below count.
func Sample(features []spec.Spec, count int, row func(i int) []byte, random *rand.Rand) *Sampler {
	s := NewSampler(features, random)
	for i := range count {
		s.Add(row(i))
	}
	return s
}

// Add takes in a packed row.
func (s *Sampler) Add(row []byte) {
	for i := range s.Features {
		f, r := &s.Features[i], &s.ranges[i]
		for j := range f.Len() {
			x := f.Type.Float(row, j)
			if IsFinite(x) {
				r.Min, r.Max = min(r.Min, x), max(r.Max, x)
			}
			s.seen[i]++
			if len(f.Sample) < sampleSize {
				f.Sample = append(f.Sample, x)
			} else if at := s.random.IntN(s.seen[i]); at < sampleSize {
				f.Sample[at] = x
			}
		}
		row = row[f.Size():]
	}
}

// Range returns the range of the feature with an index.
func (s *Sampler) Range(feature int) Range { return s.ranges[feature] }

// Ranges returns the range of each feature that took a finite value.
func (s *Sampler) Ranges() []Range {
	var ranges []Range
	for _, r := range s.ranges {
		if r.Min <= r.Max {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// SmallMagnitude returns the lower quartile of the magnitudes of the values that are not 0, or else 1.
// It serves as the unit below which differences count absolutely, and above which they count relatively.
func SmallMagnitude(values []float64) float64 {
	var magnitudes []float64
	for _, x := range values {
		if x != 0 {
			magnitudes = append(magnitudes, math.Abs(x))
		}
	}
	if len(magnitudes) == 0 {
		return 1
	}
	slices.Sort(magnitudes)
	return magnitudes[len(magnitudes)/4]
}

// IsFinite reports whether x is neither NaN nor infinite.
func IsFinite[T float32 | float64](x T) bool { return x-x == 0 }

// Shuffle puts elements in a random order.
func Shuffle[T any](elements []T, random *rand.Rand) {
	random.Shuffle(len(elements), func(i, j int) { elements[i], elements[j] = elements[j], elements[i] })
}
