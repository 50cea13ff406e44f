package tflite

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// An 8-bit activation has 256 possible inputs, so it is a lookup in a table.

const byteValues = 256

// tabulate returns the constant f(0), f(1), ... f(n-1).
func (im *importer) tabulate(n int, f func(int) float32) *graph.Node {
	im.Spend(int64(n))
	table := make([]float32, n)
	for i := range table {
		table[i] = f(i)
	}
	return graph.ConstOf(table, n)
}

// lookUp applies a table that has a row for each value of the op's input.
func (o *op) lookUp(build func() *graph.Node) *graph.Node {
	row := nn.Shift(o.centred(0), o.in(0).zero()-o.in(0).limits().lo)
	return graph.Gather(memo(o, "table", build), graph.Cast(row, spec.Int32))
}

// tabulated is an activation that TFLite computes in float32.
func tabulated(f func(float64) float64) lowering {
	return func(o *op) *graph.Node {
		return o.lookUp(func() *graph.Node {
			in, out := o.in(0), o.out()
			first, limits := float32(in.limits().lo-in.zero()), out.limits()
			return o.tabulate(byteValues, func(i int) float32 {
				y := float32(f(float64(in.scale()*(first+float32(i))))) * (1 / out.scale())
				if !(y < 1<<31) { // what no int32 can hold becomes the lowest one, as does NaN
					return float32(limits.lo)
				}
				return float32(min(max(math.Round(float64(y))+out.zero(), limits.lo), limits.hi))
			})
		})
	}
}

// inIntegers is an activation that TFLite computes in fixed point. f sees int64s
// less the input's zero point, and its results get that of the output.
func (o *op) inIntegers(activation bounds, f nn.Func) *graph.Node {
	return o.lookUp(func() *graph.Node {
		return o.out().element(f(nn.Shift(nn.Iota(spec.Int64, byteValues), o.in(0).limits().lo-o.in(0).zero())), activation)
	})
}

// factor takes elements from the scale of the op's input to that of its output.
func (o *op) factor() float64 { return float64(o.in(0).scale() / o.out().scale()) }

func quantizedClamp(b bounds) lowering {
	return func(o *op) *graph.Node {
		return o.inIntegers(b, func(x *graph.Node) *graph.Node { return times(x, o.factor()) })
	}
}

func quantizedAbs(o *op) *graph.Node {
	return o.inIntegers(unbounded, func(x *graph.Node) *graph.Node { return times(nn.Abs(x), o.factor()) })
}

func quantizedLeakyRelu(o *op) *graph.Node {
	return o.inIntegers(unbounded, func(x *graph.Node) *graph.Node {
		leak := o.in(0).scale() * o.options.float(leakyAlpha) / o.out().scale()
		return graph.Select(graph.Less(x, whole(0)), times(x, float64(leak)), times(x, o.factor()))
	})
}

func quantizedRsqrt(o *op) *graph.Node {
	return o.inIntegers(unbounded, func(x *graph.Node) *graph.Node {
		const extraBits = 20
		fraction, exponent := inverseRoot(x)
		m := newMultiplier(1 / float64(float32(math.Sqrt(float64(o.in(0).scale())))*o.out().scale()))
		m.exponent = max(m.exponent-extraBits, -31)
		y := apply(fixedProduct(whole(1), fraction, nn.Shift(exponent, extraBits), nil), m)
		return graph.Select(graph.Less(x, whole(1)), whole(math.MaxInt32), y)
	})
}

// quantizedHardSwish repeats TFLite's 16-bit arithmetic: x in the scale of the output,
// times a gate that rises from 0 to 1 as x goes from -3 to 3.
func quantizedHardSwish(o *op) *graph.Node {
	const one = 1 << 15
	// scale16 multiplies by the top 16 bits of m's fraction.
	scale16 := func(x *graph.Node, m multiplier) *graph.Node {
		return shiftRight(nn.Shift(graph.Mul(x, whole(min((m.fraction+one)>>16, one-1))), one/2), whole(15))
	}
	shift := func(x *graph.Node, exponent int) *graph.Node {
		return graph.Clamp(timesPow2(x, exponent), -one, one-1)
	}
	return o.inIntegers(unbounded, func(x *graph.Node) *graph.Node {
		const headroom = 1 << 7 // 8-bit differences so fill an int16
		x, scale := nn.Scale(x, headroom), o.in(0).scale()/headroom
		toGate, toOutput := newMultiplier(float64(scale/(3.0/one))), newMultiplier(float64(scale/o.out().scale()))
		gate := shift(scale16(shift(x, max(toGate.exponent-1, 0)), toGate), min(toGate.exponent, 1))
		gate = shiftRight(nn.Shift(gate, one), whole(1))
		return shift(graph.Div(graph.Mul(gate, scale16(x, toOutput)), whole(one)), toOutput.exponent)
	})
}

func quantizedGelu(o *op) *graph.Node {
	return tabulated(func(x float64) float64 {
		if o.options.bool(geluApproximate) {
			return x / 2 * (1 + tanh(nn.GeluScale*(x+float64(nn.GeluCubic*x*x*x))))
		}
		return x / 2 * (1 + erf(x/math.Sqrt2))
	})(o)
}

// The functions below give the same bits on every CPU, which those of package math do not.
// Each sums a series, to more terms than a float64 can show.
// Their conversions keep the compiler from fusing a product with a sum.

func exp(x float64) float64 {
	if x != x {
		return x
	}
	x = min(max(x, -750), 750)
	n := math.Round(x / math.Ln2)
	r, sum := x-float64(n*math.Ln2), 1.0
	for k := 16.0; k > 0; k-- {
		sum = 1 + sum*r/k
	}
	return math.Ldexp(sum, int(n))
}

func log(x float64) float64 {
	if x <= 0 {
		return math.Inf(-1)
	}
	fraction, exponent := math.Frexp(x)
	z, sum := (fraction-1)/(fraction+1), 0.0
	for k := 35.0; k > 0; k -= 2 {
		sum = 2/k + float64(sum*z*z)
	}
	return float64(sum*z) + float64(float64(exponent)*math.Ln2)
}

func erf(x float64) float64 {
	x = min(max(x, -6), 6)
	sum := 1.0
	for k := 255.0; k > 1; k -= 2 {
		sum = 1 + sum*2*x*x/k
	}
	return float64(sum * x * exp(-x*x) * (2 / math.SqrtPi))
}

func tanh(x float64) float64 { return 1 - 2/(exp(2*x)+1) }

func logistic(x float64) float64 { return float64(1 / (1 + float32(exp(-x)))) }

func elu(x float64) float64 {
	if x < 0 {
		return exp(x) - 1
	}
	return x
}
