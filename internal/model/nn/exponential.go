package nn

// The graph has exponentials and logarithms only for float32. For float64 this file builds them
// from arithmetic: it splits a power of two off the argument, and sums a series for the rest.

import (
	"math"
	"sync"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Exp returns e^x.
func Exp(x *graph.Node) *graph.Node {
	if x.Type != spec.Float64 {
		return graph.Unary(graph.OpExp, x)
	}
	// With x = n·ln 2 + rest, e^x is 2^n·e^rest. The first part of ln 2 is so short that n times it is exact.
	const ln2High, ln2Low = 0x1.62e42feep-1, math.Ln2 - 0x1.62e42feep-1
	const saturated, terms = 750, 14 // e^±750 is past every float64
	x = graph.Clamp(x, -saturated, saturated)
	n := Round(Scale(x, math.Log2E))
	rest := graph.Sub(graph.Sub(x, Scale(n, ln2High)), Scale(n, ln2Low))
	return timesPowerOfTwo(Shift(expm1Series(rest, terms), 1), n)
}

// Expm1 returns e^x - 1, and stays accurate near 0, where the subtraction would cancel.
func Expm1(x *graph.Node) *graph.Node {
	near, terms := 1.0/16, 4
	if x.Type == spec.Float64 {
		near, terms = 1.0/4, 13
	}
	return graph.Select(graph.Less(Abs(x), x.Scalar(near)), expm1Series(x, terms), Shift(Exp(x), -1))
}

// expm1Series returns the first terms of x + x²/2! + x³/3! + ...
func expm1Series(x *graph.Node, terms int) *graph.Node {
	coefficients := []float64{1}
	for k := 2; k <= terms; k++ {
		coefficients = append(coefficients, coefficients[k-2]/float64(k))
	}
	return graph.Mul(x, polynomial(x, coefficients))
}

// polynomial returns coefficients[0] + coefficients[1]·x + ..., by Horner's rule.
func polynomial(x *graph.Node, coefficients []float64) *graph.Node {
	sum := x.Scalar(coefficients[len(coefficients)-1])
	for i := len(coefficients) - 2; i >= 0; i-- {
		sum = Shift(graph.Mul(sum, x), coefficients[i])
	}
	return sum
}

// widestPower is more than half of the largest exponent that timesPowerOfTwo is given.
const widestPower = 550

// powersOfTwo returns the table of 2^-widestPower up to 2^widestPower.
var powersOfTwo = sync.OnceValue(func() *graph.Node {
	powers := make([]float64, 2*widestPower+1)
	for i := range powers {
		powers[i] = math.Ldexp(1, i-widestPower)
	}
	return graph.ConstOf(powers, len(powers))
})

// timesPowerOfTwo returns x·2^n for float64s and a whole n. It takes two steps, since 2^n alone may overflow.
func timesPowerOfTwo(x, n *graph.Node) *graph.Node {
	power := func(n *graph.Node) *graph.Node {
		return graph.Gather(powersOfTwo(), graph.Cast(Shift(n, widestPower), spec.Int32))
	}
	half := Floor(Scale(n, 0.5))
	return graph.Mul(graph.Mul(x, power(half)), power(graph.Sub(n, half)))
}

// Log returns the natural logarithm of x.
func Log(x *graph.Node) *graph.Node {
	if x.Type != spec.Float64 {
		return graph.Unary(graph.OpLog, x)
	}
	// The 16th root of any float64 fits a float32, whose logarithm tells which power of two is nearest.
	// That estimate is also the answer for 0, infinity, NaN and negative numbers.
	root := graph.Cast(Sqrt(Sqrt(Sqrt(Sqrt(x)))), spec.Float32)
	estimate := Scale(graph.Cast(Log(root), spec.Float64), 16)
	n := Round(Scale(estimate, math.Log2E))
	fraction := timesPowerOfTwo(x, Neg(n))

	// log(fraction) is 2·(z + z³/3 + z⁵/5 + ...), and |z| is below 0.18.
	const terms = 11
	var coefficients []float64
	for k := range terms {
		coefficients = append(coefficients, 2/float64(2*k+1))
	}
	z := graph.Div(Shift(fraction, -1), Shift(fraction, 1))
	log := graph.Add(Scale(n, math.Ln2), graph.Mul(z, polynomial(Square(z), coefficients)))
	return graph.Select(isFinite(estimate), log, estimate)
}

// Log1p returns log(1 + x) for a finite x above -1, and stays accurate near 0.
func Log1p(x *graph.Node) *graph.Node {
	sum := Shift(x, 1)
	roundedAway := graph.Sub(x, Shift(sum, -1))
	return graph.Add(Log(sum), graph.Div(roundedAway, sum))
}

// Tanh returns the hyperbolic tangent of x.
func Tanh(x *graph.Node) *graph.Node {
	if x.Type != spec.Float64 {
		return graph.Unary(graph.OpTanh, x)
	}
	const saturated = 20 // tanh(20) rounds to 1
	e := Expm1(Scale(graph.Clamp(x, -saturated, saturated), 2))
	return graph.Div(e, Shift(e, 2))
}

// Atanh is the inverse of [Tanh].
func Atanh(x *graph.Node) *graph.Node {
	size := Abs(x)
	ratio := graph.Div(Scale(size, 2), graph.Sub(x.Scalar(1), size))
	// From 1 on the ratio is infinite or negative, and its logarithm is the infinity or NaN that is due.
	log := graph.Select(graph.Less(size, x.Scalar(1)), Log1p(ratio), Log(ratio))
	return graph.Mul(Scale(Sign(x), 0.5), log)
}

// Erf returns the error function of x, which must be a float32.
func Erf(x *graph.Node) *graph.Node { return graph.Unary(graph.OpErf, x) }
