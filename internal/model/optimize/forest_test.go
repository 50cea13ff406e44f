package optimize

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/graph/graphtest"
	"github.com/mlpolicy/mlpolicy/spec"
)

// CI runs this on each kind of CPU.
func TestForestsGiveTheSameBitsAsTheReference(t *testing.T) {
	layouts := make(map[string]int)
	for seed := range uint64(120) {
		source := graphtest.New(seed)
		rows, features := 1+source.IntN(2), 1+source.IntN(1+source.IntN(300))
		input := graph.Input("x", []spec.Type{spec.Float32, spec.Float64, spec.Int64}[seed%3], rows, features)
		x := input
		if x.Type == spec.Int64 {
			x = graph.Cast(x, []spec.Type{spec.Float32, spec.Float64}[seed%2])
		}
		g := graphOf(source.Forest(x), input)
		p, err := Compile(g)
		require.NoError(t, err)
		p, err = interp.Decode(p.Encode())
		require.NoError(t, err)
		switch tops := p.Calls[len(p.Calls)-1].Step.(*kernels.Forest).Tops; {
		case len(tops.Widths) == 0:
			layouts["walked"]++
		case len(tops.Exits) == 0:
			layouts["in vectors"]++
		default:
			layouts["both"]++
		}
		ev := fenced(t, p)
		for range 10 {
			inputs := source.Inputs(g)
			want, err := g.Eval(inputs, nil)
			require.NoError(t, err)
			got, err := run(ev, inputs)
			require.NoError(t, err)
			require.Empty(t, difference(want, got), "seed %d\n%v", seed, p)
		}
		require.Zero(t, testing.AllocsPerRun(1, func() { ev.Evaluate() }))
	}
	require.Len(t, layouts, 3)
}

func TestDeepTreesTakeNoMoreRoomThanTheirSplits(t *testing.T) {
	const depth = 50_000
	f := &graph.Forest{Start: []float64{0}, Roots: []int{0}}
	for i := range depth {
		leaf := graph.TreeNode{Leaf: true, Votes: []graph.Vote{{Weight: float64(i)}}}
		f.Nodes = append(f.Nodes, graph.TreeNode{Set: graph.AtMost(float64(i)), Yes: 2*i + 1, No: 2*i + 2}, leaf)
	}
	f.Nodes = append(f.Nodes, graph.TreeNode{Leaf: true})
	x := graph.Input("x", spec.Float32, 1)
	p, err := Compile(graphOf(graph.Predict(x, f), x))
	require.NoError(t, err)
	require.Less(t, len(p.Encode()), 32*depth)
	got, err := run(interp.New(p), []graph.Value{{Floats: []float64{depth - 2.5}}})
	require.NoError(t, err)
	require.Equal(t, []float64{depth - 2}, got[0].Floats)
}
