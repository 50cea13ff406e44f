package tflite

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Each of these is the first option of its operators.
const (
	arithmeticActivation field = 0
	geluApproximate      field = 0
	leakyAlpha           field = 0
	softmaxBeta          field = 0
	bucketBoundaries     field = 0
)

func unary(f nn.Func) lowering { return func(o *op) *graph.Node { return f(o.Arg(0)) } }

func binary(f nn.BinaryFunc) lowering {
	return func(o *op) *graph.Node { return f(o.Arg(0), o.Arg(1)) }
}

// arithmetic is a binary operator with a fused activation.
func arithmetic(f nn.BinaryFunc) lowering {
	return func(o *op) *graph.Node { return o.activation(arithmeticActivation).saturate(f(o.Arg(0), o.Arg(1))) }
}

// bounds is a closed interval. Every fused activation is a clamp to one.
type bounds struct{ lo, hi float64 }

var (
	unbounded = bounds{math.Inf(-1), math.Inf(1)}
	relu      = bounds{0, math.Inf(1)}
	reluN1To1 = bounds{-1, 1}
	relu0To1  = bounds{0, 1}
	relu6     = bounds{0, 6}
)

// activation returns the fused activation that an option names.
func (o *op) activation(f field) bounds {
	known := []bounds{unbounded, relu, reluN1To1, relu6}
	if o.options.enum(f) >= len(known) {
		graph.Failf("fused activation %d is not supported", o.options.enum(f))
	}
	return known[o.options.enum(f)]
}

// refuseActivation is for an operator that has the option, but whose kernel does not apply it.
func (o *op) refuseActivation(f field) {
	if o.activation(f) != unbounded {
		graph.Failf("a fused activation is not supported")
	}
}

// clamp limits x to b. NaN stays NaN.
func (b bounds) clamp(x *graph.Node) *graph.Node {
	if !math.IsInf(b.lo, 0) {
		x = graph.Max(x, x.Scalar(b.lo))
	}
	if !math.IsInf(b.hi, 0) {
		x = graph.Min(x, x.Scalar(b.hi))
	}
	return x
}

// force is clamp, where NaN becomes b.lo.
func (b bounds) force(x *graph.Node) *graph.Node {
	return graph.Min(graph.Max(x.Scalar(b.lo), x), x.Scalar(b.hi))
}

// saturate clamps as TFLite's kernels do, which turn an infinity into
// the largest float32 even where there is no activation.
func (b bounds) saturate(x *graph.Node) *graph.Node {
	if x.Type == spec.Float32 {
		b = bounds{max(b.lo, -math.MaxFloat32), min(b.hi, math.MaxFloat32)}
	}
	return b.clamp(x)
}

func (b bounds) minus(offset float64) bounds { return bounds{b.lo - offset, b.hi - offset} }

// TFLite's maximum and minimum give b where either is NaN.
func maximum(a, b *graph.Node) *graph.Node { return ordered(graph.Max, a, b) }
func minimum(a, b *graph.Node) *graph.Node { return ordered(graph.Min, a, b) }

func ordered(f nn.BinaryFunc, a, b *graph.Node) *graph.Node {
	if a.Type.IsFloat() {
		return f(b, a)
	}
	return f(a, b)
}

func squaredDifference(a, b *graph.Node) *graph.Node { return nn.Square(graph.Sub(a, b)) }

// power saturates where TFLite multiplies instead of calling pow: for one whole exponent that is broadcast.
func power(o *op) *graph.Node {
	x, y := o.Arg(0), o.Arg(1)
	result := o.Pow(x, y)
	if y.Len() != 1 || slices.Equal(x.Shape, y.Shape) || !y.Type.IsFloat() {
		return result
	}
	multiplied := nn.And(nn.Equal(nn.Floor(y), y), nn.And(nn.Greater(y, y.Scalar(1)), nn.Less(y, y.Scalar(1<<31))))
	return nn.Where(multiplied, unbounded.saturate(result), result)
}

func addN(o *op) *graph.Node { return nn.Fold(graph.Add, o.Arg(0), o.all()[1:]...) }

func leakyRelu(o *op) *graph.Node {
	return nn.LeakyRelu(o.Arg(0), o.Arg(0).Scalar(float64(o.options.float(leakyAlpha))))
}

func softmax(o *op) *graph.Node {
	return nn.Softmax(nn.Scale(o.Arg(0), float64(o.options.float(softmaxBeta))))
}

// selectRows is a selection whose condition may be a vector that chooses whole rows.
func selectRows(o *op) *graph.Node {
	cond, yes := o.Arg(0), o.Arg(1)
	if cond.Rank() == 1 && yes.Rank() > 1 {
		cond = nn.Along(cond, yes, 0)
	}
	return nn.Where(cond, yes, o.Arg(2))
}

func bucketize(o *op) *graph.Node {
	o.Spend(int64(o.options.count(bucketBoundaries)))
	x, boundaries := o.Arg(0), o.options.floats(bucketBoundaries)
	buckets := graph.Bucketize(x, boundaries)
	if x.Type != spec.Float64 {
		return buckets
	}
	// The primitive rounds x to float32. Where that rounds up, x is still below a boundary that it seems to equal.
	var raised []float32
	for _, b := range boundaries {
		if b <= math.MaxFloat32 {
			raised = append(raised, math.Nextafter32(b, float32(math.Inf(1))))
		}
	}
	roundedUp := nn.Less(x, graph.Cast(graph.Cast(x, spec.Float32), spec.Float64))
	return nn.Where(roundedUp, graph.Bucketize(x, raised), buckets)
}

// cast saturates from float32 to the three types for which TFLite does.
func cast(o *op) *graph.Node {
	x, to := o.Arg(0), o.out()
	switch {
	case to.kind == "bool":
		return nn.ToBool(x)
	case to.kind == "float16":
		graph.Failf("only constants may be float16")
	case o.in(0).kind != "float32":
	case to.typ == spec.Int32:
		return graph.Select(graph.Less(x, x.Scalar(1<<31)), graph.Cast(x, to.typ), graph.Scalar(to.typ, math.MaxInt32))
	case to.typ == spec.Int16, to.typ == spec.Uint8:
		x = to.limits().clamp(x)
	}
	return graph.Cast(nn.Cast(graph.Cast(x, o.in(0).supportedType()), to.supportedType()), to.carrier())
}

func multinomial(o *op) *graph.Node {
	return graph.Cast(nn.Categorical(o.Arg(0), o.int(1, "the number of samples")), o.out().carrier())
}
