package optimize

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// This file lays out the first levels of a forest as [kernels.TreeTops] describes. A level has as many slots
// as the tree with the most splits there, so a deep and narrow tree costs no more than its splits do.

// slotsPerTree bounds the slots of a small forest, for which a slot takes about as long as a step in one tree.
const slotsPerTree = 4

// An edge is a link, and the state of a tree that has reached it.
type edge struct {
	state uint8
	link  int32
}

// A level has, for each tree, the edges that lead to its slots.
type level [][]edge

func (l level) width() int {
	width := 0
	for _, edges := range l {
		width = max(width, len(edges))
	}
	return width
}

// layOutTops takes as many levels as fit. If that is all of them, it renumbers f's leaves by their states.
func (f *cutForest) layOutTops() kernels.TreeTops {
	// Exits has, for each tree, the edges that no level has taken further.
	exits := make([][]edge, len(f.roots))
	for tree, root := range f.roots {
		exits[tree] = []edge{{kernels.RootKey, root}}
	}
	var levels []level
	var columns []rankColumn
	for slots := 0; ; {
		next := splitsAmong(exits)
		width := next.width()
		if width == 0 || slots+width > min(kernels.MaxSlots, slotsPerTree*len(f.roots)) {
			break
		}
		more := f.columnsFor(append(levels, next))
		if len(more) == 0 || len(more) > kernels.MaxColumns {
			break
		}
		f.takeLevel(exits, next, slots)
		levels, columns, slots = append(levels, next), more, slots+width
	}
	if len(levels) == 0 {
		return kernels.TreeTops{}
	}

	tops := layOutColumns(columns)
	states := f.layOutSlots(&tops, levels, columns)
	if splitsAmong(exits).width() == 0 {
		f.renumberLeaves(exits, states)
		return tops
	}
	tops.Exits = make([]int32, len(exits)*states)
	for tree, edges := range exits {
		for _, e := range edges {
			tops.Exits[tree*states+int(e.state)] = e.link
		}
	}
	return tops
}

// needsSlot reports whether e leads to a split. A tree that is one leaf needs a slot too, to leave its first state.
func (e edge) needsSlot() bool { return e.link >= 0 || e.state == kernels.RootKey }

func splitsAmong(exits [][]edge) level {
	next := make(level, len(exits))
	for tree, edges := range exits {
		for _, e := range edges {
			if e.needsSlot() {
				next[tree] = append(next[tree], e)
			}
		}
	}
	return next
}

// takeLevel replaces the exits that lead to a level's splits by those that leave them.
func (f *cutForest) takeLevel(exits [][]edge, l level, firstSlot int) {
	for tree, edges := range l {
		exits[tree] = slices.DeleteFunc(exits[tree], edge.needsSlot)
		for i, e := range edges {
			state := uint8(2 * (firstSlot + i))
			if e.link < 0 {
				exits[tree] = append(exits[tree], edge{state, e.link})
				continue
			}
			links := f.splits[e.link].links
			exits[tree] = append(exits[tree], edge{state, links[0]}, edge{state + 1, links[1]})
		}
	}
}

// A rankColumn is some of the cuts of one feature, in order.
type rankColumn struct {
	feature int32
	cuts    []float32
}

// ceil32 returns the least float32 that reaches a cut.
func ceil32(cut float64) float32 {
	switch {
	case cut > math.MaxFloat32:
		return float32(math.Inf(1))
	case cut < -math.MaxFloat32 && !math.IsInf(cut, -1):
		return -math.MaxFloat32
	case float64(float32(cut)) < cut:
		return math.Nextafter32(float32(cut), math.MaxFloat32)
	}
	return float32(cut)
}

// columnsFor returns the columns that some levels test, the longest first.
// A group of columns takes as long as its longest, so it prefers short ones while there is room for them.
func (f *cutForest) columnsFor(levels []level) []rankColumn {
	cuts := make(map[int32][]float32)
	for _, edges := range slices.Concat(levels...) {
		for _, e := range edges {
			if e.link >= 0 {
				s := &f.splits[e.link]
				cuts[s.feature] = append(cuts[s.feature], ceil32(s.cut))
			}
		}
	}
	for feature, list := range cuts {
		slices.Sort(list)
		cuts[feature] = slices.Compact(list)
	}
	var columns []rankColumn
	for _, height := range []int{32, 64, kernels.MaxRank - 1} {
		columns = nil
		for _, feature := range slices.Sorted(maps.Keys(cuts)) {
			for chunk := range slices.Chunk(cuts[feature], height) {
				columns = append(columns, rankColumn{feature, chunk})
			}
		}
		if len(columns) <= kernels.MaxColumns {
			break
		}
	}
	slices.SortStableFunc(columns, func(a, b rankColumn) int { return cmp.Compare(len(b.cuts), len(a.cuts)) })
	return columns
}

func layOutColumns(columns []rankColumn) (tops kernels.TreeTops) {
	for group := range slices.Chunk(columns, kernels.RankGroup) {
		height := roundUp(len(group[0].cuts), 2)
		features := slices.Repeat([]int32{group[0].feature}, kernels.RankGroup)
		// A short column repeats its last cut, which raises only the highest rank.
		cuts := make([]float32, height*kernels.RankGroup)
		for lane, c := range group {
			features[lane] = c.feature
			for row := range height {
				cuts[row*kernels.RankGroup+lane] = c.cuts[min(row, len(c.cuts)-1)]
			}
		}
		tops.Heights = append(tops.Heights, int32(height))
		tops.Features, tops.Cuts = append(tops.Features, features...), append(tops.Cuts, cuts...)
	}
	return tops
}

// layOutSlots fills the Widths, Used and Slots of tops, and returns the number of states.
func (f *cutForest) layOutSlots(tops *kernels.TreeTops, levels []level, columns []rankColumn) int {
	type test struct {
		feature int32
		cut     float32
	}
	type place struct{ column, rank uint8 }
	places := make(map[test]place)
	for i, c := range columns {
		for rank, cut := range c.cuts {
			places[test{c.feature, cut}] = place{uint8(i), uint8(rank)}
		}
	}
	slots := 0
	for _, l := range levels {
		tops.Widths = append(tops.Widths, int32(l.width()))
		slots += l.width()
	}

	const block, slotSize = kernels.TreeBlock, 3 * kernels.TreeBlock
	for first := 0; first < len(f.roots); first += block / 2 {
		end := min(roundUp(first+1, block), len(f.roots))
		for _, l := range levels {
			tops.Used = append(tops.Used, int32(max(l[first:end].width(), 1)))
		}
	}
	tops.Slots = tensor.Alloc(roundUp(len(f.roots), block) / block * slots * slotSize)
	for i := range tops.Slots {
		if i%slotSize < block {
			tops.Slots[i] = kernels.NoKey
		}
	}
	first := 0
	for depth, l := range levels {
		for tree, edges := range l {
			for i, e := range edges {
				p := place{rank: kernels.MaxRank}
				if e.link >= 0 {
					s := &f.splits[e.link]
					p = places[test{s.feature, ceil32(s.cut)}]
				}
				slot := tops.Slots[(tree/block*slots+first+i)*slotSize+tree%block:]
				slot[0], slot[block], slot[2*block] = e.state, p.column, p.rank
			}
		}
		first += int(tops.Widths[depth])
	}
	return 2 * slots
}

// renumberLeaves gives each leaf the numbers of the states that reach it, and has each link use one of those.
func (f *cutForest) renumberLeaves(exits [][]edge, states int) {
	for tree, edges := range exits {
		old := f.leaves[tree]
		f.leaves[tree] = make([]*graph.TreeNode, states)
		links := make(map[int32]int32)
		for _, e := range edges {
			f.leaves[tree][e.state] = old[e.link-kernels.Leaf]
			links[e.link] = kernels.Leaf + int32(e.state)
		}
		renumber := func(link *int32) {
			if *link >= 0 {
				return
			}
			if _, ok := links[*link]; !ok { // only NaN reaches it
				links[*link] = kernels.Leaf + int32(len(f.leaves[tree]))
				f.leaves[tree] = append(f.leaves[tree], old[*link-kernels.Leaf])
			}
			*link = links[*link]
		}
		renumber(&f.roots[tree])
		for i := f.firsts[tree]; i < f.firsts[tree+1]; i++ {
			for j := range f.splits[i].links {
				renumber(&f.splits[i].links[j])
			}
		}
	}
}
