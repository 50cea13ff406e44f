package tflite

// An 8-bit operator computes a wide integer, and must then bring it to the scale of its output:
// it multiplies by a factor in fixed point, rounds and clamps. This file does that bit for bit,
// in two ways. [apply] uses int64s and suits any factor. A [staircase] gives the same results in
// float32, on the vector kernels, and is used wherever it can be proved exact.

import (
	"fmt"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A multiplier is TFLite's fixed-point form of a factor: fraction · 2^(exponent-31).
//
// TFLite rounds twice: the product with the fraction, ties up, and then its shift to the right.
// There its scalar code sends ties away from zero, and some of its vector code sends them up.
type multiplier struct {
	fraction int64
	exponent int
	tiesUp   bool
}

func newMultiplier(factor float64) multiplier {
	if !(math.Abs(factor) < 1<<29) {
		graph.Failf("its scales give the factor %v", factor)
	}
	fraction, exponent := math.Frexp(factor)
	m := multiplier{fraction: int64(math.Round(math.Ldexp(fraction, 31))), exponent: exponent}
	if m.fraction == 1<<31 {
		m.fraction, m.exponent = 1<<30, exponent+1
	}
	if m.exponent < -31 {
		return multiplier{}
	}
	return m
}

// vectorized returns the multipliers of n channels, of which
// as many as fill whole vectors of this width round as vector code does.
func vectorized(ms []multiplier, n, width int) []multiplier {
	if len(ms) == 1 && n > width && n%width != 0 {
		ms = slices.Repeat(ms, n)
	}
	for i := range min(len(ms), n-n%width) {
		ms[i].tiesUp = true
	}
	return ms
}

// tieBreak returns what m takes from a negative product, to send its ties down.
func (m multiplier) tieBreak() int64 {
	if m.tiesUp || m.exponent >= 0 {
		return 0
	}
	return 1 << 31
}

func wide(x *graph.Node) *graph.Node { return graph.Cast(x, spec.Int64) }

func whole(x int64) *graph.Node { return graph.ConstOf([]int64{x}) }

func shiftRight(x, by *graph.Node) *graph.Node { return graph.Binary(graph.OpShiftRight, x, by) }

// pow2 returns 2^n for n in [0, 62].
func pow2(n *graph.Node) *graph.Node { return shiftRight(whole(1<<62), graph.Sub(whole(62), n)) }

// fixedProduct returns x · fraction · 2^(exponent-31) as an int64. The two roundings fold into one shift.
// A tieBreak of nil rounds as scalar code does.
func fixedProduct(x, fraction, exponent, tieBreak *graph.Node) *graph.Node {
	left, right := nn.Relu(exponent), nn.Relu(nn.Neg(exponent))
	product := graph.Mul(wide(x), graph.Mul(fraction, pow2(left)))
	nudge := nn.Shift(nn.Scale(shiftRight(pow2(right), whole(1)), 1<<31), 1<<30)
	if tieBreak == nil {
		tieBreak = nn.Scale(graph.Min(right, whole(1)), 1<<31)
	}
	nudge = graph.Select(graph.Less(product, whole(0)), graph.Sub(nudge, tieBreak), nudge)
	return shiftRight(graph.Add(product, nudge), nn.Shift(right, 31))
}

// apply multiplies x by one multiplier, or by one for each index of its last axis.
func apply(x *graph.Node, ms ...multiplier) *graph.Node {
	fractions := column(ms, func(m multiplier) int64 { return m.fraction })
	exponents := column(ms, func(m multiplier) int64 { return int64(m.exponent) })
	return fixedProduct(x, fractions, exponents, column(ms, multiplier.tieBreak))
}

// timesPow2 returns x·2^exponent, with ties away from zero.
func timesPow2(x *graph.Node, exponent int) *graph.Node {
	return apply(x, multiplier{fraction: 1 << 31, exponent: exponent})
}

// column returns one field of each row as a vector, or as a scalar if there is only one.
func column[R any, T spec.Element](rows []R, get func(R) T) *graph.Node {
	elems := make([]T, len(rows))
	for i, row := range rows {
		elems[i] = get(row)
	}
	return nn.Squeeze(graph.ConstOf(elems, len(elems)))
}

// times returns x·factor as TFLite's scalar code computes it.
func times(x *graph.Node, factor float64) *graph.Node {
	return apply(x, newMultiplier(factor))
}

// element returns the integer x, plus t's zero point, as an element of t within an activation.
func (t *tensor) element(x *graph.Node, activation bounds) *graph.Node {
	return nn.Shift(graph.Cast(t.quantizeBounds(activation).minus(t.zero()).clamp(x), spec.Float32), t.zero())
}

// requantize returns (sums + bias)·ms as elements of the op's output. The bias may be nil.
// Sums of type float32 are below 2^23 in size.
func (o *op) requantize(sums, bias *graph.Node, ms []multiplier, activation bounds) *graph.Node {
	out := o.out()
	levels := out.quantizeBounds(activation).minus(out.zero())
	stairs := memo(o, fmt.Sprint("stairs ", ms[0].tiesUp), func() []staircase { return o.staircases(ms, levels) })
	if bias == nil {
		bias = whole(0)
	}
	if stairs == nil || !o.small(bias) {
		return out.element(apply(graph.Add(wide(sums), wide(bias)), ms...), activation)
	}

	get := func(field func(staircase) float32) *graph.Node { return column(stairs, field) }
	offset := graph.Add(graph.Cast(bias, spec.Float32), get(func(s staircase) float32 { return s.offset }))
	x := graph.Add(graph.Cast(sums, spec.Float32), offset)
	q := graph.Clamp(nn.Round(graph.Mul(x, get(func(s staircase) float32 { return s.slope }))), levels.lo+1, levels.hi)
	edge := get(func(s staircase) float32 { return s.edge })
	if levels.lo < 0 && slices.ContainsFunc(ms, func(m multiplier) bool { return !m.tiesUp }) {
		edge = graph.Select(graph.Less(q, q.Scalar(1)), get(func(s staircase) float32 { return s.negativeEdge }), edge)
	}
	rest := graph.Sub(x, graph.Mul(q, get(func(s staircase) float32 { return s.coarse })))
	short := graph.Less(rest, graph.Add(graph.Mul(q, get(func(s staircase) float32 { return s.fine })), edge))
	return nn.Shift(graph.Sub(q, short), out.zero())
}

// small reports whether a bias is constant, and adds to float32 sums exactly.
func (o *op) small(bias *graph.Node) bool {
	o.Step(bias.Len() / 64)
	return o.Admit(bias) && !bias.Type.IsFloat() &&
		!slices.ContainsFunc(o.Value(bias, "the bias").Ints, func(b int64) bool { return b <= -1<<22 || b >= 1<<22 })
}

// A staircase computes a multiplier's rounded product in float32, and so on the vector kernels.
//
// The product of a sum s is the highest level whose step s has reached. With x = s + offset,
// x·slope rounds to that level or to the next, q. Step q starts at q·(coarse + fine) + edge,
// where coarse has so few bits that x - q·coarse is exact.
type staircase struct {
	offset       float32 // the whole number of sums by which rounding moves every step
	slope        float32 // levels for each unit of the sum
	coarse, fine float32 // the width of a step, as its leading bits and the rest
	edge         float32 // what is left of the steps' move after offset
	negativeEdge float32 // the same for the levels up to zero, whose ties may round the other way
}

// staircases returns nil unless float32 is exact for every multiplier.
func (o *op) staircases(ms []multiplier, levels bounds) []staircase {
	n := levels.hi - levels.lo
	if n < 1 || n > 255 {
		return nil
	}
	o.Spend(32 * int64(len(ms)))
	stairs := make([]staircase, len(ms))
	for i, m := range ms {
		s, exact := newStaircase(m, levels)
		if !exact {
			return nil
		}
		stairs[i] = s
	}
	return stairs
}

// newStaircase proves itself exact by trying both sides of every step: all its parts are monotonic.
func newStaircase(m multiplier, levels bounds) (s staircase, exact bool) {
	if m.fraction <= 0 || m.exponent >= 0 || m.exponent < -20 {
		return s, false
	}
	// Step q starts at the first sum whose product with the fraction reaches q·unit - nudge.
	unit := int64(1) << (31 - m.exponent)
	nudge := unit/2 + 1<<30
	negativeNudge := nudge - m.tieBreak()
	fraction := float64(m.fraction)
	width, offset := float64(unit)/fraction, math.Round(float64(nudge)/fraction)
	coarse := math.Float64frombits(math.Float64bits(width) &^ (1<<38 - 1))
	s = staircase{
		offset: float32(offset), slope: float32(1 / width), coarse: float32(coarse), fine: float32(width - coarse),
		edge: float32(offset - float64(nudge)/fraction), negativeEdge: float32(offset - float64(negativeNudge)/fraction),
	}
	for level := int64(levels.lo) + 1; level <= int64(levels.hi); level++ {
		q, need, edge := float32(level), level*unit-nudge, s.edge
		if level < 1 {
			need, edge = level*unit-negativeNudge, s.negativeEdge
		}
		first := need / m.fraction
		if first*m.fraction < need {
			first++
		}
		// The conversions keep the compiler from fusing a product with a sum.
		x := float32(first) + s.offset
		short := func(x float32) bool { return x-float32(q*s.coarse) < float32(q*s.fine)+edge }
		estimate := func(x float32) float32 { return float32(math.RoundToEven(float64(x * s.slope))) }
		if max(first, -first) >= 1<<23 || short(x) || !short(x-1) || estimate(x) < q || estimate(x-1) > q {
			return s, false
		}
	}
	return s, true
}
