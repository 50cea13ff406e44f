package kernels

import "math"

// Fanout is the number of keys in a node of a search tree. Two levels hold MLGO's 1,000 quantiles.
const Fanout = 4 * Lanes

// Buckets is a search tree over sorted boundaries, which lies level by level.
// The children of a level's node i start at the next level's node Fanout*i, and the leaves hold the boundaries.
// Any other key is the last boundary under a child. NaN stands for a key that no value passes.
type Buckets struct {
	Keys  []float32
	Depth int32
	Spare int32 // so many of the root's last keys are NaN
}

// NewBuckets returns the tree over boundaries, of which there is at least one.
func NewBuckets(boundaries []float32) Buckets {
	// Span is how many boundaries fit under the root.
	depth, firstLeaf, span := 1, 0, Fanout
	for span < len(boundaries) {
		depth, firstLeaf, span = depth+1, firstLeaf*Fanout+1, span*Fanout
	}
	keys := NewFloats(firstLeaf*Fanout + roundUp(len(boundaries), Fanout))
	fill(keys, float32(math.NaN()))
	copy(keys[firstLeaf*Fanout:], boundaries)
	for first := 0; first < firstLeaf; first = first*Fanout + 1 {
		span /= Fanout
		for end := span; end < len(boundaries); end += span {
			keys[first*Fanout+end/span-1] = boundaries[end-1]
		}
	}
	spare := 0
	for spare < Fanout && keys[Fanout-1-spare] != keys[Fanout-1-spare] {
		spare++
	}
	return Buckets{keys, int32(depth), int32(spare)}
}

// find returns the number of boundaries that are not above x: all of them, for NaN.
func (b *Buckets) find(x float32) int {
	if x != x {
		x = float32(math.Inf(1))
	}
	first, node := 0, 0 // the level's first node, and the search's node within the level
	for range b.Depth {
		keys, passed := (*[Fanout]float32)(b.Keys[(first+node)*Fanout:]), 0
		for _, step := range [...]int{16, 8, 4, 2, 1, 1} {
			passed += step * bit(keys[(passed+step-1)%Fanout] <= x)
		}
		first, node = first*Fanout+1, node*Fanout+passed
	}
	return node
}

// Bucketize finds the int32 bucket of each float32.
type Bucketize struct {
	Dst, Src Buffer
	Buckets  Buckets
}

func (s *Bucketize) Run(m Memory) error {
	dst := elements[int32](m, s.Dst)
	for i, x := range elements[float32](m, s.Src) {
		dst[i] = int32(s.Buckets.find(x))
	}
	return nil
}
