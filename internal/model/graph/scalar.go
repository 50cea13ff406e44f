package graph

// This file defines each elementwise operator on single numbers. Those that every type has are written once.

import (
	"fmt"
	"math"

	"github.com/mlpolicy/mlpolicy/spec"
)

// OnFloats defines the elementwise operators on floats, but for OpCast and OpSelect. Unary ones ignore b.
// Rounding its result to float32 gives float32's own for all but the transcendental functions.
func (op Op) OnFloats(a, b float64) float64 {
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
	}
	return arithmetic(op, a, b)
}

// intOp defines the elementwise operators on integers of type t, before they wrap.
func intOp(op Op, t spec.Type, a, b int64) int64 {
	switch {
	case op == OpDiv && b == 0:
		return 0
	case op == OpShiftRight:
		return choose(t == spec.Uint64, int64(uint64(a)>>(b&63)), a>>(b&63))
	case t == spec.Uint64:
		return int64(arithmetic(op, uint64(a), uint64(b)))
	}
	return arithmetic(op, a, b)
}

// arithmetic defines the operators that mean the same on floats and on integers.
func arithmetic[T float64 | int64 | uint64](op Op, a, b T) T {
	switch op {
	case OpAbs:
		return choose(a < 0, -a, a)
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
		return choose[T](a < b, 1, 0)
	case OpEqual:
		return choose[T](a == b, 1, 0)
	}
	panic(fmt.Sprintf("graph: %v of %T", op, a))
}

func choose[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}
