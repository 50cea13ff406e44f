package kernels

import (
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// eachKernel switches to each kind of kernel that this CPU can run, and yields its name.
func eachKernel(yield func(string) bool) {
	avx2, avx512 := useAVX2, useAVX512
	defer func() { useAVX2, useAVX512 = avx2, avx512 }()
	for name, use := range map[string][2]bool{"portable": {}, "AVX2": {avx2}, "AVX-512": {avx2, avx512}} {
		if useAVX2, useAVX512 = use[0], use[1]; !yield(name) {
			return
		}
	}
}

func TestEveryFormOfALayerGivesTheSameBits(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 150 {
		const rows, tableRows = 3, 5
		in, out := 1+r.IntN(150), 1+r.IntN(1+r.IntN(300))
		m := Memory(tensor.Alloc(4 * 4096))
		l := Layer{
			Src: Place{Buffer: floats(8, rows*in), Stride: int32(4 * in)}, Dst: Place{Buffer: floats(1024, rows*out), Stride: int32(4 * out)},
			In: int32(in), Out: int32(out), Rows: int32(1 + in + tableRows), Lo: -3, Hi: inf,
			Work:  Buffer{4 * 2048, int32(in + Lanes), spec.Int32},
			Index: []uint16{uint16(in + 5), uint16(in + 1), uint16(in + 2)},
		}
		copy(at[int64](m, 0, rows), []int64{-1 << 63, 0, 1 << 40})
		x, zeros := elements[float32](m, l.Src.Buffer), r.Float64()
		for i := range x {
			x[i] = choose(r.Float64() < zeros, 0, float32(r.NormFloat64()))
		}
		x[0] = randomFloat(r)
		matrix := make([]float32, int(l.Rows)*out)
		for i := range matrix {
			matrix[i] = float32(r.NormFloat64())
		}
		clear(matrix[(in+1)*out:][:out]) // the row for the usual value

		for _, l.Form = range []Form{Dense, SkipGroups, SkipEach} {
			l.Lookups, l.Always = nil, 0
			if l.Form != SkipEach {
				l.Lookups, l.Always = []Lookup{{Src: Buffer{0, rows, spec.Int64}, Lo: -1, Hi: 1, Base: 1}}, r.Int32N(2)
			}
			for row := range rows {
				for col := range out {
					sum := matrix[col]
					if l.Lookups != nil {
						sum += matrix[int(l.Index[row])*out+col]
					}
					for k, v := range x[row*in:][:in] {
						sum += float32(v * matrix[(1+k)*out+col])
					}
					elements[float32](m, l.Dst.Buffer)[row*out+col] = max(sum, l.Lo)
				}
			}
			want := bitsOf(m, l.Dst.Buffer)
			l.Pack(matrix)
			s := &Network{Rows: rows, Layers: []Layer{l}}
			for kernel := range eachKernel {
				clear(m.Bytes(l.Dst.Buffer))
				require.NoError(t, s.Run(m))
				require.Equal(t, want, bitsOf(m, l.Dst.Buffer), "%s, %d×%d, %v", kernel, in, out, l.Form)
			}
		}

		l.Form, l.Rows = Dot, l.Rows-tableRows
		l.Pack(matrix)
		s := &Network{Rows: rows, Layers: []Layer{l}}
		require.NoError(t, s.Run(m))
		want := bitsOf(m, l.Dst.Buffer)
		for row := range int32(rows) {
			s.portable(m, row)
		}
		require.Equal(t, want, bitsOf(m, l.Dst.Buffer), "dot products, %d×%d", in, out)
	}
}

func TestReductionsOfARow(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 1000 {
		n := 1 + r.IntN(MapBlock)
		m := Memory(tensor.Alloc(1024))
		for i := range MapBlock { // what lies past the row must not count
			at[float32](m, 0, MapBlock)[i] = choose(r.IntN(n) == 0, randomFloat(r), float32(r.IntN(9)-8)/3)
		}
		row, result, index := floats(0, n), floats(64, n), Buffer{512, 1, spec.Int64}
		for _, op := range []Op{Total, Largest} {
			s := &Map{Type: spec.Float32, Len: row.Len, Code: []Instr{{Op: Load, Arg: row}, {Op: op}, {Op: Store, Arg: result}}}
			byType[s.Type].apply(s, m)
			want := bitsOf(m, result)
			require.NoError(t, s.Run(m))
			require.Equal(t, want, bitsOf(m, result), "%v of %v", op, elements[float32](m, row))
		}
		require.NoError(t, (&Reduce{Op: ArgMax, Dst: index, Src: row, Width: row.Len}).Run(m))
		require.EqualValues(t, argMax(elements[float32](m, row)), elements[int64](m, index)[0], "%v", elements[float32](m, row))
	}
}

func TestBucketsAreUpperBounds(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for _, n := range []int{1, 31, 32, 33, 64, 999, 1024, 1025, 4097} {
		boundaries, table := make([]float32, n), make([]float32, n+1+ColumnSlack)
		for i := range boundaries {
			x := randomFloat(r)
			boundaries[i], table[i+1] = choose(x != x, 0, x), float32(i+1)
		}
		slices.Sort(boundaries)
		m := Memory(tensor.Alloc(256))
		s := &Network{
			Rows:    1,
			Columns: []Column{{Dst: floats(8, 1), Src: floats(0, 1), Buckets: NewBuckets(boundaries), Table: table}},
			Layers:  []Layer{{Dst: Place{Buffer: floats(16, 1)}, Out: 1, Weights: NewFloats(LineLanes)}},
		}
		for _, x := range slices.Concat(edges, boundaries) {
			want := sort.Search(n, func(i int) bool { return x < boundaries[i] })
			require.Equal(t, want, s.Columns[0].Buckets.find(x), "%g among %d", x, n)
			at[float32](m, 0, 1)[0] = x
			for kernel := range eachKernel {
				require.NoError(t, s.Run(m))
				require.Equal(t, float32(want), at[float32](m, 32, 1)[0], "%s, %g among %d", kernel, x, n)
			}
		}
	}
}
