package inspect

// This file gathers a feature's range, mean and histogram in one pass and in constant memory. Most values are
// small whole numbers, so those only raise a counter, and enter the statistics once at the end.

import (
	"encoding/binary"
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

// binOf returns the bin of a finite value. Bins are in the order of their values.
func binOf(x float64) int {
	if x == 0 {
		return zeroBin
	}
	const fractionBits, exponentBias = 52, 1023 // of a float64
	exponent := int(math.Float64bits(math.Abs(x))>>fractionBits) - exponentBias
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
	size     int // of the tensor, in bytes
	sum      float64
	min, max extreme
	counts   *counts // allocated with the first row
}

type counts struct {
	bins [2*zeroBin + 1]int
	// Most of a compiler's features are small whole numbers. Those are only counted,
	// and enter the statistics at the end.
	small [smallLimit]int
}

const smallLimit = 128

// An extreme keeps an element's bytes too, because a float64 cannot hold every integer.
type extreme struct {
	value float64
	data  [8]byte
}

func newStats(s spec.Spec) stats {
	return stats{
		Feature: Feature{Spec: s},
		size:    s.Size(),
		min:     extreme{value: math.Inf(1)},
		max:     extreme{value: math.Inf(-1)},
	}
}

// add counts the tensor at the start of data.
func (s *stats) add(data []byte) {
	if s.counts == nil {
		s.counts = new(counts)
	}
	data = data[:s.size]
	small := &s.counts.small
	switch s.Spec.Type {
	case spec.Int64:
		for ; len(data) >= 8; data = data[8:] {
			n := binary.LittleEndian.Uint64(data)
			if n < uint64(len(small)) {
				small[n]++
			} else {
				s.addElement(data[:8], float64(int64(n)), 1)
			}
		}
	case spec.Float32:
		for ; len(data) >= 4; data = data[4:] {
			x := math.Float32frombits(binary.LittleEndian.Uint32(data))
			if x == 0 {
				small[0]++
			} else {
				s.addElement(data[:4], float64(x), 1)
			}
		}
	default:
		size := s.Spec.Type.Size()
		for ; len(data) >= size; data = data[size:] {
			s.addElement(data[:size], s.Spec.Type.Float(data, 0), 1)
		}
	}
}

// An integer is a feature that is one int64, as nearly all are. A call of [stats.add] for each
// would take several times as long as the counting, so addIntegers has one loop for them all.
type integer struct {
	offset int // in a row
	small  *[smallLimit]int
	stats  *stats
}

func addIntegers(integers []integer, row []byte) {
	for i := range integers {
		feature := &integers[i]
		element := row[feature.offset : feature.offset+8]
		n := binary.LittleEndian.Uint64(element)
		if n < smallLimit {
			feature.small[n]++
		} else {
			feature.stats.addElement(element, float64(int64(n)), 1)
		}
	}
}

// largestExact is the size from which several integers round to one float64.
const largestExact = 1 << 53

// addElement counts an element, whose value is x, that occurred the given number of times.
func (s *stats) addElement(element []byte, x float64, times int) {
	switch {
	case math.IsNaN(x):
		s.NaN += times
		return
	case math.IsInf(x, 0):
		s.Inf += times
		return
	}
	s.sum += x * float64(times)
	s.counts.bins[binOf(x)] += times
	if x < s.min.value || x > s.max.value || math.Abs(x) >= largestExact {
		s.widenRange(x, element)
	}
	if s.Outside != nil {
		s.Outside.add(x, times)
	}
}

func (o *Outside) add(x float64, times int) {
	switch {
	case x == 0 && o.Trained.Quantiles: // which often leave out the zeros of masked candidates
	case x < o.Trained.Min:
		o.Below += times
	case x > o.Trained.Max:
		o.Above += times
	}
}

func (s *stats) widenRange(x float64, element []byte) {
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

// result ends the gathering.
func (s *stats) result() Feature {
	if s.counts == nil {
		return s.Feature
	}
	element := make([]byte, s.Spec.Type.Size())
	for n, times := range s.counts.small {
		if times > 0 {
			s.Spec.Type.SetFloat(element, 0, float64(n))
			s.addElement(element, float64(n), times)
		}
	}
	for bin, count := range s.counts.bins {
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
			empty := binOf(bin.Bound) - binOf(f.Histogram[i-1].Bound) - 1
			counts = append(counts, make([]int, empty)...)
		}
		counts = append(counts, bin.Count)
	}
	merged := make([]int, min(len(counts), width))
	highest := 0
	for i, count := range counts {
		column := i * len(merged) / len(counts)
		merged[column] += count
		highest = max(highest, merged[column])
	}
	bars := []rune(" ▁▂▃▄▅▆▇█")
	line := make([]rune, len(merged))
	for i, count := range merged {
		height := (count*(len(bars)-1) + highest - 1) / highest // rounded up, so that any count shows
		line[i] = bars[height]
	}
	return string(line)
}
