package graph

// This file defines decision trees as one primitive, to which every library's trees are imported, and checks them.

import (
	"math"
	"slices"
)

// A Forest is an ensemble of decision trees. Each tree leads a row of features to a leaf,
// and the leaf adds weights to some of the forest's outputs, which are called targets.
//
// A target's sum begins at Start and takes the trees in order, rounding each addition to the type
// of the features. XGBoost, LightGBM and ONNX Runtime add in that order too, so ties fall their way.
type Forest struct {
	Start []float64 // one for each target
	Roots []int     // one for each tree, as an index into Nodes
	Nodes []TreeNode
}

// A TreeNode is a leaf or a split. Several splits may lead to one node, but none back to itself.
type TreeNode struct {
	Leaf  bool
	Votes []Vote // of a leaf; the optimizer adds together any that are for the same target

	// A split goes on to node Yes if the feature is in Set, or if it is NaN and MissingYes is true.
	// Otherwise it goes to node No.
	Feature    int
	Set        Set
	MissingYes bool
	Yes, No    int
	// Gain is how much the split improved the fit in training, or 0 if that is not known.
	Gain float64
}

// A Vote is what a leaf adds to one target.
type Vote struct {
	Target int
	Weight float64
}

// A Set is the numbers that lie in any of some ranges, which may be in any order and overlap.
// Every test that a tree library makes of a feature is a Set: see [Below], [AtMost] and [OneOf].
// For their opposites, exchange the split's children and negate MissingYes.
type Set []Range

// A Range is the numbers from Lo to Hi, both included.
type Range struct{ Lo, Hi float64 }

// Below returns the numbers that are less than limit.
func Below(limit float64) Set {
	if math.IsInf(limit, -1) {
		return nil
	}
	return AtMost(math.Nextafter(limit, math.Inf(-1)))
}

// AtMost returns the numbers that are less than limit or equal to it.
func AtMost(limit float64) Set { return Set{{math.Inf(-1), limit}} }

// OneOf returns the set of just these numbers.
func OneOf(members ...float64) Set {
	set := make(Set, len(members))
	for i, x := range members {
		set[i] = Range{x, x}
	}
	return set
}

// Contains reports whether x is in s.
func (s Set) Contains(x float64) bool {
	return slices.ContainsFunc(s, func(r Range) bool { return r.Lo <= x && x <= r.Hi })
}

// Predict returns the sums of a forest's targets for each row of features along the last axis of x,
// which is float32 or float64. The sums have the same type. The caller must not change f afterwards.
func Predict(x *Node, f *Forest) *Node {
	if !x.Type.IsFloat() {
		Failf("%v is not supported on %v", OpForest, x.Type)
	}
	if x.Dim(-1) == 0 {
		Failf("a forest has no features")
	}
	f.check(x.Dim(-1))
	shape := slices.Clone(x.Shape)
	shape[len(shape)-1] = len(f.Start)
	n := node(OpForest, x.Type, shape, x)
	n.Forest = f
	return n
}

// check fails unless every index in f is in range and every path ends at a leaf.
func (f *Forest) check(features int) {
	checkNode := func(i int) {
		if i < 0 || i >= len(f.Nodes) {
			Failf("a tree refers to node %d, and there are %d", i, len(f.Nodes))
		}
	}
	for _, root := range f.Roots {
		checkNode(root)
	}
	for _, n := range f.Nodes {
		for _, vote := range n.Votes {
			if vote.Target < 0 || vote.Target >= len(f.Start) {
				Failf("a tree's leaf adds to output %d, and there are %d", vote.Target, len(f.Start))
			}
		}
		if n.Leaf {
			continue
		}
		if n.Feature < 0 || n.Feature >= features {
			Failf("a tree tests feature %d, and there are %d", n.Feature, features)
		}
		checkNode(n.Yes)
		checkNode(n.No)
	}
	// A cycle that no root leads to is as corrupt as any other.
	done := make(map[int]bool, len(f.Nodes))
	for i := range f.Nodes {
		f.walk(i, done)
	}
}

// Reachable returns the nodes of the tree with this root, each after its children.
func (f *Forest) Reachable(root int) []int { return f.walk(root, make(map[int]bool)) }

// walk is Reachable, but goes around the nodes that are done, and adds the others to those.
func (f *Forest) walk(root int, done map[int]bool) (order []int) {
	for path := []int{root}; !done[root]; {
		i := path[len(path)-1]
		switch n := &f.Nodes[i]; {
		case len(path) > len(f.Nodes):
			Failf("a tree's branches form a cycle")
		case !n.Leaf && !done[n.Yes]:
			path = append(path, n.Yes)
		case !n.Leaf && !done[n.No]:
			path = append(path, n.No)
		default:
			order, path = append(order, i), path[:len(path)-1]
			done[i] = true
		}
	}
	return order
}

// Child returns the node that split n chooses when its feature is x.
func (n *TreeNode) Child(x float64) int {
	if n.Set.Contains(x) || math.IsNaN(x) && n.MissingYes {
		return n.Yes
	}
	return n.No
}

// predict defines OpForest.
func (n *Node) predict(v, x Value) {
	f, features := n.Forest, n.Args[0].Dim(-1)
	for row := range v.Len() / len(f.Start) {
		sums := v.Floats[row*len(f.Start):]
		for target, start := range f.Start {
			sums[target] = round(n.Type, start)
		}
		for _, root := range f.Roots {
			at := &f.Nodes[root]
			for !at.Leaf {
				at = &f.Nodes[at.Child(x.Floats[row*features+at.Feature])]
			}
			for _, vote := range at.Votes {
				sums[vote.Target] = round(n.Type, sums[vote.Target]+round(n.Type, vote.Weight))
			}
		}
	}
}
