// Package graphtest draws random graphs, for testing what transforms and runs them.
//
// Whatever reaches a float sum is a small multiple of 1/4, an infinity or NaN. So a sum has
// the same value in any order, and a test may demand equal results.
package graphtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Source draws graphs and their inputs.
type Source struct {
	*rand.Rand
	graph *graph.Graph
	nodes []*graph.Node
}

// New returns the Source for a seed.
func New(seed uint64) *Source { return &Source{Rand: rand.New(rand.NewPCG(seed, 0))} }

func oneOf[T any](s *Source, choices ...T) T { return choices[s.IntN(len(choices))] }

// Graph draws a graph of any operators but OpRandom, often with a policy's shape in it.
func (s *Source) Graph() *graph.Graph {
	s.graph, s.nodes = new(graph.Graph), nil
	s.nodes = append(s.nodes, s.input(s.elementType(), s.shape()...))
	for range 1 + s.IntN(20) {
		if n, err := s.try(); err == nil && n.Len() <= 1<<12 {
			s.nodes = append(s.nodes, n)
		}
	}
	for i := range 1 + s.IntN(3) {
		n := s.recent()
		s.graph.Outputs = append(s.graph.Outputs, graph.NewPort(fmt.Sprint("y", i), n))
	}
	return s.graph
}

// Inputs draws a value for each input of g.
func (s *Source) Inputs(g *graph.Graph) []graph.Value {
	values := make([]graph.Value, len(g.Inputs))
	wildness := oneOf(s, 0, 0.02, 0.3)
	for i, in := range g.Inputs {
		values[i] = s.constant(in.Node.Type, wildness, in.Node.Len()).Value
	}
	return values
}

func (s *Source) input(t spec.Type, shape ...int) *graph.Node {
	name := fmt.Sprint("x", len(s.graph.Inputs))
	n := graph.Input(name, t, shape...)
	s.graph.Inputs = append(s.graph.Inputs, graph.NewPort(name, n))
	return n
}

func (s *Source) elementType() spec.Type {
	return oneOf(s, spec.Float32, spec.Float32, spec.Int64, spec.Float32+spec.Type(s.IntN(10)))
}

func (s *Source) shape() []int {
	return oneOf(s, nil, []int{1}, []int{1 + s.IntN(70)}, []int{s.IntN(4), 1 + s.IntN(9)}, []int{2, 1 + s.IntN(3), 1 + s.IntN(3)})
}

func (s *Source) recent() *graph.Node { return s.nodes[max(0, len(s.nodes)-1-s.IntN(1+s.IntN(6)))] }

var (
	wildFloats = []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), math.MaxFloat32, -3e9, 1e19, 0x1p-140, 0.1}
	wildInts   = []int64{math.MinInt64, math.MaxInt64, math.MinInt32, math.MaxInt32, 1<<53 + 1, 1<<24 + 1, -128, 255}
)

// constant draws small values, and with probability wildness each, extreme ones.
func (s *Source) constant(t spec.Type, wildness float64, shape ...int) *graph.Node {
	n, wide := graph.Product(shape), spec.Int64
	if t.IsFloat() {
		wide = spec.Float64
	}
	v := graph.NewValue(wide, n)
	for i := range n {
		switch small, wild := oneOf(s, 0, 1, s.IntN(33)-12), s.Float64() < wildness; {
		case t.IsFloat() && wild:
			v.Floats[i] = oneOf(s, wildFloats...)
		case t.IsFloat():
			v.Floats[i] = float64(small) / oneOf(s, 1.0, 4)
		case wild:
			v.Ints[i] = oneOf(s, wildInts...)
		default:
			v.Ints[i] = int64(small)
		}
	}
	if t != wide {
		v, _ = graph.Cast(graph.Const(wide, v, n), t).Apply([]graph.Value{v})
	}
	return graph.Const(t, v, shape...)
}

// like draws an operand that broadcasts with x.
func (s *Source) like(x *graph.Node) *graph.Node {
	shape := oneOf(s, nil, x.Shape, x.Shape[s.IntN(x.Rank()+1):])
	switch y := s.recent(); s.IntN(5) {
	case 0:
		return s.input(x.Type, shape...)
	case 1, 2:
		return graph.Cast(y, x.Type)
	}
	return s.constant(x.Type, 0.1, shape...)
}

// tame returns x as whole numbers that sums cannot round. NaN stays, and sometimes an infinity appears.
func (s *Source) tame(x *graph.Node) *graph.Node {
	if !x.Type.IsFloat() {
		return x
	}
	tamed := graph.Unary(graph.OpRound, graph.Clamp(x, -8, 8))
	return oneOf(s, tamed, tamed, graph.Select(graph.Equal(x, x.Scalar(math.Inf(1))), x, tamed))
}

// try draws one more node. Its arguments may not fit together, which is an error.
func (s *Source) try() (_ *graph.Node, err error) {
	defer graph.Recover(&err)
	switch x := s.recent(); s.IntN(17) {
	case 0, 1:
		return graph.Cast(x, s.elementType()), nil
	case 2:
		return graph.Unary(graph.OpAbs+graph.Op(s.IntN(int(graph.OpAdd-graph.OpAbs))), x), nil
	case 3, 4, 5:
		op, y := graph.OpAdd+graph.Op(s.IntN(int(graph.OpSelect-graph.OpAdd))), s.like(x)
		if op == graph.OpAdd {
			x, y = s.tame(x), s.tame(y)
		}
		return oneOf(s, graph.Binary(op, x, y), graph.Binary(op, y, x)), nil
	case 6:
		return graph.Clamp(x, float64(s.IntN(3)), float64(s.IntN(9))), nil
	case 7:
		cond := graph.Less(s.like(x), x)
		cond = oneOf(s, s.recent(), graph.Cast(cond, spec.Uint8), graph.Sub(cond.Scalar(1), cond), graph.Equal(x, x.Scalar(0)))
		return graph.Select(cond, x, s.like(x)), nil
	case 8:
		return s.move(x), nil
	case 9:
		return graph.Concat(s.IntN(3), x, s.like(x), x), nil
	case 10:
		table, indices := oneOf(s, x, s.constant(s.elementType(), 0.1, 1+s.IntN(30), 1+s.IntN(3))), s.recent()
		return oneOf(s, graph.Gather(table, indices), graph.Take(table, graph.Clamp(indices, 0, float64(s.IntN(9))), 0, "a table")), nil
	case 11:
		tame := s.tame(x)
		sum, largest := graph.Reduce(graph.OpSum, tame), graph.Reduce(graph.OpLargest, x)
		if x.Len() == x.Dim(-1) && s.IntN(2) == 0 { // as in a softmax
			return oneOf(s, graph.Mul(tame, graph.Unary(graph.OpAbs, sum)), graph.Less(x, largest)), nil
		}
		return oneOf(s, sum, largest, graph.Reduce(graph.OpArgMax, x)), nil
	case 12:
		x = s.tame(x)
		return graph.MatMul(x, oneOf(s, s.constant(x.Type, 0, x.Dim(-1), 1+s.IntN(20)), graph.MoveAxis(x, -1, max(-2, -x.Rank())))), nil
	case 13:
		return s.bucketize(x), nil
	case 14:
		return s.forest(graph.Cast(x, oneOf(s, spec.Float32, spec.Float64)), s.IntN(4)), nil
	}
	return s.policy(), nil
}

func (s *Source) move(x *graph.Node) *graph.Node {
	switch s.IntN(4) {
	case 0:
		return graph.Reshape(x, x.Len())
	case 1:
		return graph.Transpose(x, s.Perm(x.Rank())...)
	case 2:
		return graph.Broadcast(x, slices.Concat([]int{1 + s.IntN(3)}, x.Shape)...)
	}
	return graph.Slice(x, s.IntN(2), s.IntN(3), s.IntN(4), oneOf(s, 1, 1, 2, -1))
}

func (s *Source) bucketize(x *graph.Node) *graph.Node {
	boundaries := make([]float32, oneOf(s, 0, 1, 32, 33, 1024, 1025, s.IntN(40), s.IntN(1000)))
	step := oneOf[float32](s, 1, 0.25, 1.0/64, 700)
	for i := range boundaries {
		boundaries[i] = step * float32(oneOf(s, i, i, s.IntN(20))-len(boundaries)/3)
	}
	slices.Sort(boundaries)
	return graph.Bucketize(x, boundaries)
}

// policy draws features, dense layers and perhaps a mask, as MLGO's networks have them.
func (s *Source) policy() *graph.Node {
	rows := oneOf(s, 1, 1, 1, 5, 33, 70)
	var features []*graph.Node
	for range 1 + s.IntN(8) {
		features = append(features, s.feature(rows)...)
	}
	x := graph.Concat(1, features...)
	for i := range 1 + s.IntN(3) {
		width := oneOf(s, 1, 1, 2, 40, 1+s.IntN(24), 1+s.IntN(130))
		if i > 0 {
			x = graph.Clamp(x, 0, 4) // keeps the next sum exact
		}
		weights := graph.Unary(graph.OpRound, s.constant(x.Type, 0, x.Dim(1), width))
		x = graph.Add(graph.MatMul(x, weights), s.constant(x.Type, 0, width))
	}
	mask := s.input(oneOf(s, spec.Int64, spec.Uint8, spec.Float32), rows, 1)
	return oneOf(s, x, graph.Max(x, x.Scalar(0)), graph.Select(mask, x, x.Scalar(-1)), graph.Select(mask, x.Scalar(-1), x))
}

func (s *Source) feature(rows int) []*graph.Node {
	x := graph.Broadcast(s.input(s.elementType(), oneOf(s, rows, rows, 1), 1), rows, 1)
	switch s.IntN(7) {
	case 0:
		return []*graph.Node{graph.Broadcast(s.constant(spec.Float32, 0, 1+s.IntN(3)), rows, 3)}
	case 1:
		return []*graph.Node{s.tame(s.input(spec.Float32, rows, 1+s.IntN(9)))}
	case 2:
		return []*graph.Node{graph.Cast(s.input(spec.Int8, rows, 1), spec.Float32)}
	case 3:
		zscore := func(x *graph.Node) *graph.Node {
			z := graph.Cast(x, spec.Float32)
			return s.tame(graph.Mul(graph.Sub(z, s.constant(z.Type, 0)), s.constant(z.Type, 0)))
		}
		return []*graph.Node{zscore(x), zscore(s.input(x.Type, rows, 1+s.IntN(2)))}
	case 4:
		return []*graph.Node{graph.Gather(s.constant(spec.Float32, 0, 1+s.IntN(9), 1+s.IntN(6)), s.input(spec.Int32, rows))}
	}
	rank := graph.Cast(s.bucketize(x), spec.Float32)
	return []*graph.Node{graph.Mul(rank, rank.Scalar(0.25)), s.tame(graph.Unary(graph.OpSqrt, rank))}
}
