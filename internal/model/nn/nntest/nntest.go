// Package nntest holds what the importers' fuzz tests share.
package nntest

import (
	"math"
	"math/rand/v2"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Ints draws sizes, axes and indices, most of them plausible.
var Ints = rapid.SampledFrom([]int64{1, 2, 0, 1, 2, -1, 3, 4, -2, 1 << 24, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64})

// Operands draws up to n inputs, constants and nils, whose shapes often agree.
func Operands(t *rapid.T, n int) []*graph.Node {
	shapes := rapid.SliceOfN(rapid.SampledFrom([]int{2, 1, 2, 2, 4, 0, 3}), 0, 4)
	operands := make([]*graph.Node, rapid.IntRange(0, n).Draw(t, "operands"))
	for i := range operands {
		shape := shapes.Draw(t, "shape")
		kind := rapid.IntRange(0, 5).Draw(t, "kind")
		switch kind {
		case 0, 1:
			operands[i] = graph.Input("x", spec.Float32, shape...)
		case 2:
			operands[i] = graph.Input("x", spec.Type(rapid.IntRange(int(spec.Float32), int(spec.Uint64)).Draw(t, "type")), shape...)
		case 3, 4:
			shape = shape[:min(len(shape), kind-2)]
			count := graph.Product(shape)
			operands[i] = graph.ConstOf(rapid.SliceOfN(Ints, count, count).Draw(t, "elements"), shape...)
		}
	}
	return operands
}

// Lower runs the graph that lower builds from operands, unless it fails with an error.
func Lower(t require.TestingT, b *nn.Builder, operands []*graph.Node, lower func() []*graph.Node) {
	g := new(graph.Graph)
	err := func() (err error) {
		defer graph.Recover(&err)
		for _, n := range operands {
			if n != nil && n.Op == graph.OpInput {
				g.Inputs = append(g.Inputs, graph.NewPort("x", n))
			}
		}
		for _, n := range lower() {
			g.Outputs = append(g.Outputs, graph.NewPort("x", n))
		}
		b.Finish(g)
		return nil
	}()
	if err == nil {
		Run(t, g)
	}
}

// Run evaluates g on zeros, if it is small. The interpreter may fail only where the reference does.
func Run(t require.TestingT, g *graph.Graph) {
	size := 0
	for _, n := range g.Nodes() {
		size += 100 + n.Len()
	}
	var inputs []graph.Value
	for _, in := range g.Inputs {
		size += in.Node.Len()
	}
	if size > 1<<16 {
		return
	}
	for _, in := range g.Inputs {
		inputs = append(inputs, graph.NewValue(in.Node.Type, in.Node.Len()))
	}
	_, referenceErr := g.Eval(inputs, rand.New(rand.NewPCG(1, 2)))
	program, err := optimize.Compile(g)
	if err == nil {
		err = interp.New(program).Evaluate()
	}
	if referenceErr == nil && (program == nil || !program.Random) {
		require.NoError(t, err)
	}
}
