package kernels

import (
	"math/bits"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Network is a stack of dense layers together with the preparation of their features.
// If it has one row, that is one call of assembly. Otherwise one call fills the Columns for a Batch of rows,
// and each of the next takes a few rows through the layers together, so that they share each load of a weight.
type Network struct {
	Rows int32
	Mask Buffer // if not empty, an int64 for each row; rows with 0 are skipped and hold anything
	// Together is the most rows that may go through the layers together, if that is more than one. Then no layer
	// is SkipEach, and the last has at most MaxPairedOutputs or a multiple of LineLanes, or else
	// what a row's last pass writes past its end would land on what an earlier pass wrote for the next.
	Together int32
	Columns  []Column
	Layers   []Layer
}

// A Column fills part of the first layer's input from one row of a feature.
// It may write up to ColumnSlack elements too many, so Columns are in ascending order.
type Column struct {
	Dst    Buffer // in the first row; the first layer's Src has the Stride
	Src    Buffer // float32s, or one int64 a row to convert
	Stride int32  // between the rows of Src, in bytes

	// Without a Table, a feature that is one number x becomes (x - Shift) * Scale.
	Shift, Scale float32

	Buckets Buckets   // if there is a Table, the feature's bucket chooses its row
	Table   []float32 // followed by ColumnSlack more elements
}

// MaxColumnDepth is the most levels in the search tree of a [Column], and MaxColumnBoundaries what those hold.
const (
	MaxColumnDepth      = 3
	MaxColumnBoundaries = Fanout * Fanout * Fanout
)

// ColumnSlack is how far past its end a [Column] may read or write.
const ColumnSlack = 3

// MaxPairedOutputs is the most outputs that AVX2 has the registers to compute for two rows in one pass.
const MaxPairedOutputs = 5 * Lanes

// MaxTogether is the most rows that AVX-512 takes through the layers together. AVX2 takes half as many.
const MaxTogether = 4

// Batch is the most rows whose Columns are filled together. A uint64 has a bit for each.
const Batch = 64

// maxNarrowLayer is the most outputs for which one row waits on its own sums, and wide vectors only take longer to store.
const maxNarrowLayer = 48

func (s *Network) Run(m Memory) error {
	switch {
	case s.Rows != 1:
		for first := 0; first < int(s.Rows); first += Batch {
			s.runBatch(m, first, min(int(s.Rows)-first, Batch))
		}
	case useAVX512 && s.Layers[0].Out > maxNarrowLayer && s.Layers[0].Form != Bounded:
		rowAVX512(s, &m[0])
	case useAsm:
		rowAsm(s, &m[0])
	default:
		s.portable(m, 0)
	}
	return nil
}

func (s *Network) runBatch(m Memory, first, count int) {
	live := ^uint64(0) >> (Batch - count)
	if s.Mask.Len > 0 {
		live &^= zeros(elements[int64](m, s.Mask)[first:][:count])
	}
	switch {
	case live == 0:
	case useAVX512:
		columnsAVX512(s, &m[0], first, live)
		for live != 0 {
			live = rowsAVX512(s, &m[0], first, live, s.nextRows(live, MaxTogether))
		}
	case useAsm:
		columnsAsm(s, &m[0], first, live)
		for live != 0 {
			live = rowsAsm(s, &m[0], first, live, s.nextRows(live, MaxTogether/2))
		}
	default:
		for ; live != 0; live &= live - 1 {
			s.portable(m, int32(first+bits.TrailingZeros64(live)))
		}
	}
}

// nextRows returns how many of the live rows to take together. The last two turns share
// theirs evenly, since a row on its own has too few sums to keep the CPU busy.
func (s *Network) nextRows(live uint64, most int) int {
	left, most := bits.OnesCount64(live), min(most, max(int(s.Together), 1))
	if left <= most {
		return left
	}
	return min(most, (left+1)/2)
}

// zeros returns a bit for each element of mask that is zero.
func zeros(mask []int64) (set uint64) {
	if inVectors(len(mask)) {
		return zerosAsm(mask)
	}
	for i, x := range mask {
		set |= uint64(bit(x == 0)) << i
	}
	return set
}

func (s *Network) portable(m Memory, row int32) {
	for i := range s.Columns {
		s.Columns[i].fill(m, row, s.Layers[0].Src.Stride)
	}
	for i := range s.Layers {
		s.Layers[i].apply(m, row, s.Rows > 1)
	}
}

func (c *Column) fill(m Memory, row, dstStride int32) {
	dst, from := at[float32](m, c.Dst.Offset+row*dstStride, c.Dst.Len), c.Src.Offset+row*c.Stride
	var x float32
	switch {
	case c.Src.Type == spec.Int64:
		x = float32(at[int64](m, from, 1)[0])
	case len(c.Table) > 0 || len(dst) == 1:
		x = at[float32](m, from, 1)[0]
	default:
		copy(dst, at[float32](m, from, c.Dst.Len))
		return
	}
	if len(c.Table) > 0 {
		copy(dst, c.Table[c.Buckets.find(x)*len(dst):])
	} else {
		dst[0] = (x - c.Shift) * c.Scale
	}
}
