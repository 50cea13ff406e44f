package nn

// Sines work in turns, of 2π each: whole turns are dropped in float64, and a series does the rest.

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Sin returns the sine of a float32.
func Sin(x *graph.Node) *graph.Node { return sinTurns(turns(x)) }

// Cos returns the cosine of a float32.
func Cos(x *graph.Node) *graph.Node {
	t := turns(x)
	return sinTurns(graph.Sub(t.Scalar(0.25), Abs(t)))
}

// turnsPerRadian is 1/2π, in parts of 28 bits. A float32 times any part is exact in float64,
// and together they reach far below the point even for the largest float32.
var turnsPerRadian = []float64{
	0x28be60dp-28, 0xb939105p-56, 0x4a7f09dp-84, 0x5f47d4dp-112, 0x377036dp-140, 0x8a5664fp-168, 0x10e4107p-196,
}

// turns returns the angle x as a float64 number of turns between -1/2 and 1/2.
func turns(x *graph.Node) *graph.Node {
	if x.Type != spec.Float32 {
		graph.Failf("a sine or cosine is not supported on %v", x.Type)
	}
	fraction := func(t *graph.Node) *graph.Node { return graph.Sub(t, Round(t)) }
	x = graph.Cast(x, spec.Float64)
	sum := x.Scalar(0)
	for _, part := range turnsPerRadian {
		sum = fraction(graph.Add(sum, fraction(Scale(x, part))))
	}
	return sum
}

// sinTurns returns the float32 sin(2πt) for |t| <= 1/2, by Taylor's series on the quarter turn next to zero.
func sinTurns(t *graph.Node) *graph.Node {
	const lastPower = 13
	t = graph.Max(graph.Min(t, graph.Sub(t.Scalar(0.5), t)), graph.Sub(t.Scalar(-0.5), t))
	x := Scale(graph.Cast(t, spec.Float32), 2*math.Pi)
	square, series := Square(x), x.Scalar(1)
	for n := float64(lastPower); n > 1; n -= 2 {
		series = graph.Sub(x.Scalar(1), graph.Mul(series, Scale(square, 1/(n*(n-1)))))
	}
	return graph.Mul(x, series)
}
