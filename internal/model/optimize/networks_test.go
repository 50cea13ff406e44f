package optimize

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// randomLayers returns a network over x, clamped as TFLite would. Each hidden layer is clamped to [0, hi].
func randomLayers(r *rand.Rand, x *graph.Node, biasSize, hi float64, widths ...int) *graph.Node {
	normal := func(size float64, shape ...int) *graph.Node {
		list := make([]float32, graph.Product(shape))
		for i := range list {
			list[i] = float32(size * float64(r.IntN(2001)-1000) / 1000)
		}
		return graph.ConstOf(list, shape...)
	}
	for i, width := range widths {
		x = graph.Add(graph.MatMul(x, normal(2/math.Sqrt(float64(x.Dim(1))), x.Dim(1), width)), normal(biasSize, width))
		if i < len(widths)-1 {
			x = graph.Clamp(x, 0, hi)
		}
	}
	return graph.Clamp(x, -math.MaxFloat32, math.MaxFloat32)
}

func numbers(t spec.Type, list ...float64) (v graph.Value) {
	if t.IsFloat() {
		return graph.Value{Floats: list}
	}
	for _, x := range list {
		v.Ints = append(v.Ints, int64(x))
	}
	return v
}

func TestPiecesGiveTheSameBitsEverywhereAndWhatTheLayersGive(t *testing.T) {
	r, digest := rand.New(rand.NewPCG(1, 2)), sha256.New()
	searched, usual := 0, 0
	for range 40 {
		var inputs, features []*graph.Node
		for i := range 1 + r.IntN(kernels.MaxPiecewiseInputs) {
			x := graph.Input(fmt.Sprint("x", i), []spec.Type{spec.Int64, spec.Float32}[r.IntN(2)], 1, 1)
			feature := graph.Cast(x, spec.Float32)
			if r.IntN(4) == 0 {
				feature = graph.Mul(graph.Sub(feature, feature.Scalar(3)), feature.Scalar(0.5))
			}
			inputs, features = append(inputs, x), append(features, feature)
		}
		// With no bias every plane passes through one corner, and a second bound doubles the planes.
		bias, hi := []float64{0, 0.1, 1}[r.IntN(3)], []float64{math.MaxFloat32, math.MaxFloat32, 6}[r.IntN(3)]
		p, err := Compile(graphOf(randomLayers(r, graph.Concat(1, features...), bias, hi, 2+r.IntN(40), 2+r.IntN(20), 1+r.IntN(2)), inputs...))
		require.NoError(t, err)
		p, err = interp.Decode(p.Encode())
		require.NoError(t, err)
		require.Len(t, p.Calls, 1)
		pieces := p.Calls[0].Step.(*kernels.Piecewise)
		layers := *p
		layers.Calls = []interp.Call{{Step: &pieces.Otherwise}}

		ev, reference, source := fenced(t, p), interp.New(&layers), &rowSource{random: rand.NewPCG(3, 4)}
		for row := range 300 {
			values, size := make([]graph.Value, len(inputs)), 1.0
			for i, input := range inputs {
				x := float64(float32(source.rawFeature(input.Type)))
				if row%3 == 0 && r.IntN(2) == 0 {
					edges := []float64{0, -2, 1 << 40, 1 << 41, math.Inf(1), math.Inf(-1), math.NaN()}
					if x = edges[r.IntN(len(edges))]; x-x != 0 && !input.Type.IsFloat() {
						x = 1 << 62
					}
				}
				values[i] = numbers(input.Type, x)
				if x-x == 0 {
					size += math.Abs(x)
				}
			}
			hidden := ev.Memory.Bytes(pieces.Otherwise.Layers[0].Dst.Buffer)
			spec.Float32.SetFloat(hidden, 0, -1) // which the layers would overwrite
			got, _ := run(ev, values)
			want, _ := run(reference, values)
			for i, y := range want[0].Floats {
				if z := got[0].Floats[i]; y != z && (y == y || z == z) {
					require.InDelta(t, y, z, 3e-6*size, "at %v", values)
				}
			}
			fmt.Fprint(digest, got)
			if row%3 != 0 {
				usual++
				searched += spec.Bit(spec.Float32.Float(hidden, 0) == -1)
			}
		}
	}
	assert.Greater(t, searched, usual/2, "the search hardly ever ends in a piece")
	t.Logf("digest %x", digest.Sum(nil))
}

// These networks prepare their features as MLGO's do, for one call site or for several registers.
func TestUsualFeaturesGiveTheSameBitsEverywhereAndWhatTheGraphGives(t *testing.T) {
	r, digest := rand.New(rand.NewPCG(5, 6)), sha256.New()
	forms, sloped := make(map[kernels.Form]int), 0
	for range 40 {
		rows := []int{1, 1, 7}[r.IntN(3)]
		var inputs, features []*graph.Node
		var samples [][]float32
		for i := range 3 + r.IntN(12) {
			x := graph.Input(fmt.Sprint("x", i), []spec.Type{spec.Int64, spec.Int64, spec.Float32}[r.IntN(3)], rows, 1)
			quantiles, span := slices.Repeat([]float32{float32(r.IntN(3))}, 1+r.IntN(60)), []int{9, 9999}[r.IntN(2)]
			for range 20 {
				quantiles = append(quantiles, float32(r.IntN(span)))
			}
			slices.Sort(quantiles)
			rank := graph.Cast(graph.Bucketize(x, quantiles), spec.Float32)
			rank = graph.Mul(rank, rank.Scalar(1.0/64))
			features = append(features, rank, graph.Mul(rank, rank))
			if x.Type == spec.Int64 && r.IntN(2) == 0 {
				features = append(features, graph.Mul(graph.Sub(graph.Cast(x, spec.Float32), rank.Scalar(2.5)), rank.Scalar(3/float64(span))))
			}
			inputs, samples = append(inputs, x), append(samples, quantiles)
		}
		g := graphOf(randomLayers(r, graph.Concat(1, features...), 1, math.MaxFloat32, 8+r.IntN(90), 8+r.IntN(40), 2), inputs...)
		p, err := Compile(g)
		require.NoError(t, err)
		first := p.Calls[len(p.Calls)-1].Step.(*kernels.Network).Layers[0]
		forms[first.Form]++
		sloped += spec.Bit(first.Sloped)

		ev := fenced(t, p)
		for range 10 {
			values := make([]graph.Value, len(inputs))
			for i, quantiles := range samples {
				list := make([]float64, rows)
				for row := range list {
					list[row] = float64(quantiles[r.IntN(len(quantiles))]) + float64(spec.Bit(r.IntN(8) == 0)*(r.IntN(30)-10))
				}
				values[i] = numbers(inputs[i].Type, list...)
			}
			want, err := g.Eval(values, nil)
			require.NoError(t, err)
			got, err := run(ev, values)
			require.NoError(t, err)
			require.InDeltaSlice(t, want[0].Floats, got[0].Floats, 3e-5, "%v", p)
			fmt.Fprint(digest, got)
		}
	}
	assert.Greater(t, min(forms[kernels.Bounded], forms[kernels.SkipGroups], sloped), 3)
	t.Logf("digest %x", digest.Sum(nil))
}
