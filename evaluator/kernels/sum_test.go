package kernels

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

func TestFusedSumsRoundOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	sign := func() float32 { return float32(1 - 2*r.IntN(2)) }
	wrongTwice := 0
	for i := range 20000 {
		x, w, sum := randomFloat(r), randomFloat(r), randomFloat(r)
		if i%2 == 0 {
			// The product is a hair under half of the sum's last place, which may be that of a subnormal.
			exponent, hair := r.IntN(160)-140, float64(1+r.IntN(99))*0x1p-23
			sum = sign() * float32(math.Ldexp(1+r.Float64(), exponent))
			half := max(exponent, -126) - 24
			x, w = sign()*float32(math.Ldexp(1+hair, half/2)), float32(math.Ldexp(1-hair, half-half/2))
		}
		want := float32(math.FMA(float64(x), float64(w), float64(sum)))
		if x-x == 0 && w-w == 0 && sum-sum == 0 {
			exact := new(big.Float).SetPrec(1000).Mul(big.NewFloat(float64(x)), big.NewFloat(float64(w)))
			once, _ := exact.Add(exact, big.NewFloat(float64(sum))).Float32()
			want, wrongTwice = once, wrongTwice+bit(once != want)
		}
		got := []float32{sum}
		addFused(got, []float32{w}, x)
		if got[0] != want && (got[0] == got[0] || want == want) {
			t.Fatalf("%g × %g + %g = %g, want %g", x, w, sum, got[0], want)
		}
	}
	require.Greater(t, wrongTwice, 1000, "too few cases that a float64 would round wrongly")
}

// Each kernel must give the portable one's bits, and those must be near the sum in float64s.
func TestEveryFormOfALayerGivesTheSameBits(t *testing.T) {
	const tableRows, maxRows = 5, 2*MaxTogether + 1
	const input, output, work = 32, 2048, 8000 // in floats
	r := rand.New(rand.NewPCG(3, 3))
	for range 600 {
		form, rows := Form(r.IntN(int(Bounded)+1)), choose(r.IntN(2) == 0, 1, 1+r.IntN(maxRows))
		in, out := 1+r.IntN(1+r.IntN(150)), 1+r.IntN(1+r.IntN(300))
		l := Layer{Form: form, In: int32(in), Rows: int32(1 + in), Lo: -3, Hi: 5}
		if form == Bounded {
			rows, out = 1, 1+r.IntN(MaxBoundedOutputs)
			l.Lo, l.Hi, l.Busy = 0, inf, SkipGroup*r.Int32N(1+l.In/SkipGroup)
		}
		l.Out, l.Work = int32(out), Buffer{4 * work, int32(in + Lanes), spec.Int32}
		l.Src, l.Dst = Place{Buffer: floats(input, rows*in), Stride: 4 * l.In}, Place{Buffer: floats(output, rows*out), Stride: 4 * l.Out}

		m := Memory(tensor.Alloc(4 * 8192))
		features, x, zeros := at[int64](m, 0, maxRows), elements[float32](m, l.Src.Buffer), r.Float64()
		for i := range features {
			features[i] = choose(form == Bounded, r.Int64N(9)-4, []int64{math.MinInt64, 0, 1 << 40}[r.IntN(3)])
		}
		for i := range x {
			x[i] = choose(r.Float64() < zeros, 0, float32(r.NormFloat64()))
		}
		if form != Bounded {
			x[0] = randomFloat(r)
		}
		var k Lookup
		if form != SkipEach && form != Dot {
			k = Lookup{Src: Buffer{0, int32(rows), spec.Int64}, Lo: -1, Hi: 1, Base: 1}
			if l.Sloped = form == Bounded && r.IntN(2) == 0; l.Sloped {
				k.Slope, k.Shift = l.In+3, 1
			}
			l.Lookups, l.Always, l.Rows = []Lookup{k}, 1, l.Rows+tableRows
			l.Index = []uint16{uint16(in + 5), uint16(in + 1), uint16(in + 2)}
		}
		matrix := normalFloats(r, int(l.Rows)*out)
		l.Pack(matrix)
		s := &Network{Rows: int32(rows), Layers: []Layer{l}}
		if form != SkipEach && (out <= MaxPairedOutputs || out%LineLanes == 0) {
			s.Together = MaxTogether
		}
		requireSameBits(t, s, m, l.Dst.Buffer)

		require.NoError(t, s.Run(m))
		for i, got := range elements[float32](m, l.Dst.Buffer) {
			row, sum, size := i/out, 0.0, 1.0
			add := func(weights int, scale float32) {
				term := float64(scale) * float64(matrix[weights*out+i%out])
				sum, size = sum+term, size+math.Abs(term)
			}
			add(0, 1)
			if l.Lookups != nil {
				add(int(l.Index[1+max(-1, min(features[row], 1))]), 1)
			}
			if l.Sloped {
				add(int(k.Slope), float32(features[row])-k.Shift)
			}
			for j, v := range x[row*in:][:in] {
				add(1+j, v)
			}
			if want := max(float64(l.Lo), min(sum, float64(l.Hi))); math.Abs(float64(got)-want) > 1e-6*size {
				t.Fatalf("%v, %d×%d: output %d is %g, want %g", form, in, out, i, got, want)
			}
		}
	}
}

func TestAnUnderflowLeavesNoTraceOfSkippedZeros(t *testing.T) {
	for _, form := range []Form{SkipGroups, SkipEach} {
		m := Memory(tensor.Alloc(1024))
		l := Layer{Form: form, In: 2, Out: 1, Rows: 3, Lo: -inf, Hi: inf, Src: Place{Buffer: floats(0, 2)}, Dst: Place{Buffer: floats(32, 1)}}
		l.Work = Buffer{512, 2 + Lanes, spec.Int32}
		l.Pack([]float32{0, -1e-30, 1})
		elements[float32](m, l.Src.Buffer)[0] = 1e-30
		for kernel := range eachKernel {
			require.NoError(t, (&Network{Rows: 2, Layers: []Layer{l}}).Run(m))
			require.Equal(t, []uint32{0}, bitsOf(m, l.Dst.Buffer), "%s, %v", kernel, form)
		}
	}
}
