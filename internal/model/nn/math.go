package nn

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Func is an elementwise function.
type Func func(x *graph.Node) *graph.Node

// A BinaryFunc combines two tensors.
type BinaryFunc func(a, b *graph.Node) *graph.Node

// Fold combines x with each of the others in turn.
func Fold(f BinaryFunc, x *graph.Node, others ...*graph.Node) *graph.Node {
	for _, y := range others {
		x = f(x, y)
	}
	return x
}

// inFloat32 applies a primitive that exists only for float32.
func inFloat32(op graph.Op, x *graph.Node) *graph.Node {
	if x.Type == spec.Float64 {
		return graph.Cast(graph.Unary(op, graph.Cast(x, spec.Float32)), x.Type)
	}
	return graph.Unary(op, x)
}

// Exp returns e^x.
func Exp(x *graph.Node) *graph.Node { return inFloat32(graph.OpExp, x) }

// Log returns the natural logarithm of x.
func Log(x *graph.Node) *graph.Node { return inFloat32(graph.OpLog, x) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x *graph.Node) *graph.Node { return inFloat32(graph.OpTanh, x) }

// Erf returns the error function of x.
func Erf(x *graph.Node) *graph.Node { return inFloat32(graph.OpErf, x) }

// Identity returns x.
func Identity(x *graph.Node) *graph.Node { return x }

// Neg returns -x.
func Neg(x *graph.Node) *graph.Node { return graph.Mul(x, x.Scalar(-1)) }

// Abs returns |x|.
func Abs(x *graph.Node) *graph.Node { return graph.Unary(graph.OpAbs, x) }

// Square returns x².
func Square(x *graph.Node) *graph.Node { return graph.Mul(x, x) }

// Sqrt returns √x.
func Sqrt(x *graph.Node) *graph.Node { return graph.Unary(graph.OpSqrt, x) }

// Reciprocal returns 1/x.
func Reciprocal(x *graph.Node) *graph.Node { return graph.Div(x.Scalar(1), x) }

// Rsqrt returns 1/√x.
func Rsqrt(x *graph.Node) *graph.Node { return Reciprocal(Sqrt(x)) }

// Floor rounds down.
func Floor(x *graph.Node) *graph.Node { return graph.Unary(graph.OpFloor, x) }

// Ceil rounds up.
func Ceil(x *graph.Node) *graph.Node { return Neg(Floor(Neg(x))) }

// Round rounds to the nearest integer, ties to even.
func Round(x *graph.Node) *graph.Node { return graph.Unary(graph.OpRound, x) }

// Sign returns -1, 0 or 1. That of NaN is 0.
func Sign(x *graph.Node) *graph.Node {
	return graph.Sub(graph.Less(x.Scalar(0), x), graph.Less(x, x.Scalar(0)))
}

// Scale returns x·factor.
func Scale(x *graph.Node, factor float64) *graph.Node {
	if factor == 1 {
		return x
	}
	return graph.Mul(x, x.Scalar(factor))
}

// Shift returns x + offset.
func Shift(x *graph.Node, offset float64) *graph.Node {
	if offset == 0 {
		return x
	}
	return graph.Add(x, x.Scalar(offset))
}

// Plus returns x + bias. The bias may be nil.
func Plus(x, bias *graph.Node) *graph.Node {
	if bias == nil {
		return x
	}
	return graph.Add(x, bias)
}

// Rem returns the remainder of a/b with the sign of a.
func Rem(a, b *graph.Node) *graph.Node {
	if !a.Type.IsFloat() {
		return graph.Sub(a, graph.Mul(graph.Div(a, b), b))
	}
	// In float64 this is exact for float32s whose quotient is below 2^29.
	x, y := Abs(graph.Cast(a, spec.Float64)), Abs(graph.Cast(b, spec.Float64))
	rem := graph.Select(graph.Less(x, y), x, graph.Sub(x, graph.Mul(Floor(graph.Div(x, y)), y)))
	return graph.Mul(graph.Cast(rem, a.Type), Sign(a))
}

// roundedUp reports where the division by b that left rem was rounded up to reach zero.
func roundedUp(rem, b *graph.Node) *graph.Node {
	return And(ToBool(rem), NotEqual(Less(rem, b.Scalar(0)), Less(b, b.Scalar(0))))
}

// FloorMod returns the remainder of a/b with the sign of b.
func FloorMod(a, b *graph.Node) *graph.Node {
	rem := Rem(a, b)
	return Where(roundedUp(rem, b), graph.Add(rem, b), rem)
}

// FloorDiv returns a/b, rounded down.
func FloorDiv(a, b *graph.Node) *graph.Node {
	if a.Type.IsFloat() {
		return graph.Cast(Floor(graph.Div(graph.Cast(a, spec.Float64), graph.Cast(b, spec.Float64))), a.Type)
	}
	return graph.Sub(graph.Div(a, b), Cast(roundedUp(Rem(a, b), b), a.Type))
}

// Pow returns x^y in x's type.
func (b *Builder) Pow(x, y *graph.Node) *graph.Node {
	if y.Len() == 1 && b.Admit(y) {
		if power := constantPower(x, b.Float(y, "the exponent")); power != nil {
			return graph.Broadcast(power, graph.BroadcastShape(x.Shape, y.Shape)...)
		}
	}
	switch {
	case x.Type.IsFloat():
		return floatPower(x, graph.Cast(y, x.Type))
	case y.Type.IsFloat():
		// Exp and Log are a little inexact, which truncation would turn into a whole unit.
		power := floatPower(graph.Cast(x, spec.Float64), graph.Cast(y, spec.Float64))
		whole := integerPower(x, graph.Cast(y, spec.Int64))
		return graph.Select(graph.Equal(Floor(y), y), whole, graph.Cast(Scale(power, 1+1e-6), x.Type))
	}
	return integerPower(x, graph.Cast(y, spec.Int64))
}

// constantPower returns x^y if that takes only a few products or a root, and otherwise nil.
func constantPower(x *graph.Node, y float64) *graph.Node {
	switch {
	case !(math.Abs(y) <= 64) || !x.Type.IsFloat() && (y < 0 || y == 0.5):
		return nil
	case y == 0.5:
		return Sqrt(x)
	case y == -0.5:
		return Rsqrt(x)
	case y != math.Floor(y):
		return nil
	case y < 0:
		return Reciprocal(constantPower(x, -y))
	case y == 0:
		return Fill(x.Type, 1, x.Shape...)
	case y == 1:
		return x
	case int(y)%2 == 1:
		return graph.Mul(constantPower(x, y-1), x)
	}
	return Square(constantPower(x, y/2))
}

func floatPower(x, y *graph.Node) *graph.Node {
	one, half := x.Scalar(1), Scale(y, 0.5)
	magnitude := Exp(graph.Mul(y, Log(Abs(x))))
	signed := graph.Select(graph.Equal(Floor(half), half), magnitude, Neg(magnitude))
	ofNegative := graph.Select(graph.Equal(Floor(y), y), signed, x.Scalar(math.NaN()))
	power := graph.Select(graph.Less(x, x.Scalar(0)), ofNegative, magnitude)
	return Where(Or(Equal(y, y.Scalar(0)), Equal(x, one)), one, power)
}

// integerPower squares and multiplies. Only 0, 1 and -1 do not overflow with an exponent past 63.
func integerPower(x, y *graph.Node) *graph.Node {
	power, base, two := x.Scalar(1), x, y.Scalar(2)
	bits := graph.Min(Abs(y), graph.Add(y.Scalar(62), Rem(Abs(y), two)))
	for range 6 {
		power = graph.Select(Rem(bits, two), graph.Mul(power, base), power)
		base, bits = Square(base), graph.Div(bits, two)
	}
	return graph.Select(graph.Less(y, y.Scalar(0)), Reciprocal(power), power)
}

// Sin returns the sine of x.
func Sin(x *graph.Node) *graph.Node { return sinusoid(x, 0) }

// Cos returns the cosine of x.
func Cos(x *graph.Node) *graph.Node { return sinusoid(x, 0.25) }

// sinusoid returns the sine of x plus some turns. It drops whole turns in float64.
func sinusoid(x *graph.Node, phase float64) *graph.Node {
	turns := Shift(Scale(graph.Cast(x, spec.Float64), 1/(2*math.Pi)), phase)
	return sinTurns(graph.Cast(graph.Sub(turns, Round(turns)), x.Type))
}

// sinTurns returns sin(2πt) for |t| <= 1/2, by Taylor's series on the quarter turn next to zero.
func sinTurns(t *graph.Node) *graph.Node {
	t = graph.Max(graph.Min(t, graph.Sub(t.Scalar(0.5), t)), graph.Sub(t.Scalar(-0.5), t))
	x := Scale(t, 2*math.Pi)
	square, series := Square(x), x.Scalar(1)
	for n := 12.0; n > 0; n -= 2 {
		series = graph.Sub(x.Scalar(1), graph.Mul(series, Scale(square, 1/(n*(n+1)))))
	}
	return graph.Mul(x, series)
}
