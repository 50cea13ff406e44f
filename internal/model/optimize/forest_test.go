package optimize

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/graph/graphtest"
	"github.com/mlpolicy/mlpolicy/spec"
)

func TestForestsMatchTheReference(t *testing.T) {
	for seed := range uint64(200) {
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
		ev := fenced(t, p)
		for range 10 {
			inputs := source.Inputs(g)
			want, err := g.Eval(inputs, nil)
			require.NoError(t, err)
			got, err := run(ev, inputs)
			require.NoError(t, err)
			require.Empty(t, difference(want, got), "seed %d\n%v", seed, p)
		}
	}
}
