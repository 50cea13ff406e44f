package kernels

import (
	"math"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Forest finds the leaf of each of some decision trees, and sums the leaves' weights, for each row of Src.
//
// A CPU cannot predict a tree's branches, so nothing here branches on a feature. With vectors,
// [TreeTops] takes many trees through their first levels at once, which for most forests is all of them.
// Whatever remains is walked one level at a time, so that the loads for different trees overlap.
type Forest struct {
	Dst, Src Buffer // both float32s or both float64s
	Work     Buffer // int32s, as many as [ForestWork] says
	Rows     int32

	// A link is the number of a split, or Leaf plus the number of a leaf within its tree.
	Roots []int32   // a link for each tree
	Cuts  []float64 // for each split
	Links []int32   // for each split: its feature, and a link for below the cut, for at or above it, and for NaN
	Tops  TreeTops

	// Target i starts from weight i, and adds the Terms before Ends[i] that earlier targets have not.
	// A term is two numbers: a tree, and where the weights of its leaves start.
	Ends    []int32
	Terms   []int32
	Floats  []float32 // the weights,
	Doubles []float64 // unless they are these
}

// Leaf marks a link to a leaf.
const Leaf = math.MinInt32

// TreeTops holds the first levels of every tree, with a byte for each tree in a vector.
//
// First each feature is reduced to a byte, its rank: how many of its cuts it reaches. A feature with many cuts
// has several columns of ranks. Then a tree's state is a byte too. Each level has some slots, and each of
// a tree's splits at that level lies in one. A split is taken if its key equals the tree's state, and leaves
// as the new state twice its slot's number, plus one if the rank in its column is above its own.
type TreeTops struct {
	// The columns are in groups of RankGroup.
	Features []int32   // of each column
	Heights  []int32   // how many rows of Cuts each group has: an even number
	Cuts     []float32 // a row has one for each column of a group

	Widths []int32 // how many slots each level has
	Used   []int32 // for each half block and each level, how many slots its trees, and the rest of the block's, use
	// Slots has, for each block of TreeBlock trees and each slot, the trees' keys, then their columns, then their ranks.
	Slots []uint8
	// Exits has a link for each tree and each state. It is empty if the states are the leaves' own numbers.
	Exits []int32
}

// The dimensions of [TreeTops]. Its bytes are compared as signed numbers.
const (
	RankGroup  = 16
	MaxColumns = 128
	MaxRank    = 127 // no rank is above it
	TreeBlock  = 128
	MaxSlots   = 127
	RootKey    = 255 // the state in which a tree starts
	NoKey      = 254 // a state that no tree is in
)

// ForestWork returns the length of a Forest's Work.
func ForestWork(trees, features int) int {
	return MaxColumns/4 + roundUp(trees, TreeBlock)/4 + 2*trees + features
}

// forestWork is a Forest's Work, in parts.
type forestWork struct {
	ranks, states  []uint8
	links, walking []int32
	features       []float32
}

func (s *Forest) work(m Memory) (w forestWork) {
	trees := len(s.Roots)
	padded := roundUp(trees, TreeBlock)
	bytes, words := m.Bytes(s.Work), elements[int32](m, s.Work)[(MaxColumns+padded)/4:]
	w.ranks, w.states = bytes[:MaxColumns], bytes[MaxColumns:][:padded]
	w.links, w.walking = words[:trees], words[trees:][:trees]
	w.features = unsafe.Slice((*float32)(unsafe.Pointer(&words[2*trees])), len(words)-2*trees)
	return w
}

func (s *Forest) Run(m Memory) error {
	if s.Dst.Type == spec.Float32 {
		predict(s, m, s.Floats)
	} else {
		predict(s, m, s.Doubles)
	}
	return nil
}

func predict[T float32 | float64](s *Forest, m Memory, weights []T) {
	w := s.work(m)
	sums, features := elements[T](m, s.Dst), elements[T](m, s.Src)
	for range s.Rows {
		row := features[:len(w.features)]
		switch descended := descend(&s.Tops, &w, row); {
		case descended && len(s.Tops.Exits) == 0:
			addLeaves(s, sums, weights, w.states)
		case descended:
			stride := len(s.Tops.Exits) / len(w.links)
			for tree := range w.links {
				w.links[tree] = s.Tops.Exits[tree*stride+int(w.states[tree])]
			}
			walk(s, w.links, w.walking, row)
			addLeaves(s, sums, weights, w.links)
		default:
			copy(w.links, s.Roots)
			walk(s, w.links, w.walking, row)
			addLeaves(s, sums, weights, w.links)
		}
		sums, features = sums[len(s.Ends):], features[len(row):]
	}
}

// descend sets each tree's state. It declines a row with a NaN, or with a number that is no float32.
func descend[T float32 | float64](t *TreeTops, w *forestWork, row []T) (ok bool) {
	if !useAsm || len(t.Widths) == 0 {
		return false
	}
	features := (*float32)(unsafe.Pointer(&row[0]))
	if unsafe.Sizeof(row[0]) == 8 {
		narrow := w.features[:len(row)]
		for i, x := range row {
			narrow[i] = float32(x)
			if T(narrow[i]) != x {
				return false
			}
		}
		features = &narrow[0]
	}
	if useAVX512 {
		ok = rankAVX512(t, features, &w.ranks[0])
	} else {
		ok = rankAsm(t, features, &w.ranks[0])
	}
	if !ok {
		return false
	}
	blockSize := len(t.Slots) / (len(w.states) / TreeBlock)
	for first := 0; first < len(w.links); {
		slots := &t.Slots[first/TreeBlock*blockSize+first%TreeBlock]
		used := &t.Used[first/(TreeBlock/2)*len(t.Widths)]
		if useAVX512 {
			descendAVX512(t, used, slots, &w.ranks[0], &w.states[first])
			first += TreeBlock
		} else {
			descendAsm(t, used, slots, &w.ranks[0], &w.states[first])
			first += TreeBlock / 2
		}
	}
	return true
}

// walk follows each tree's link until it is to a leaf. Walking is room for the trees that have not arrived.
func walk[T float32 | float64](s *Forest, links, walking []int32, row []T) {
	count := 0
	for tree, link := range links {
		*element(walking, count) = int32(tree)
		count += int(uint32(^link) >> 31)
	}
	cuts, splits := s.Cuts, s.Links
	for count > 0 {
		round := walking[:count]
		count = 0
		for _, tree := range round {
			link := element(links, tree)
			split := int(*link)
			x := float64(*element(row, *element(splits, 4*split)))
			next := *element(splits, 4*split+1+bit(x >= *element(cuts, split)))
			if x != x { // a feature that is missing tends to be so again
				next = *element(splits, 4*split+3)
			}
			*link, *element(walking, count) = next, tree
			count += int(uint32(^next) >> 31)
		}
	}
}

func addLeaves[T float32 | float64, L uint8 | int32](s *Forest, sums, weights []T, leaves []L) {
	weight := func(term *[2]int32) T { return *element(weights, term[1]+int32(*element(leaves, term[0]))&^Leaf) }
	terms, next := s.Terms, 0
	for target, end := range s.Ends {
		sum := weights[target]
		for ; next+8 <= int(end); next += 8 {
			four := (*[4][2]int32)(unsafe.Pointer(element(terms, next)))
			sum = sum + weight(&four[0]) + weight(&four[1]) + weight(&four[2]) + weight(&four[3])
		}
		for ; next < int(end); next += 2 {
			sum += weight((*[2]int32)(terms[next:]))
		}
		sums[target] = sum
	}
}

// element is &list[i] without a bounds check, for the loops in which that would be half of the work.
func element[T any, I int | int32](list []T, i I) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(list)), int(i)*int(unsafe.Sizeof(list[0]))))
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
