package graph

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
)

// stump returns one split of feature 0, which adds 1 for yes and 2 for no.
func stump(set Set, missingYes bool) *Forest {
	return &Forest{Start: []float64{0}, Roots: []int{0}, Nodes: []TreeNode{
		{Set: set, MissingYes: missingYes, Yes: 1, No: 2},
		{Leaf: true, Votes: []Vote{{0, 1}}},
		{Leaf: true, Votes: []Vote{{0, 2}}},
	}}
}

func TestSplits(t *testing.T) {
	rows := []float64{math.Inf(-1), 2, 3, 4, math.Inf(1), math.NaN()}
	for _, c := range []struct {
		forest *Forest
		want   []float64
	}{
		{stump(Below(3), false), []float64{1, 1, 2, 2, 2, 2}},
		{stump(AtMost(3), true), []float64{1, 1, 1, 2, 2, 1}},
		{stump(OneOf(4, 2), false), []float64{2, 1, 2, 1, 2, 2}},
		{stump(Below(math.Inf(-1)), true), []float64{2, 2, 2, 2, 2, 1}},
		{stump(Below(math.Inf(1)), false), []float64{1, 1, 1, 1, 2, 2}},
		{stump(AtMost(math.NaN()), false), []float64{2, 2, 2, 2, 2, 2}},
	} {
		got, err := Predict(Input("x", spec.Float64, len(rows), 1), c.forest).Apply([]Value{{Floats: rows}})
		require.NoError(t, err)
		assert.Equal(t, c.want, got.Floats, "%+v", c.forest.Nodes[0])
	}
}

func TestMalformedForests(t *testing.T) {
	for want, damage := range map[string]func(*Forest){
		"a tree refers to node 3, and there are 3":        func(f *Forest) { f.Nodes[0].No = 3 },
		"a tree refers to node -1, and there are 3":       func(f *Forest) { f.Roots[0] = -1 },
		"a tree tests feature 1, and there are 1":         func(f *Forest) { f.Nodes[0].Feature = 1 },
		"a tree's leaf adds to output 1, and there are 1": func(f *Forest) { f.Nodes[1].Votes[0].Target = 1 },
		"a tree's branches form a cycle":                  func(f *Forest) { f.Nodes[2] = TreeNode{Yes: 1, No: 0} },
	} {
		f := stump(Below(0), false)
		damage(f)
		build := func() (err error) {
			defer Recover(&err)
			Predict(Input("x", spec.Float32, 1), f)
			return nil
		}
		assert.EqualError(t, build(), want)
	}
}
