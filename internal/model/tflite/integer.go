package tflite

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// This file has the 8-bit operators whose results depend on more than one element.
// Where a factor is computed in float32, TFLite's is.

// The extra bits of precision with which TFLite adds, squares and compares.
const sumBits, squareBits, comparisonBits = 20, 7, 8

// aligned returns the op's two inputs at one scale, with extra bits of precision, and that scale.
func (o *op) aligned(extraBits int) (a, b *graph.Node, scale float64) {
	scale = float64(2 * max(o.in(0).scale(), o.in(1).scale()))
	input := func(i int) *graph.Node {
		return times(nn.Scale(wide(o.centred(i)), math.Ldexp(1, extraBits)), float64(o.in(i).scale())/scale)
	}
	return input(0), input(1), math.Ldexp(scale, -extraBits)
}

func quantizedSum(f nn.BinaryFunc) lowering {
	return func(o *op) *graph.Node {
		a, b, scale := o.aligned(sumBits)
		return o.out().element(times(f(a, b), scale/float64(o.out().scale())), o.activation(arithmeticActivation))
	}
}

func quantizedSquaredDifference(o *op) *graph.Node {
	a, b, scale := o.aligned(squareBits)
	return o.out().element(times(squaredDifference(a, b), scale*scale/float64(o.out().scale())), unbounded)
}

// rescale returns x·factor as elements of the op's output.
func (o *op) rescale(x *graph.Node, factor float32, activation bounds) *graph.Node {
	return o.requantize(x, nil, []multiplier{newMultiplier(float64(factor))}, activation)
}

func quantizedMul(o *op) *graph.Node {
	factor := o.in(0).scale() * o.in(1).scale() / o.out().scale()
	return o.rescale(graph.Mul(o.centred(0), o.centred(1)), factor, o.activation(arithmeticActivation))
}

func quantizedPrelu(o *op) *graph.Node {
	x, in, out := o.centred(0), o.in(0).scale(), o.out().scale()
	negative := times(graph.Mul(x, o.centred(1)), float64(in*o.in(1).scale()/out))
	return o.out().element(graph.Select(graph.Less(x, x.Scalar(0)), negative, times(x, float64(in/out))), unbounded)
}

// comparison is an operator that brings quantised inputs to one scale first.
func comparison(f nn.BinaryFunc) operator {
	return both(binary(f), func(o *op) *graph.Node {
		input := func(i int) *graph.Node {
			return times(nn.Scale(o.centred(i), 1<<comparisonBits), float64(o.in(i).scale()))
		}
		return f(input(0), input(1))
	})
}

// total returns the sums of x over the op's axes, and the number of elements in each.
func (o *op) total(x *graph.Node) (sums *graph.Node, n int) {
	if x.Len() >= 1<<15 { // float32 sums of so many bytes could be inexact
		x = graph.Cast(x, spec.Int32)
	}
	sums = o.reduce(nn.Sum, x)
	return sums, max(1, x.Len()/max(1, sums.Len()))
}

// ratio takes elements from the scale of the op's input to that of its output.
func (o *op) ratio() multiplier {
	return newMultiplier(float64(o.in(0).scale()) / float64(o.out().scale()))
}

func quantizedTotal(o *op) *graph.Node {
	sums, n := o.total(o.Arg(0))
	scale := o.in(0).scale() / o.out().scale()
	zero := float32(o.in(0).zero()) * scale * float32(n)
	return o.out().element(roundAway(nn.Shift(nn.Scale(graph.Cast(sums, spec.Float32), float64(scale)), float64(-zero))), unbounded)
}

func quantizedMean(o *op) *graph.Node {
	in, out := o.in(0), o.out()
	sums, n := o.total(o.centred(0))
	axes := o.ints(1, "the axes")
	overHeightAndWidth := o.Arg(0).Rank() == 4 && slices.Equal(slices.Sorted(slices.Values(axes)), []int{1, 2})
	if overHeightAndWidth && sums.Rank() == 4 {
		// TFLite's kernel for images scales the zero point apart from the sum.
		sums, _ = o.total(o.Arg(0))
		zero := math.Round(float64(float32(in.zero()) * in.scale() / out.scale()))
		m := newMultiplier(float64(in.scale() / (float32(n) * out.scale())))
		return out.element(nn.Shift(apply(sums, vectorized([]multiplier{m}, sums.Dim(-1), byteLanes)...), -zero), unbounded)
	}
	// The multiplier also divides by n. It is shifted up first, to keep its bits.
	m := o.ratio()
	shift := min(bits.Len(uint(n))-1, 31+m.exponent)
	m.fraction, m.exponent = m.fraction<<shift/int64(n), m.exponent-shift
	return o.requantize(sums, nil, []multiplier{m}, unbounded)
}

// inverseRoot returns 1/√x, for an int64 x below 2^29, as the fraction and the exponent of a multiplier.
// It takes TFLite's five steps of Newton's method, with 28 bits after the point.
func inverseRoot(x *graph.Node) (fraction, exponent *graph.Node) {
	// Shifting by pairs of bits brings x between 2^27 and 2^29, and halves of those shifts go to the exponent.
	scaled, exponent := x, whole(-11)
	for pairs := 8; pairs > 0; pairs /= 2 {
		fits := graph.Less(scaled, whole(1<<(29-2*pairs)))
		scaled = graph.Select(fits, nn.Scale(scaled, math.Ldexp(1, 2*pairs)), scaled)
		exponent = graph.Add(exponent, nn.Scale(fits, float64(pairs)))
	}
	mul := func(a, b *graph.Node) *graph.Node { return shiftRight(nn.Shift(graph.Mul(a, b), 1<<30), whole(31)) }
	half, y := shiftRight(nn.Shift(shiftRight(scaled, whole(1)), 1), whole(1)), whole(1<<28)
	for range 5 { // y becomes 3y/2 - x·y³/2
		cube := nn.Scale(mul(mul(y, y), y), 1<<6)
		y = nn.Scale(graph.Sub(mul(whole(3<<27), y), mul(half, cube)), 1<<3)
	}
	const halfRoot2 = 1518500250 // √2/2, with 31 bits after the point
	fraction = graph.Mul(mul(y, whole(halfRoot2)), pow2(nn.Relu(exponent)))
	tiny := graph.Less(x, whole(2))
	return graph.Select(tiny, whole(math.MaxInt32), fraction), graph.Select(tiny, whole(0), graph.Min(exponent, whole(0)))
}

func quantizedL2Normalization(o *op) *graph.Node {
	const longest = 1 << 13 // for the sum of squares to suit inverseRoot
	const resultBits = 7
	o.refuseActivation(l2Activation)
	x := wide(o.centred(0))
	if x.Dim(-1) > longest {
		graph.Failf("a quantised vector of %d elements is past the limit of %d", x.Dim(-1), longest)
	}
	fraction, exponent := inverseRoot(nn.Reducer(nn.Sum).Keep(nn.Square(x)))
	if o.in(0).typ == spec.Uint8 { // this kernel scales before it rounds
		x = nn.Scale(x, 1<<resultBits)
	} else {
		exponent = nn.Shift(exponent, resultBits)
	}
	return o.out().element(fixedProduct(x, fraction, exponent, nil), unbounded)
}

// exponentials returns e^(beta·x) for the op's input, less its largest along the last axis.
func (o *op) exponentials(beta float32) *graph.Node {
	scale := -o.in(0).scale() * beta
	table := memo(o, "exponentials", func() *graph.Node {
		return o.tabulate(byteValues, func(i int) float32 { return float32(exp(float64(scale * float32(i)))) })
	})
	return graph.Gather(table, graph.Cast(nn.Neg(nn.BelowLargest(o.centred(0))), spec.Int32))
}

func quantizedSoftmax(o *op) *graph.Node {
	e, out := o.exponentials(o.options.float(softmaxBeta)), o.out()
	p := graph.Mul(e, nn.Reciprocal(nn.Scale(nn.Reducer(nn.Sum).Keep(e), float64(out.scale()))))
	return out.element(nn.Floor(nn.Shift(p, 0.5)), unbounded)
}

func quantizedLogSoftmax(o *op) *graph.Node {
	x, in, out := o.Arg(0), o.in(0).scale(), o.out().scale()
	// The last bit of the logarithm can decide a rounding, so it is taken in float64.
	sum := graph.Cast(nn.Reducer(nn.Sum).Keep(o.exponentials(1)), spec.Float64)
	largest := nn.Reducer(nn.Largest).Keep(x)
	logSum := mulAdd(largest, x.Scalar(float64(in)), graph.Cast(nn.Log(sum), spec.Float32))
	y := mulAdd(x, x.Scalar(float64(in/out)), nn.Neg(graph.Div(logSum, x.Scalar(float64(out)))))
	return o.out().element(nn.Round(y), unbounded)
}
