package kernels

import (
	"math"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Forest sums the votes of decision trees for each row of Src. Its numbers are the bits of float64s.
type Forest struct {
	Dst, Src Buffer
	Start    []uint64
	Roots    []int32
	Nodes    []TreeNode
	Numbers  []uint64
}

// A TreeNode is a split, with ranges in Numbers[First:End], or a leaf, with targets and weights there.
type TreeNode struct {
	Feature          int32 // negative in a leaf
	First, End       int32
	Yes, No, Missing int32
}

func (s *Forest) Run(m Memory) error {
	if s.Dst.Type == spec.Float32 {
		predict(s, elements[float32](m, s.Dst), elements[float32](m, s.Src))
	} else {
		predict(s, elements[float64](m, s.Dst), elements[float64](m, s.Src))
	}
	return nil
}

func predict[T float32 | float64](s *Forest, dst, src []T) {
	rows := len(dst) / len(s.Start)
	for row := range rows {
		sums, features := dst[row*len(s.Start):], src[row*len(src)/rows:]
		for i, start := range s.Start {
			sums[i] = T(math.Float64frombits(start))
		}
		for _, root := range s.Roots {
			n := &s.Nodes[root]
			for n.Feature >= 0 {
				x := float64(features[n.Feature])
				next := choose(x != x, n.Missing, n.No)
				for i := n.First; i < n.End; i += 2 {
					if math.Float64frombits(s.Numbers[i]) <= x && x <= math.Float64frombits(s.Numbers[i+1]) {
						next = n.Yes
					}
				}
				n = &s.Nodes[next]
			}
			for i := n.First; i < n.End; i += 2 {
				sums[s.Numbers[i]] += T(math.Float64frombits(s.Numbers[i+1]))
			}
		}
	}
}
