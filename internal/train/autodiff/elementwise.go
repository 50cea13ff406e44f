package autodiff

// This file records the operators that work on each element alone. Their values come from the graph's own
// definitions, and their derivatives from one table.

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A slope is the derivative of y = op(a, b) with respect to one argument. Unary operators ignore b.
type slope func(a, b, y float32) float32

// slopes has an entry for each argument. Operators that are not listed are flat, as Floor and Less are.
var slopes = map[graph.Op][]slope{
	graph.OpAbs:  {func(a, _, _ float32) float32 { return truth(a > 0) - truth(a < 0) }},
	graph.OpSqrt: {func(_, _, y float32) float32 { return 0.5 / max(y, leastRoot) }},
	graph.OpExp:  {func(_, _, y float32) float32 { return y }},
	graph.OpLog:  {func(a, _, _ float32) float32 { return 1 / a }},
	graph.OpTanh: {func(_, _, y float32) float32 { return 1 - y*y }},
	graph.OpErf:  {func(a, _, _ float32) float32 { return float32(2 / math.SqrtPi * math.Exp(float64(-a*a))) }},
	graph.OpAdd:  {constant(1), constant(1)},
	graph.OpSub:  {constant(1), constant(-1)},
	graph.OpMul:  {func(_, b, _ float32) float32 { return b }, func(a, _, _ float32) float32 { return a }},
	graph.OpDiv:  {func(_, b, _ float32) float32 { return 1 / b }, func(_, b, y float32) float32 { return -y / b }},
	graph.OpMin:  {func(a, b, _ float32) float32 { return truth(a <= b) }, func(a, b, _ float32) float32 { return truth(b < a) }},
	graph.OpMax:  {func(a, b, _ float32) float32 { return truth(a > b) }, func(a, b, _ float32) float32 { return truth(b >= a) }},

	graph.OpSelect: {constant(0), func(a, _, _ float32) float32 { return truth(a != 0) }, func(a, _, _ float32) float32 { return truth(a == 0) }},
}

// leastRoot keeps the slope of a square root finite at 0.
const leastRoot = 1e-12

func constant(c float32) slope { return func(_, _, _ float32) float32 { return c } }

// truth goes by way of an integer, so that the compiler needs no branch.
func truth(b bool) float32 { return float32(spec.Bit(b)) }

// elementwise records op on arguments that are already broadcast.
// A dense layer's two operators have loops of their own, since training spends much of its time in them.
func (t *Tape) elementwise(op graph.Op, args ...[]Lane) []Lane {
	out := t.newLanes(len(args[0]), true)
	first, last := args[0], args[len(args)-1]
	forward := func() {
		for i, y := range out {
			a, b := first[i].Value, last[i].Value
			switch op {
			case graph.OpAdd:
				copy(y.Value, a)
				axpy(1, b, y.Value)
			case graph.OpMax:
				maximum(y.Value, a, b)
			case graph.OpSelect:
				copy(y.Value, b)
				for j, yes := range args[1][i].Value {
					if a[j] != 0 {
						y.Value[j] = yes
					}
				}
			default:
				for j := range y.Value {
					y.Value[j] = float32(op.OnFloats(float64(a[j]), float64(b[j])))
				}
			}
		}
	}
	backward := func() {
		for arg, slope := range slopes[op] {
			for i, y := range out {
				a, b, grad := first[i].Value, last[i].Value, args[arg][i].Grad
				switch {
				case grad == nil:
				case op == graph.OpAdd:
					axpy(1, y.Grad, grad)
				case op == graph.OpMax && arg == 0:
					addWhereGreater(grad, y.Grad, a, b)
				default:
					for j := range grad {
						grad[j] += dropNaN(y.Grad[j] * slope(a[j], b[j], y.Value[j]))
					}
				}
			}
		}
	}
	t.add(forward, backward)
	return out
}

// dropNaN returns 0 for NaN. A branch that was not taken may hold an infinity, and 0·Inf is NaN.
func dropNaN(x float32) float32 {
	if x != x {
		return 0
	}
	return x
}

func maximum(y, a, b []float32) {
	a, b = a[:len(y)], b[:len(y)]
	for j := range y {
		y[j] = max(a[j], b[j])
	}
}

func addWhereGreater(sum, x, a, b []float32) {
	x, a, b = x[:len(sum)], a[:len(sum)], b[:len(sum)]
	for j := range sum {
		sum[j] += dropNaN(x[j] * truth(a[j] > b[j]))
	}
}
