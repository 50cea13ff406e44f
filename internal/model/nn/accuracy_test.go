package nn

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// awkward returns values of type t from all over its range, special ones included.
func awkward(t spec.Type, seed uint64) []float64 {
	const count = 3000
	random := rand.New(rand.NewPCG(seed, 0))
	largest, exponents := math.MaxFloat64, 1020
	if t == spec.Float32 {
		largest, exponents = math.MaxFloat32, 124
	}
	special := []float64{0, 0.5, 1, 2, 3, largest, math.Inf(1), math.NaN()}
	values := make([]float64, count)
	for i := range values {
		kinds := []float64{
			special[random.IntN(len(special))],
			float64(random.IntN(60)) / 2,
			math.Exp2(27*random.Float64() - 20),
			math.Ldexp(1+random.Float64(), random.IntN(2*exponents)-exponents),
		}
		values[i] = kinds[random.IntN(len(kinds))] * float64(1-2*random.IntN(2))
		if t == spec.Float32 {
			values[i] = float64(float32(values[i]))
		}
	}
	return values
}

func evaluate(t *testing.T, f BinaryFunc, typ spec.Type, xs, ys []float64) []float64 {
	x, y := graph.Input("x", typ, len(xs)), graph.Input("y", typ, len(ys))
	g := &graph.Graph{Inputs: []graph.Port{{Node: x}, {Node: y}}, Outputs: []graph.Port{{Node: f(x, y)}}}
	results, err := g.Eval([]graph.Value{{Floats: xs}, {Floats: ys}}, nil)
	require.NoError(t, err)
	return results[0].Floats
}

// TestAccuracy holds the functions that are built from primitives to Go's own.
func TestAccuracy(t *testing.T) {
	type function struct {
		ours      BinaryFunc
		reference func(x, y float64) float64
		// The relative errors allowed. A negative one means that the type is not supported.
		float32Error, float64Error float64
	}
	unary := func(ours Func, reference func(float64) float64, float64Error float64) function {
		return function{
			func(x, _ *graph.Node) *graph.Node { return ours(x) },
			func(x, _ float64) float64 { return reference(x) },
			2e-6, float64Error,
		}
	}
	softplus := func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }
	for name, f := range map[string]function{
		"Exp":      unary(Exp, math.Exp, 1e-15),
		"Expm1":    unary(Expm1, math.Expm1, 2e-15),
		"Log":      unary(Log, math.Log, 1e-15),
		"Tanh":     unary(Tanh, math.Tanh, 2e-15),
		"Atanh":    unary(Atanh, math.Atanh, 2e-15),
		"Softplus": unary(Softplus, softplus, 2e-15),
		"Sin":      unary(Sin, math.Sin, -1),
		"Cos":      unary(Cos, math.Cos, -1),
		"Rem":      {Rem, math.Mod, 0, 0},
		"Pow":      {NewBuilder(0).Pow, math.Pow, 2e-7, 1e-12},
	} {
		for typ, tolerance := range map[spec.Type]float64{spec.Float32: f.float32Error, spec.Float64: f.float64Error} {
			if tolerance < 0 {
				continue
			}
			xs, ys := awkward(typ, 1), awkward(typ, 2)
			for i, got := range evaluate(t, f.ours, typ, xs, ys) {
				want, least := f.reference(xs[i], ys[i]), 0x1p-1070
				if typ == spec.Float32 {
					want, least = float64(float32(want)), 0x1p-147
				}
				near := !math.IsInf(want, 0) && math.Abs(got-want) <= tolerance*math.Abs(want)+least
				if !near && got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
					t.Fatalf("%s(%v, %v) in %v is %v, not %v", name, xs[i], ys[i], typ, got, want)
				}
			}
		}
	}
}

func TestWholePowersAreExact(t *testing.T) {
	for typ, limit := range map[spec.Type]float64{spec.Float32: 1 << 24, spec.Float64: 1 << 46} {
		var xs, ys, want []float64
		for root := 2.0; root < 200; root++ {
			for n, power := 1.0, root; power < limit; n, power = n+1, power*root {
				xs = append(xs, root, root*root)
				ys = append(ys, n, n/2)
				want = append(want, power, power)
			}
		}
		require.Equal(t, want, evaluate(t, NewBuilder(0).Pow, typ, xs, ys), typ)
	}
}
