package kernels

import (
	"math"
	"slices"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/tensor"
)

// A Layer computes a weighted sum of the rows of a matrix, and clamps it to [Lo, Hi].
// Row 0 is the bias. Rows 1 to In are scaled by the inputs. Lookups choose among the rest.
// It adds the bias, then the Lookups, then the inputs, each in order.
//
// A fused multiply-add rounds once and is one instruction, but the next must wait twice as long for it as for an addition.
// So a layer fuses only where it has many sums in hand: if it is [SkipEach] or [Bounded], or its Network has
// several rows. Then a sum of -0 becomes 0. A [Dot] never fuses.
//
// It may write past its outputs, up to a multiple of [LineLanes].
type Layer struct {
	Dst, Src      Place
	In, Out, Rows int32
	Lo, Hi        float32
	Form          Form

	// For Bounded:
	Sloped bool  // whether any Lookup has a Slope
	Busy   int32 // so many of the first inputs, in whole groups, are too seldom zero to be worth a test

	Work Buffer // for SkipEach: an int32 for each input, and a vector more

	// In a Network of one row, each lookup after the first Always, at most 64 of them, chooses a row of
	// zeros for its feature's usual value. The kernel passes over those that do.
	Always  int32
	Usual   Usual
	Lookups []Lookup
	Index   []uint16
	Weights []float32
}

// A Place is where a layer's inputs or outputs lie for each of its Network's rows.
// What passes between layers needs room only for the rows in hand, and has no Stride.
type Place struct {
	Buffer
	Stride int32 // in bytes, from one row to the next
	Second int32 // in bytes, from one row in hand to the next
}

// A Form is the way in which a [Layer] goes through its inputs.
// Passing over zeros changes no bit, provided that [MaySkipZeros].
type Form uint8

const (
	// Dense takes every input.
	Dense Form = iota
	// SkipGroups passes over each group of SkipGroup inputs that are all zero. It suits inputs that
	// are sorted by how often they are zero, for then the CPU predicts which groups it needs.
	SkipGroups
	// SkipForeseen passes over each input that is zero, by a branch of its own. It suits inputs with
	// so few patterns of zeros that the CPU learns them. In a Network of several rows it is SkipGroups.
	SkipForeseen
	// SkipEach passes over each input that is zero. It suits more weights than a core's first cache holds,
	// and takes no Lookups. The next cache delivers them fastest in order, so each Strip of columns lies together.
	SkipEach
	// Dot suits very few outputs. Each is a dot product, of a vector with the bias and then its weights.
	Dot
	// Bounded suits a ReLU whose sums are sure to be finite, so that their order cannot turn an overflow into a NaN.
	// Input i goes to the partial sum i mod [Chains], and at the end the later half of those is added to the earlier,
	// until one is left. It passes over groups of zeros, has at most MaxBoundedOutputs, and is for a Network
	// of one row whose first layer is Bounded too.
	Bounded
)

func (f Form) String() string {
	return [...]string{"Dense", "SkipGroups", "SkipForeseen", "SkipEach", "Dot", "Bounded"}[f]
}

// MaxBoundedOutputs is the most outputs that AVX2 has the registers to compute in one pass.
const MaxBoundedOutputs = 10 * Lanes

// Chains returns how many partial sums each output of a [Bounded] layer has. Together they keep two multipliers busy.
func Chains(outputs int) int {
	switch {
	case outputs <= 3*Lanes:
		return maxChains
	case outputs <= 6*Lanes:
		return 2
	}
	return 1
}

const maxChains = 4

// SkipGroup is the number of inputs that [SkipGroups] tests at once.
const SkipGroup = 4

// Strip is how many outputs the portable kernel, and [SkipEach], compute in one pass over the weights.
// Of 32, 64, 96, 112 and 256, it was the fastest for layers of 256 on a Zen 5.
const Strip = 8 * Lanes

// LineLanes is the number of float32s in a cache line. Each row of a layer's weights starts on one.
const LineLanes = tensor.Alignment / 4

// A Lookup adds row Index[Base+x] of a layer, where x is an int64 feature clamped to [Lo, Hi].
type Lookup struct {
	Lo, Hi int64
	Base   int32
	Src    Buffer // one element for each of the Network's rows

	// In a Bounded layer, it first adds row Slope times (x - Shift) to the last partial sum, unless Slope is 0.
	// This x is not clamped, and a usual one equals Shift.
	Slope int32
	Shift float32
}

// Usual holds the usual values of some int64 features, as they would lie in memory,
// so that one comparison of vectors tells which of several features are unusual.
type Usual struct {
	Starts []int32 // the offset of each run of UsualRun int64s that has some of the features
	Words  []int64 // for each run its usual values, and then for each of those a bit for every lookup that reads it
}

// UsualRun is the number of int64s in a cache line.
const UsualRun = tensor.Alignment / 8

// NewUsual returns the Usual in which the feature of lookups[i] has values[i], and bit i.
func NewUsual(lookups []Lookup, values []int64) Usual {
	const vectorSize, runSize = 4 * Lanes, 8 * UsualRun
	var offsets []int32
	for _, k := range lookups {
		offsets = append(offsets, k.Src.Offset)
	}
	var u Usual
	for _, offset := range slices.Sorted(slices.Values(offsets)) {
		if len(u.Starts) == 0 || offset >= u.Starts[len(u.Starts)-1]+runSize {
			u.Starts = append(u.Starts, offset-offset%vectorSize)
		}
	}
	u.Words = make([]int64, 2*UsualRun*len(u.Starts))
	for i, offset := range offsets {
		after, _ := slices.BinarySearch(u.Starts, offset+1)
		run := after - 1
		word := 2*UsualRun*run + int(offset-u.Starts[run])/8
		u.Words[word] = values[i]
		u.Words[word+UsualRun] |= 1 << i
	}
	return u
}

// NewFloats returns n zeros that start on a cache line.
func NewFloats(n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(tensor.Alloc(4*n)))), n)
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// Pack sets l's Weights, as its Form needs them, from a row-major matrix of Rows by Out.
func (l *Layer) Pack(matrix []float32) {
	if l.Form == Dot {
		l.Weights = NewFloats(int(l.Out) * l.dotSize())
	} else {
		l.Weights = NewFloats(int(l.Rows) * l.rowSize())
	}
	for row := range int(l.Rows) {
		for col := range int(l.Out) {
			*l.Weight(row, col) = matrix[row*int(l.Out)+col]
		}
	}
}

// Weight returns the place of an element of l's matrix.
func (l *Layer) Weight(row, col int) *float32 {
	switch {
	case l.Form != Dot:
		weights, stride := l.strip(col - col%Strip)
		return &weights[row*stride+col%Strip]
	case row == 0:
		return &l.Weights[col*l.dotSize()]
	}
	return &l.Weights[col*l.dotSize()+Lanes+row-1]
}

// strip returns the weights of the Strip that starts at a column, and the distance between their rows.
func (l *Layer) strip(first int) (weights []float32, stride int) {
	if l.Form == SkipEach {
		return l.Weights[first*int(l.Rows):], min(Strip, l.rowSize()-first)
	}
	return l.Weights[first:], l.rowSize()
}

func (l *Layer) rowSize() int { return roundUp(int(l.Out), LineLanes) }
func (l *Layer) dotSize() int { return Lanes + roundUp(int(l.In), Lanes) }

// MaySkipZeros reports whether a layer gives the same bits with and without the inputs that are zero.
// It does unless a weight is not finite, since 0·Inf is NaN, or a bias is -0, since -0 + 0 is 0.
func MaySkipZeros(bias, weights []float32) bool {
	notFinite := func(w float32) bool { return w-w != 0 }
	negativeZero := func(w float32) bool { return w == 0 && math.Signbit(float64(w)) }
	return !slices.ContainsFunc(weights, notFinite) && !slices.ContainsFunc(bias, negativeZero)
}
