package nn

// Powers follow C's pow, which both runtimes call. In particular a result that is a whole number
// is exact, because models truncate it: 7^2 must not come out as 48.99999.

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Whole exponents below 2^productBits are taken by repeated multiplication, which loses little.
const productBits = 6

// Pow returns x^y in x's type.
func (b *Builder) Pow(x, y *graph.Node) *graph.Node {
	if y.Len() == 1 && b.Admit(y) {
		power := constantPower(x, b.Float(y, "the exponent"))
		if power != nil {
			return graph.Broadcast(power, graph.BroadcastShape(x.Shape, y.Shape)...)
		}
	}
	if !x.Type.IsFloat() && !y.Type.IsFloat() {
		return integerPower(x, y)
	}
	magnitude := exactMagnitude
	if x.Type == spec.Float32 {
		magnitude = logarithmicMagnitude // its error is far below a float32's last bit
	}
	return graph.Cast(floatPower(graph.Cast(x, spec.Float64), graph.Cast(y, spec.Float64), magnitude), x.Type)
}

// constantPower returns x^y if that takes only a few products or a root, and otherwise nil.
func constantPower(x *graph.Node, y float64) *graph.Node {
	switch {
	case !(math.Abs(y) <= 1<<productBits) || !x.Type.IsFloat() && (y < 0 || y == 0.5):
		return nil
	case y < 0 && (y == -0.5 || y == math.Floor(y)):
		return Reciprocal(constantPower(x, -y))
	case y == 0.5: // unlike the square root, pow gives +0 for -0, and +Inf for -Inf
		return Abs(graph.Select(graph.Equal(x, Lowest(x)), x, Sqrt(x)))
	case y != math.Floor(y):
		return nil
	case y == 0:
		return Fill(x.Type, 1, x.Shape...)
	case y == 1:
		return x
	case int(y)%2 == 1:
		return graph.Mul(constantPower(x, y-1), x)
	}
	return Square(constantPower(x, y/2))
}

// floatPower returns x^y for float64s, given the function that computes it for an x that is not negative.
func floatPower(x, y *graph.Node, magnitude BinaryFunc) *graph.Node {
	zero, one := x.Scalar(0), x.Scalar(1)
	power := Where(Or(Equal(y, zero), Equal(Abs(x), one)), one, magnitude(Abs(x), y))
	odd := And(isWhole(y), Not(isWhole(Scale(y, 0.5))))
	signBit := Or(Less(x, zero), Less(Reciprocal(x), zero))
	power = Where(And(odd, signBit), Neg(power), power)
	imaginary := And(Not(isWhole(y)), And(Less(x, zero), Less(Lowest(x), x)))
	return Where(imaginary, x.Scalar(math.NaN()), power)
}

func isWhole(x *graph.Node) *graph.Node { return Equal(Floor(x), x) }

func logarithmicMagnitude(x, y *graph.Node) *graph.Node { return Exp(graph.Mul(y, Log(x))) }

// exactMagnitude is logarithmicMagnitude, but exact where the result is a whole number.
func exactMagnitude(x, y *graph.Node) *graph.Node {
	// A root can be whole only if y is a short binary fraction, as in 49^1.5.
	// Then a whole number within the logarithm's error is the answer.
	const longestFraction, relativeError = 1 << 10, 0x1p-47
	power := logarithmicMagnitude(x, y)
	withinError := Less(Abs(graph.Sub(power, Round(power))), Scale(power, relativeError))
	power = Where(And(isWhole(Scale(y, longestFraction)), withinError), Round(power), power)
	power = Where(Equal(y, y.Scalar(0.5)), Sqrt(x), power)

	small := And(isWhole(y), And(Less(y.Scalar(0), y), Less(y, y.Scalar(1<<productBits))))
	return Where(small, squareAndMultiply(x, graph.Cast(y, spec.Int64), productBits), power)
}

// integerPower wraps around as products do. A negative power is truncated, so it is 0 unless x is 1 or -1.
func integerPower(x, y *graph.Node) *graph.Node {
	power := squareAndMultiply(x, y, 8*y.Type.Size())
	return Where(And(Less(y, y.Scalar(0)), NotEqual(Abs(x), x.Scalar(1))), x.Scalar(0), power)
}

// squareAndMultiply raises x to the number in the lowest bits of the integer y.
func squareAndMultiply(x, y *graph.Node, bits int) *graph.Node {
	power := x.Scalar(1)
	for range bits {
		half := graph.Binary(graph.OpShiftRight, y, y.Scalar(1))
		lowestBit := graph.Sub(y, graph.Add(half, half))
		power = graph.Select(lowestBit, graph.Mul(power, x), power)
		x, y = Square(x), half
	}
	return power
}
