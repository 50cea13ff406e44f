package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

var integerEdges = []int64{
	-1, 7, 1<<24 + 1, math.MaxInt32, math.MaxInt32 + 1, math.MinInt32, math.MinInt32 - 1, 1 << 32, math.MaxInt64, math.MinInt64,
}

func TestIntegersConvertAndCompareAsInGo(t *testing.T) {
	const tableRows = 7
	r := rand.New(rand.NewPCG(6, 6))
	for range 2000 {
		n := 1 + r.Int32N(Batch)
		m := Memory(tensor.Alloc(2048))
		for i := range m { // what lies past a buffer must not count
			m[i] = byte(r.Uint32())
		}
		wide, narrow, float := Buffer{8, n, spec.Int64}, Buffer{1024, n, spec.Int32}, Buffer{1536, n, spec.Float32}
		choice := Buffer{0, 1, spec.Int64}
		xs := elements[int64](m, wide)
		for i := range xs {
			xs[i] = r.Int64N(tableRows)
		}
		for range r.IntN(3) {
			xs[r.Int32N(n)] = integerEdges[r.IntN(len(integerEdges))]
		}

		var narrowed []int32
		var ofWide, ofNarrow []float32
		var zeroBits uint64
		for i, x := range xs {
			narrowed = append(narrowed, int32(x))
			ofWide, ofNarrow = append(ofWide, float32(x)), append(ofNarrow, float32(int32(x)))
			zeroBits |= uint64(bit(x == 0)) << i
		}
		isOutside := slices.Min(xs) < 0 || slices.Max(xs) >= tableRows
		for kernel := range eachKernel {
			clear(m.Bytes(narrow))
			require.NoError(t, (&Convert{narrow, wide}).Run(m))
			require.Equal(t, narrowed, elements[int32](m, narrow), kernel)
			for src, want := range map[Buffer][]float32{wide: ofWide, narrow: ofNarrow} {
				clear(m.Bytes(float))
				require.NoError(t, (&Convert{float, src}).Run(m))
				require.Equal(t, want, elements[float32](m, float), "%s, %v", kernel, xs)
			}
			require.NoError(t, (&Reduce{Op: ArgMax, Dst: choice, Src: narrow, Width: n}).Run(m))
			require.EqualValues(t, slices.Index(narrowed, slices.Max(narrowed)), elements[int64](m, choice)[0], "%s, %v", kernel, narrowed)
			require.Equal(t, zeroBits, zeros(xs), "%s, %v", kernel, xs)
			err := (&Check{Indices: wide, Rows: tableRows}).Run(m)
			require.Equal(t, isOutside, err != nil, "%s, %v", kernel, xs)
		}
	}
}
