package optimize

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A forest is lowered in three steps. Each split becomes comparisons of the one kind that the kernel has,
// "is the feature at least this cut?". Then the first levels are laid out for vectors (treetops.go).
// Last, each target gets a list of the trees that add to it, with a weight for each of their leaves.

// maxForest bounds the comparisons, the leaves and the weights of a forest. Its file need not,
// since trees may share their nodes, and a leaf need not have a weight for each target.
const maxForest = 1 << 26

// A cutForest has only comparisons with cuts. Links are as in [kernels.Forest].
type cutForest struct {
	roots  []int32
	splits []cutSplit
	places []int               // of the trees, in the order of the sum
	firsts []int               // the first split of each tree, and then their count
	leaves [][]*graph.TreeNode // of each tree, by number; nil for a number that none has
	size   int
}

type cutSplit struct {
	feature int32
	cut     float64
	links   [3]int32 // for below the cut, for at or above it, and for NaN
}

func (l *lowering) forest(n *graph.Node) kernels.Buffer {
	f, features := newCutForest(n.Forest), n.Args[0].Dim(-1)
	step := &kernels.Forest{
		Src:  l.buffer(n.Args[0]),
		Dst:  l.memory.temporary(n.Type, n.Len()),
		Work: l.memory.temporary(spec.Int32, kernels.ForestWork(len(f.roots), features)),
		Rows: int32(n.Len() / n.Dim(-1)),
		Tops: f.layOutTops(),
	}
	step.Roots = f.roots
	for _, s := range f.splits {
		step.Cuts = append(step.Cuts, s.cut)
		step.Links = append(append(step.Links, s.feature), s.links[:]...)
	}
	step.Doubles = f.addTerms(step, n.Forest.Start)
	if n.Type == spec.Float32 {
		step.Floats, step.Doubles = narrowed(step.Doubles), nil
	}

	text := "forest: " + counted(len(f.roots), "tree")
	levels := len(step.Tops.Widths)
	if levels > 0 {
		text += fmt.Sprintf(", with %s in vectors", counted(levels, "level"))
	}
	return l.call(step, step.Dst, n.Shape, text)
}

func newCutForest(from *graph.Forest) *cutForest {
	f := &cutForest{firsts: []int{0}}
	// Vectors take as long as their largest tree, so trees of like size go together.
	nodes, order := make([][]int, len(from.Roots)), make([]int, len(from.Roots))
	for i, root := range from.Roots {
		nodes[i], order[i] = from.Reachable(root), i
		f.grow(len(nodes[i]))
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(len(nodes[j]), len(nodes[i])) })
	f.places = make([]int, len(order))

	for place, tree := range order {
		f.places[tree] = place
		var leaves []*graph.TreeNode
		links := make(map[int]int32)
		for _, i := range nodes[tree] { // children first
			n := &from.Nodes[i]
			if n.Leaf {
				links[i] = kernels.Leaf + int32(len(leaves))
				leaves = append(leaves, n)
			} else {
				links[i] = f.addSplit(n, links[n.Yes], links[n.No])
			}
			f.grow(len(n.Set) + len(n.Votes))
		}
		f.roots, f.leaves = append(f.roots, links[from.Roots[tree]]), append(f.leaves, leaves)
		f.firsts = append(f.firsts, len(f.splits))
	}
	return f
}

func (f *cutForest) grow(n int) {
	f.size += n
	if f.size > maxForest {
		graph.Failf("the model's trees are past the limit of %d comparisons and weights", maxForest)
	}
}

// addSplit adds a binary search among the bounds of n's set, and returns a link to it.
func (f *cutForest) addSplit(n *graph.TreeNode, yes, no int32) int32 {
	cuts, missing := boundsOf(n.Set), no
	if n.MissingYes {
		missing = yes
	}
	// The numbers from each cut to the next are in the set and outside it by turns.
	children := [2]int32{no, yes}
	if len(cuts) == 0 {
		cuts, children = []float64{math.Inf(-1)}, [2]int32{no, no}
	} else if len(cuts) > 1 && math.IsInf(cuts[0], -1) {
		cuts, children = cuts[1:], [2]int32{yes, no}
	}

	var search func(first, end int) int32
	search = func(first, end int) int32 {
		if first == end {
			return children[first%2]
		}
		middle := (first + end) / 2
		links := [3]int32{search(first, middle), search(middle+1, end), missing}
		f.splits = append(f.splits, cutSplit{int32(n.Feature), cuts[middle], links})
		return int32(len(f.splits) - 1)
	}
	return search(0, len(cuts))
}

// boundsOf returns, in order, the first number of each run that is in a set, and the first after it, if there is one.
func boundsOf(set graph.Set) []float64 {
	set = slices.DeleteFunc(slices.Clone(set), func(r graph.Range) bool { return !(r.Lo <= r.Hi) })
	slices.SortFunc(set, func(a, b graph.Range) int { return cmp.Compare(a.Lo, b.Lo) })
	var bounds []float64
	for _, r := range set {
		after := math.Nextafter(r.Hi, math.Inf(1))
		if last := len(bounds) - 1; last > 0 && r.Lo <= bounds[last] {
			bounds[last] = max(bounds[last], after)
		} else {
			bounds = append(bounds, r.Lo, after)
		}
		if math.IsInf(r.Hi, 1) {
			return bounds[:len(bounds)-1]
		}
	}
	return bounds
}

// addTerms gives step its Terms and Ends, and returns its weights.
func (f *cutForest) addTerms(step *kernels.Forest, start []float64) []float64 {
	weights := slices.Clone(start)
	terms := make([][]int32, len(start))
	for _, tree := range f.places {
		leaves := f.leaves[tree]
		firsts := make(map[int]int) // the first of this tree's weights for each target
		for number, leaf := range leaves {
			if leaf == nil {
				continue
			}
			for _, vote := range leaf.Votes {
				if _, ok := firsts[vote.Target]; !ok {
					f.grow(len(leaves))
					firsts[vote.Target] = len(weights)
					terms[vote.Target] = append(terms[vote.Target], int32(tree), int32(len(weights)))
					weights = append(weights, make([]float64, len(leaves))...)
				}
				weights[firsts[vote.Target]+number] += vote.Weight
			}
		}
	}
	for _, own := range terms {
		step.Terms = append(step.Terms, own...)
		step.Ends = append(step.Ends, int32(len(step.Terms)))
	}
	return weights
}
