package tflite

// A quantised element q stands for the number scale·(q - zero point). This file has the operators that
// convert between floats and such elements. TFLite's kernels round one way in their vector code
// and another in the scalar code that finishes a row, so where an element lies can matter.

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// centred returns the quantised x less its zero point.
func (t *tensor) centred(x *graph.Node) *graph.Node {
	if x.Op == graph.OpAdd { // the operator before has just added it
		z := x.Args[1]
		if z.Op == graph.OpConst && z.Rank() == 0 && z.Value.Float(0) == t.zero() {
			return x.Args[0]
		}
	}
	return nn.Shift(x, -t.zero())
}

// centred returns input i less its zero point.
func (o *op) centred(i int) *graph.Node {
	o.in(i).scale()
	return o.in(i).centred(o.Arg(i))
}

// real returns the numbers that the quantised x stands for.
func (t *tensor) real(x *graph.Node) *graph.Node {
	if len(t.scales) <= 1 {
		return nn.Scale(t.centred(x), float64(t.scale()))
	}
	zeros := graph.Cast(graph.ConstOf(t.zeros, len(t.zeros)), spec.Float32)
	return graph.Mul(graph.Sub(x, nn.Along(zeros, x, t.axis)), nn.Along(graph.ConstOf(t.scales, len(t.scales)), x, t.axis))
}

func dequantize(o *op) *graph.Node { return o.Once(o.Arg(0), "real "+o.in(0).name(), o.in(0).real) }

// quantizeBounds returns the range of t's elements that stand for numbers in b.
func (t *tensor) quantizeBounds(b bounds) bounds {
	limits := t.limits()
	element := func(x float64) float64 {
		steps := math.Round(float64(float32(x) / max(t.scale(), math.SmallestNonzeroFloat32)))
		return min(max(t.zero()+steps, limits.lo), limits.hi)
	}
	return bounds{element(b.lo), element(b.hi)}
}

// roundAway rounds to the nearest integer, ties away from zero.
func roundAway(x *graph.Node) *graph.Node {
	size := nn.Floor(nn.Shift(nn.Abs(x), 0.5))
	return graph.Select(graph.Less(x, x.Scalar(0)), nn.Neg(size), size)
}

// The numbers of elements that TFLite's kernels for AVX2 take at once.
const byteLanes, floatLanes = 16, 8

// inLanes applies vector to as many elements of x as fill whole vectors of that width,
// and scalar to the rest: TFLite's kernels round the two differently.
func inLanes(x *graph.Node, width int, vector, scalar nn.Func) *graph.Node {
	rest := x.Len() % width
	switch rest {
	case 0:
		return vector(x)
	case x.Len():
		return scalar(x)
	}
	parts := nn.Split(nn.Reshape(x, -1), 0, x.Len()-rest, rest)
	return graph.Reshape(graph.Concat(0, vector(parts[0]), scalar(parts[1])), x.Shape...)
}

func quantize(o *op) *graph.Node {
	x, out := o.Arg(0), o.out()
	limits := out.limits().minus(out.zero())
	if o.in(0).quantized() {
		rescale := func(tiesUp bool) nn.Func {
			m := o.ratio()
			m.tiesUp = tiesUp
			return func(x *graph.Node) *graph.Node { return o.requantize(x, nil, []multiplier{m}, unbounded) }
		}
		if o.in(0).typ == spec.Int16 || out.typ == spec.Int16 {
			return rescale(false)(o.centred(0))
		}
		return inLanes(o.centred(0), byteLanes, rescale(true), rescale(false))
	}
	vector := func(x *graph.Node) *graph.Node { return nn.Round(nn.Scale(x, float64(1/out.scale()))) }
	scalar := func(x *graph.Node) *graph.Node {
		x = graph.Cast(x, spec.Float64)
		return graph.Cast(roundAway(graph.Div(x, x.Scalar(float64(out.scale())))), spec.Float32)
	}
	// What no int32 can hold, NaN included, becomes the lowest one. A negative zero point then wraps it around.
	q, overflow := inLanes(x, floatLanes, vector, scalar), limits.lo
	if out.zero() < 0 {
		overflow = limits.hi
	}
	return nn.Shift(graph.Select(graph.Less(nn.Abs(q), q.Scalar(1<<31)), limits.clamp(q), q.Scalar(overflow)), out.zero())
}

// quantizeOnTheFly returns x in 8 bits, less the zero point, and its scale,
// with one scale over the axes from first on.
func quantizeOnTheFly(x *graph.Node, first int, asymmetric bool) (q, scale *graph.Node) {
	over := func(r nn.Reducer, x *graph.Node) *graph.Node {
		return nn.Reduce(r, x, nn.Axes(x, graph.Axis(first, x.Rank())), true)
	}
	const lowest, highest, steps = math.MinInt8, math.MaxInt8, math.MaxUint8
	if !asymmetric {
		size := over(nn.Largest, nn.Abs(x))
		size = graph.Select(size, size, size.Scalar(highest))
		q = roundAway(graph.Mul(x, graph.Div(x.Scalar(highest), size)))
		return bounds{-highest, highest}.force(q), graph.Div(size, x.Scalar(highest))
	}
	above, below := nn.Relu(over(nn.Largest, x)), nn.Relu(over(nn.Largest, nn.Neg(x)))
	span := graph.Add(above, below)
	span = graph.Select(span, span, span.Scalar(steps))
	scale = graph.Div(span, span.Scalar(steps))

	// The zero point comes from the end of the range that is nearer to zero.
	step := graph.Div(graph.Cast(span, spec.Float64), graph.Scalar(spec.Float64, steps))
	down, up := graph.Div(graph.Cast(below, step.Type), step), graph.Div(graph.Cast(above, step.Type), step)
	fromBelow := graph.Less(nn.Shift(down, -lowest), nn.Shift(up, highest))
	zero := graph.Select(fromBelow, nn.Shift(down, lowest), graph.Sub(up.Scalar(highest), up))
	zero = bounds{lowest, highest}.force(graph.Cast(roundAway(zero), spec.Float32))

	q = roundAway(graph.Mul(x, nn.Reciprocal(scale)))
	return graph.Min(graph.Max(graph.Sub(x.Scalar(lowest), zero), q), graph.Sub(x.Scalar(highest), zero)), scale
}

// fakeQuant rounds floats to the values that training assumed.
func fakeQuant(o *op) *graph.Node {
	const lowest, highest, width, narrow field = 0, 1, 2, 3
	if o.options.bool(narrow) {
		graph.Failf("a narrow range is not supported")
	}
	lo, steps := o.options.float(lowest), float32(int(1)<<(o.options.int(width)&31)-1)
	scale := (o.options.float(highest) - lo) / steps
	zero := float32(math.Round(float64(min(max(-lo/scale, 0), steps))))
	b := bounds{float64(-zero * scale), float64((steps - zero) * scale)}
	x := nn.Shift(b.clamp(o.Arg(0)), -b.lo)
	return nn.Shift(nn.Scale(roundAway(graph.Div(x, x.Scalar(float64(scale)))), float64(scale)), b.lo)
}
