package graph

// This file defines what each primitive computes, in the plainest loops that can say it. It is not
// meant to be fast. It folds constants, and the tests hold the optimizer and the kernels to its results.

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Eval is the slow reference against which every pass and kernel is tested.
// It takes a value for each of g's inputs and returns one for each of its outputs.
// random may be nil if g has no OpRandom.
func (g *Graph) Eval(inputs []Value, random *rand.Rand) ([]Value, error) {
	values := make(map[*Node]Value)
	for i, in := range g.Inputs {
		values[in.Node] = inputs[i]
	}
	for _, n := range g.Nodes() {
		switch n.Op {
		case OpInput:
		case OpRandom:
			v := NewValue(n.Type, n.Len())
			for i := range v.Floats {
				v.Floats[i] = (float64(random.IntN(1<<23)) + 0.5) / (1 << 23)
			}
			values[n] = v
		default:
			args := make([]Value, len(n.Args))
			for i, arg := range n.Args {
				args[i] = values[arg]
			}
			v, err := n.Apply(args)
			if err != nil {
				return nil, err
			}
			values[n] = v
		}
	}
	outputs := make([]Value, len(g.Outputs))
	for i, out := range g.Outputs {
		outputs[i] = values[out.Node]
	}
	return outputs, nil
}

// Apply returns the value of n, given those of its arguments. The result may share their memory.
// n is neither an input nor random, and only OpCheck returns an error.
func (n *Node) Apply(args []Value) (Value, error) {
	switch n.Op {
	case OpConst:
		return n.Value, nil
	case OpReshape:
		return args[0], nil
	case OpCast:
		return cast(n.Args[0].Type, n.Type, args[0]), nil
	case OpCheck:
		for _, i := range args[0].Ints {
			if i < 0 || i >= int64(n.Limit) {
				return Value{}, fmt.Errorf("index %d is outside %s, which has %d rows", i, n.Name, n.Limit)
			}
		}
		return args[0], nil
	}

	v := NewValue(n.Type, n.Len())
	if v.Len() == 0 {
		return v, nil
	}
	switch n.Op {
	case OpView:
		for i, at := range Walk(n.Shape, n.Offset, n.Strides) {
			v.copyFrom(i, args[0], at, 1)
		}
	case OpConcat:
		rows, at := Product(n.Shape[:n.Axis]), 0
		for row := range rows {
			for _, part := range args {
				width := part.Len() / rows
				v.copyFrom(at, part, row*width, width)
				at += width
			}
		}
	case OpGather:
		rows, width := n.Args[0].Shape[0], v.Len()/args[1].Len()
		for i, row := range args[1].Ints {
			v.copyFrom(i*width, args[0], int(max(0, min(row, int64(rows-1))))*width, width)
		}
	case OpSum, OpLargest, OpArgMax:
		n.reduce(v, args[0])
	case OpMatMul:
		n.matMul(v, args[0], args[1])
	case OpForest:
		n.predict(v, args[0])
	case OpBucketize:
		boundaries := args[1].Floats
		for i, x := range args[0].Floats {
			v.Ints[i] = int64(sort.Search(len(boundaries), func(j int) bool { return x < boundaries[j] }))
		}
	default:
		n.elementwise(v, args)
	}
	return v, nil
}

func (n *Node) elementwise(v Value, args []Value) {
	args = slices.Clone(args)
	for i, arg := range n.Args {
		if arg.Len() != v.Len() {
			args[i], _ = Broadcast(arg, n.Shape...).Apply(args[i : i+1])
		}
	}
	a, b := args[0], args[len(args)-1]
	for i := range v.Len() {
		switch {
		case n.Op == OpSelect && a.Float(i) != 0:
			v.copyFrom(i, args[1], i, 1)
		case n.Op == OpSelect:
			v.copyFrom(i, args[2], i, 1)
		case n.Type.IsFloat():
			v.Floats[i] = round(n.Type, n.Op.OnFloats(a.Floats[i], b.Floats[i]))
		default:
			v.Ints[i] = wrap(n.Type, intOp(n.Op, n.Type, a.Ints[i], b.Ints[i]))
		}
	}
}

func (n *Node) reduce(v, x Value) {
	t, width := n.Args[0].Type, n.Args[0].Dim(-1)
	for i := range v.Len() {
		first, best := i*width, i*width
		for j := first; j < first+width; j++ {
			switch {
			case n.Op == OpSum && t.IsFloat():
				v.Floats[i] = round(t, v.Floats[i]+x.Floats[j])
			case n.Op == OpSum:
				v.Ints[i] = wrap(t, v.Ints[i]+x.Ints[j])
			case t.IsFloat() && x.Floats[best] < x.Floats[j], !t.IsFloat() && intOp(OpLess, t, x.Ints[best], x.Ints[j]) != 0:
				best = j
			}
		}
		switch n.Op {
		case OpLargest:
			v.copyFrom(i, x, best, 1)
		case OpArgMax:
			v.Ints[i] = int64(best - first)
		}
	}
}

func (n *Node) matMul(v, a, b Value) {
	depth, width := n.Args[1].Dim(-2), n.Dim(-1)
	for row := range v.Len() / width {
		matrix := 0
		if n.Args[1].Rank() > 2 {
			matrix = row / n.Dim(-2)
		}
		for k := range depth {
			for col := range width {
				i, ai, bi := row*width+col, row*depth+k, (matrix*depth+k)*width+col
				if n.Type.IsFloat() {
					v.Floats[i] = round(n.Type, v.Floats[i]+round(n.Type, float64(a.Floats[ai]*b.Floats[bi])))
				} else {
					v.Ints[i] = wrap(n.Type, v.Ints[i]+a.Ints[ai]*b.Ints[bi])
				}
			}
		}
	}
}

func cast(from, to spec.Type, x Value) Value {
	v := NewValue(to, x.Len())
	for i := range v.Len() {
		switch {
		case from.IsFloat() && to.IsFloat():
			v.Floats[i] = round(to, x.Floats[i])
		case from.IsFloat():
			v.Ints[i] = wrap(to, truncate(to, x.Floats[i]))
		case !to.IsFloat():
			v.Ints[i] = wrap(to, x.Ints[i])
		case from == spec.Uint64:
			v.Floats[i] = toFloat(to, uint64(x.Ints[i]))
		default:
			v.Floats[i] = toFloat(to, x.Ints[i])
		}
	}
	return v
}

// toFloat rounds once, where going through float64 would round twice.
func toFloat[T int64 | uint64](t spec.Type, x T) float64 {
	if t == spec.Float32 {
		return float64(float32(x))
	}
	return float64(x)
}

// truncate converts x as C compilers for x86 do on the way to integer type t.
func truncate(t spec.Type, x float64) int64 {
	lowest := int64(math.MinInt64)
	if t.Size() < 4 || t == spec.Int32 {
		lowest = math.MinInt32
	}
	switch {
	case math.Abs(x) < -float64(lowest):
		return int64(x)
	case t == spec.Uint64 && x > 0 && x < 1<<64:
		return int64(uint64(x))
	}
	return lowest
}
