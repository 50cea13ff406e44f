package graphtest

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// forestStyle is what the trees of one random forest have in common.
type forestStyle struct {
	t        spec.Type
	features int
	depth    int
	stops    float64 // the chance that a node above that depth is a leaf
	sets     float64 // the chance that a split is no comparison with a threshold
	spread   int     // the number of different thresholds
	votes    int     // the most votes in a leaf, or 0 for one vote, for the tree's own target
}

// Forest draws decision trees over the last axis of x, with every kind of split and leaf.
func (s *Source) Forest(x *graph.Node) *graph.Node {
	return s.forest(x, oneOf(s, s.IntN(4), s.IntN(20), s.IntN(20), s.IntN(280)))
}

func (s *Source) forest(x *graph.Node, trees int) *graph.Node {
	style := forestStyle{
		t:        x.Type,
		features: x.Dim(-1),
		depth:    oneOf(s, 1, 3, 6, 6, 8, 14),
		sets:     oneOf(s, 0, 0, 0.05, 0.5),
		spread:   oneOf(s, 4, 40, 2000),
		votes:    oneOf(s, 0, 0, 3),
	}
	style.stops = oneOf(s, 0.03, 0.045) * float64(style.depth)
	f := &graph.Forest{Start: s.constant(spec.Float64, 0, oneOf(s, 1, 1, 2, 5)).Value.Floats}
	for tree := range trees {
		f.Roots = append(f.Roots, s.tree(f, style, tree%len(f.Start), 0))
	}
	return graph.Predict(x, f)
}

// tree adds a subtree to f, and returns its root.
func (s *Source) tree(f *graph.Forest, style forestStyle, target, depth int) int {
	n := graph.TreeNode{Leaf: depth == style.depth || s.Float64() < min(style.stops, 0.1*float64(1+depth))}
	switch {
	case n.Leaf && style.votes == 0:
		n.Votes = []graph.Vote{{Target: target, Weight: s.NormFloat64()}}
	case n.Leaf:
		for _, target := range s.Perm(len(f.Start))[:s.IntN(1+min(style.votes, len(f.Start)))] {
			n.Votes = append(n.Votes, graph.Vote{Target: target, Weight: s.NormFloat64()})
		}
	default:
		n.Feature, n.Set, n.MissingYes = s.IntN(max(style.features, 1)), s.set(style), s.IntN(2) == 0
		n.Yes = s.tree(f, style, target, depth+1)
		n.No = s.tree(f, style, target, depth+1)
		if s.IntN(50) == 0 {
			n.No = n.Yes + s.IntN(n.No-n.Yes) // a node with two parents
		}
	}
	f.Nodes = append(f.Nodes, n)
	return len(f.Nodes) - 1
}

// set draws a split's test. Many of its bounds are values that [Source.Inputs] draws too.
func (s *Source) set(style forestStyle) graph.Set {
	number := func() float64 {
		if s.IntN(2) == 0 {
			return s.constant(style.t, 0.05).Value.Floats[0]
		}
		return 20 * (float64(s.IntN(style.spread))/float64(style.spread) - 0.4)
	}
	if s.Float64() >= style.sets {
		return oneOf(s, graph.Below(number()), graph.AtMost(number()))
	}
	return oneOf(s,
		graph.OneOf(number()),
		graph.OneOf(number(), number(), number(), number()),
		graph.Set{{Lo: number(), Hi: math.Inf(1)}},
		graph.Set{{Lo: number(), Hi: number()}, {Lo: number(), Hi: number()}},
		nil)
}
