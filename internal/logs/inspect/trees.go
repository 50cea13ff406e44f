package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// Trees describes a model's decision trees.
type Trees struct {
	Count  int `json:"count"`
	Splits int `json:"splits"`
	Leaves int `json:"leaves"`
	// Depth is the most splits on the way to any leaf.
	Depth int `json:"depth"`
	// Features are those that some split tests, the most important first.
	Features []Importance `json:"features"`
}

// An Importance says how much the trees rely on a feature.
type Importance struct {
	Name   string `json:"name"`
	Splits int    `json:"splits"`
	// Share is the feature's part, from 0 to 1, of all that the splits gained in training.
	// ONNX does not record that, so there a split counts for the part of its tree's paths that pass it.
	Share float64 `json:"share"`
}

// DescribeTrees returns nil if g has no trees.
func DescribeTrees(g *graph.Graph) *Trees {
	var t Trees
	features := make(map[string]*Importance)
	for _, n := range g.Nodes() {
		if n.Op == graph.OpForest {
			t.add(n.Forest, columnNames(n.Args[0]), features)
		}
	}
	if t.Count == 0 {
		return nil
	}
	total := 0.0
	for _, name := range slices.Sorted(maps.Keys(features)) {
		t.Features = append(t.Features, *features[name])
		total += features[name].Share
	}
	for i := range t.Features {
		t.Features[i].Share /= cmp.Or(total, 1)
	}
	slices.SortStableFunc(t.Features, func(a, b Importance) int { return cmp.Compare(b.Share, a.Share) })
	return &t
}

func (t *Trees) add(f *graph.Forest, names []string, features map[string]*Importance) {
	hasGains := slices.ContainsFunc(f.Nodes, func(n graph.TreeNode) bool { return n.Gain > 0 })
	for _, root := range f.Roots {
		t.Count++
		depths, reach := make(map[int]int), map[int]float64{root: 1}
		for _, i := range slices.Backward(f.Reachable(root)) { // parents first
			n := &f.Nodes[i]
			if n.Leaf {
				t.Leaves++
				t.Depth = max(t.Depth, depths[i])
				continue
			}
			for _, child := range []int{n.Yes, n.No} {
				depths[child] = max(depths[child], depths[i]+1)
				reach[child] += reach[i] / 2
			}
			name := names[n.Feature]
			if features[name] == nil {
				features[name] = &Importance{Name: name}
			}
			t.Splits++
			features[name].Splits++
			if !hasGains {
				features[name].Share += reach[i]
			} else if n.Gain > 0 && !math.IsInf(n.Gain, 0) {
				features[name].Share += n.Gain
			}
		}
	}
}

// columnNames names the columns of a forest's row after the inputs that they are, perhaps scaled or converted.
func columnNames(row *graph.Node) []string {
	names := make([]string, row.Dim(-1))
	for {
		varying := slices.DeleteFunc(slices.Clone(row.Args), func(arg *graph.Node) bool { return arg.Op == graph.OpConst })
		if len(varying) != 1 || row.Op != graph.OpReshape && !row.Op.Elementwise() {
			break
		}
		row = varying[0]
	}
	for i := range names {
		names[i] = fmt.Sprint("column ", i)
		if row.Op == graph.OpConcat && len(row.Args) == len(names) && row.Args[i].Op == graph.OpInput {
			names[i] = row.Args[i].Name
		}
	}
	return names
}
