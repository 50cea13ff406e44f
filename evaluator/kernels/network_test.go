package kernels

import (
	"math"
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
	asm, avx512 := useAsm, useAVX512
	defer func() { useAsm, useAVX512 = asm, avx512 }()
	for name, use := range map[string][2]bool{"portable": {}, "assembly": {asm}, "AVX-512": {asm, avx512}} {
		if useAsm, useAVX512 = use[0], use[1]; !yield(name) {
			return
		}
	}
}

func TestUsualLookupsAreSkipped(t *testing.T) {
	const out, featureRoom, span = 20, 200, 3
	r := rand.New(rand.NewPCG(7, 7))
	for range 300 {
		always, skipped := r.IntN(3), 1+r.IntN(64)
		m := Memory(tensor.Alloc(4096))
		features, usual := at[int64](m, 0, featureRoom), make([]int64, featureRoom)
		for i := range usual {
			usual[i] = r.Int64N(span)
		}
		l := Layer{Dst: Place{Buffer: floats(512, out)}, Out: out, Rows: int32(1 + span*(always+skipped)), Lo: -inf, Hi: inf, Always: int32(always)}
		matrix := normalFloats(r, int(l.Rows)*out)
		var values []int64
		spread := 1 + r.IntN(featureRoom) // so that features lie far apart, or serve several lookups
		for i := range always + skipped {
			feature := r.IntN(spread)
			l.Lookups = append(l.Lookups, Lookup{Src: Buffer{int32(8 * feature), 1, spec.Int64}, Hi: span - 1, Base: int32(span * i)})
			for x := range span {
				l.Index = append(l.Index, uint16(1+span*i+x))
			}
			if i >= always {
				values = append(values, usual[feature])
				clear(matrix[(1+span*i+int(usual[feature]))*out:][:out])
			}
		}
		l.Usual = NewUsual(l.Lookups[always:], values)
		l.Pack(matrix)

		copy(features, usual)
		for range r.IntN(spread + 1) {
			features[r.IntN(spread)] += []int64{1, -1, 1 << 32, math.MinInt64}[r.IntN(4)]
		}
		requireSameBits(t, &Network{Rows: 1, Layers: []Layer{l}}, m, l.Dst.Buffer)
	}
}

func TestColumnsOfLiveRows(t *testing.T) {
	const maxRows, maxWidth, rowWidth, out = 2*Batch + 5, 9, 48, 8
	const mask, integers, numbers, input, output = 0, 512, 1024, 4096, 12288 // in floats
	r := rand.New(rand.NewPCG(8, 8))
	for range 300 {
		rows := choose(r.IntN(4) == 0, 1, 1+r.Int32N(maxRows))
		m := Memory(tensor.Alloc(4 * 16384))
		s := &Network{Rows: rows}
		if rows > 1 {
			s.Mask = Buffer{4 * mask, rows, spec.Int64}
		}
		for i := range rows {
			at[int64](m, 4*mask, rows)[i] = r.Int64N(2) << r.IntN(64)
			at[int64](m, 4*integers, rows)[i] = r.Int64() >> r.IntN(64) * (1 - 2*r.Int64N(2))
		}
		for i := range rows * maxWidth {
			at[float32](m, 4*numbers, rows*maxWidth)[i] = choose(r.IntN(20) == 0, randomFloat(r), float32(r.NormFloat64()))
		}

		in := 0
		for range 1 + r.IntN(5) {
			c := Column{Dst: floats(input+in, 1), Src: floats(numbers, int(rows)), Stride: 4 * r.Int32N(2), Shift: 1, Scale: 0.3}
			if r.IntN(2) == 0 {
				c.Src, c.Stride = Buffer{4 * integers, rows, spec.Int64}, 2*c.Stride
			}
			switch {
			case r.IntN(3) > 0:
				boundaries := normalFloats(r, 1+r.IntN(20<<r.IntN(8)))
				slices.Sort(boundaries)
				c.Dst.Len = choose(r.IntN(2) == 0, 2, 1+r.Int32N(maxWidth))
				c.Buckets, c.Table = NewBuckets(boundaries), normalFloats(r, (len(boundaries)+1)*int(c.Dst.Len)+ColumnSlack)
			case c.Src.Type == spec.Float32:
				c.Dst.Len = 1 + r.Int32N(maxWidth)
				c.Stride *= c.Dst.Len
			}
			s.Columns, in = append(s.Columns, c), in+int(c.Dst.Len)
		}
		l := Layer{
			Src: Place{Buffer: floats(input, int(rows)*rowWidth), Stride: 4 * rowWidth}, Dst: Place{Buffer: floats(output, int(rows)*out), Stride: 4 * out},
			In: int32(in), Out: out, Rows: int32(1 + in), Lo: -inf, Hi: inf,
		}
		l.Pack(normalFloats(r, (1+in)*out))
		s.Layers = []Layer{l}
		requireSameBits(t, s, m, l.Dst.Buffer)
	}
}

func normalFloats(r *rand.Rand, n int) []float32 {
	list := make([]float32, n)
	for i := range list {
		list[i] = float32(r.NormFloat64())
	}
	return list
}

// requireSameBits runs s on a copy of m with each kernel, and compares the live rows of their results.
func requireSameBits(t *testing.T, s *Network, m Memory, result Buffer) {
	results := make(map[string][]uint32)
	for kernel := range eachKernel {
		own := Memory(append(tensor.Alloc(len(m))[:0], m...))
		require.NoError(t, s.Run(own))
		width := result.Len / s.Rows
		for row := range s.Mask.Len {
			if elements[int64](m, s.Mask)[row] == 0 {
				clear(elements[float32](own, result)[row*width:][:width])
			}
		}
		results[kernel] = bitsOf(own, result)
	}
	for kernel, got := range results {
		require.Equal(t, results["portable"], got, kernel)
	}
}

func TestChooseIsArgMax(t *testing.T) {
	m := Memory(tensor.Alloc(64))
	s := Choose{Dst: Buffer{8, 1, spec.Int64}, Src: floats(0, 2)}
	for _, no := range edges {
		for _, yes := range edges {
			copy(elements[float32](m, s.Src), []float32{no, yes})
			require.NoError(t, s.Run(m))
			require.EqualValues(t, argMax([]float32{no, yes}), elements[int64](m, s.Dst)[0], "%g, %g", no, yes)
		}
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
