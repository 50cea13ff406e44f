package inspect

import (
	"encoding/json"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Feature sums up all the elements of one tensor in a log.
type Feature struct {
	Spec spec.Spec `json:"spec"`
	// Min, Max, Mean and Histogram are of the finite values. Min is nil if there are none.
	Finite    int             `json:"finite"`
	Min       json.RawMessage `json:"min"`
	Max       json.RawMessage `json:"max"`
	Mean      logfile.Float   `json:"mean"`
	Histogram []Bin           `json:"histogram"`
	NaN       int             `json:"nan"`
	Inf       int             `json:"inf"`
	// Outside is set if a model was given whose range for this feature is known.
	Outside *Outside `json:"outside,omitempty"`
}

// An Outside counts the finite values beyond what a model was trained on.
type Outside struct {
	Trained Range `json:"trained"`
	Below   int   `json:"below"`
	Above   int   `json:"above"`
}

// A Bin counts the values from Bound up to twice that, or down if it is negative.
type Bin struct {
	Bound float64 `json:"bound"`
	Count int     `json:"count"`
}

// A compiler's features have long tails, and their range is not known before the end of the log.
// So there is a bin for zero, and for each sign and power of two in this range of exponents.
const (
	minExponent = -16
	maxExponent = 47
	zeroBin     = maxExponent - minExponent + 1
)

func binOf(x float64) int {
	if x == 0 {
		return zeroBin
	}
	exponent := int(math.Float64bits(x)>>52&0x7ff) - 1023
	distance := min(max(exponent, minExponent), maxExponent) - minExponent + 1
	if x < 0 {
		return zeroBin - distance
	}
	return zeroBin + distance
}

func boundOf(bin int) float64 {
	switch {
	case bin > zeroBin:
		return math.Ldexp(1, bin-zeroBin-1+minExponent)
	case bin < zeroBin:
		return -boundOf(2*zeroBin - bin)
	}
	return 0
}

// stats gathers a Feature.
type stats struct {
	Feature
	len      int
	sum      float64
	min, max extreme
	bins     *[2*zeroBin + 1]int // allocated with the first row
}

// An extreme keeps an element's bytes too, because a float64 cannot hold every integer.
type extreme struct {
	value float64
	data  [8]byte
}

func newStats(s spec.Spec) stats {
	return stats{Feature: Feature{Spec: s}, len: s.Len(), min: extreme{value: math.Inf(1)}, max: extreme{value: math.Inf(-1)}}
}

func (s *stats) add(data []byte) {
	if s.bins == nil {
		s.bins = new([2*zeroBin + 1]int)
	}
	t := s.Spec.Type
	for i := range s.len {
		x := t.Float(data, i)
		if !logfile.IsFinite(x) {
			if math.IsNaN(x) {
				s.NaN++
			} else {
				s.Inf++
			}
			continue
		}
		s.sum += x
		s.bins[binOf(x)]++
		if x < s.min.value || x > s.max.value || math.Abs(x) >= 1<<53 {
			s.stretch(x, data[i*t.Size():][:t.Size()])
		}
		if o := s.Outside; o != nil && (x != 0 || !o.Trained.Quantiles) { // quantiles often leave out the zeros of masked slots
			if x < o.Trained.Min {
				o.Below++
			} else if x > o.Trained.Max {
				o.Above++
			}
		}
	}
}

func (s *stats) stretch(x float64, element []byte) {
	// Integers that round to the same float have the same sign, so their bits are in their order.
	bits := s.Spec.Type.Bits
	if x < s.min.value || x == s.min.value && bits(element, 0) < bits(s.min.data[:], 0) {
		s.min.value = x
		copy(s.min.data[:], element)
	}
	if x > s.max.value || x == s.max.value && bits(element, 0) > bits(s.max.data[:], 0) {
		s.max.value = x
		copy(s.max.data[:], element)
	}
}

func (s *stats) result() Feature {
	if s.bins == nil {
		return s.Feature
	}
	for bin, count := range s.bins {
		if count > 0 {
			s.Finite += count
			s.Histogram = append(s.Histogram, Bin{boundOf(bin), count})
		}
	}
	if s.Finite > 0 {
		s.Min = s.Spec.Type.AppendExact(nil, s.min.data[:], 0)
		s.Max = s.Spec.Type.AppendExact(nil, s.max.data[:], 0)
		s.Mean = logfile.Float(s.sum / float64(s.Finite))
	}
	return s.Feature
}

// Sparkline draws the histogram from Min to Max in at most width characters.
func (f Feature) Sparkline(width int) string {
	var counts []int
	for i, bin := range f.Histogram {
		// Empty bins keep their place, except for the many between zero and the smallest values.
		if i > 0 && bin.Bound*f.Histogram[i-1].Bound > 0 {
			counts = append(counts, make([]int, binOf(bin.Bound)-binOf(f.Histogram[i-1].Bound)-1)...)
		}
		counts = append(counts, bin.Count)
	}
	merged, highest := make([]int, min(len(counts), width)), 0
	for i, count := range counts {
		column := i * len(merged) / len(counts)
		merged[column] += count
		highest = max(highest, merged[column])
	}
	bars := []rune(" ▁▂▃▄▅▆▇█")
	line := make([]rune, len(merged))
	for i, count := range merged {
		line[i] = bars[(count*(len(bars)-1)+highest-1)/highest]
	}
	return string(line)
}
