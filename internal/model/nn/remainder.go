package nn

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Rem returns the remainder of a/b with the sign of a. Like C's fmod, it is exact.
func Rem(a, b *graph.Node) *graph.Node {
	if !a.Type.IsFloat() {
		return graph.Sub(a, graph.Mul(graph.Div(a, b), b))
	}
	quotientBits := 128 + 149 // from the least float32 to the largest
	if a.Type == spec.Float64 {
		quotientBits = 1024 + 1074
	}
	rem := longDivision(Abs(graph.Cast(a, spec.Float64)), Abs(graph.Cast(b, spec.Float64)), quotientBits)
	return graph.Mul(graph.Cast(rem, a.Type), Sign(a))
}

// longDivision returns the remainder of float64s that are not negative, whose quotient has at most
// so many bits. As on paper, it subtracts one digit of the quotient at a time, the highest first.
// The divisor comes in two parts, so short that the product of either with a digit is exact.
func longDivision(x, y *graph.Node, quotientBits int) *graph.Node {
	const digitBits = 22
	type divisor struct{ whole, high *graph.Node }
	divisors := []divisor{{y, leadingBits(y)}}
	for len(divisors)*digitBits < quotientBits {
		last := divisors[len(divisors)-1]
		divisors = append(divisors, divisor{Scale(last.whole, 1<<digitBits), Scale(last.high, 1<<digitBits)})
	}
	for i := len(divisors) - 1; i >= 0; i-- {
		d := divisors[i]
		digit := Floor(graph.Div(x, d.whole))
		rest := graph.Sub(graph.Sub(x, graph.Mul(digit, d.high)), graph.Mul(digit, graph.Sub(d.whole, d.high)))
		// Rounding can make the digit one too large.
		rest = graph.Select(graph.Less(rest, x.Scalar(0)), graph.Add(rest, d.whole), rest)
		x = graph.Select(graph.Less(x, d.whole), x, rest)
	}
	return x
}

// leadingBits returns a float64 of 26 bits that is a little below the positive y. It is Veltkamp's split.
func leadingBits(y *graph.Node) *graph.Node {
	const splitter, justBelow = 1<<27 + 1, 1 - 0x1p-25
	headroom := graph.Select(graph.Less(y.Scalar(1), y), y.Scalar(1<<32), y.Scalar(1)) // for the product with splitter
	y = Scale(graph.Div(y, headroom), justBelow)
	product := Scale(y, splitter)
	return graph.Mul(graph.Sub(product, graph.Sub(product, y)), headroom)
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
