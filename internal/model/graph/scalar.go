package graph

import (
	"math"

	"github.com/mlpolicy/mlpolicy/spec"
)

// floatOp defines the elementwise operators on floats. Unary ones ignore b.
// Rounding its result to float32 gives float32's own for all but the transcendental functions.
func floatOp(op Op, a, b float64) float64 {
	switch op {
	case OpAbs:
		return math.Abs(a)
	case OpSqrt:
		return math.Sqrt(a)
	case OpFloor:
		return math.Floor(a)
	case OpRound:
		return math.RoundToEven(a)
	case OpExp:
		return math.Exp(a)
	case OpLog:
		return math.Log(a)
	case OpTanh:
		return math.Tanh(a)
	case OpErf:
		return math.Erf(a)
	case OpAdd:
		return a + b
	case OpSub:
		return a - b
	case OpMul:
		return a * b
	case OpDiv:
		return a / b
	case OpMin:
		return choose(b < a, b, a)
	case OpMax:
		return choose(b > a, b, a)
	case OpLess:
		return choose(a < b, 1.0, 0)
	case OpEqual:
		return choose(a == b, 1.0, 0)
	}
	panic("graph: " + op.String() + " of floats")
}

// intOp defines the elementwise operators on integers of type t, before they wrap.
func intOp(op Op, t spec.Type, a, b int64) int64 {
	switch op {
	case OpAbs:
		return choose(less(t, a, 0), -a, a)
	case OpAdd:
		return a + b
	case OpSub:
		return a - b
	case OpMul:
		return a * b
	case OpDiv:
		if b == 0 {
			return 0
		}
		return choose(t == spec.Uint64, int64(uint64(a)/uint64(b)), a/b)
	case OpMin:
		return choose(less(t, b, a), b, a)
	case OpMax:
		return choose(less(t, a, b), b, a)
	case OpLess:
		return choose[int64](less(t, a, b), 1, 0)
	case OpEqual:
		return choose[int64](a == b, 1, 0)
	case OpShiftRight:
		return choose(t == spec.Uint64, int64(uint64(a)>>(b&63)), a>>(b&63))
	}
	panic("graph: " + op.String() + " of integers")
}

func less(t spec.Type, a, b int64) bool {
	return choose(t == spec.Uint64, uint64(a) < uint64(b), a < b)
}

func choose[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}
