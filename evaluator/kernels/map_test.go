package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

var edges = []float32{0, float32(math.Copysign(0, -1)), 1, -1, 0.5, 2.5, inf, -inf, nan, -nan, math.MaxFloat32, 0x1p-149, 88.7, -87, 3e9}

func randomFloat(r *rand.Rand) float32 {
	switch r.IntN(8) {
	case 0:
		return edges[r.IntN(len(edges))]
	case 1:
		return math.Float32frombits(r.Uint32())
	}
	return float32(r.NormFloat64() * 4)
}

// floats returns n float32s that start at element start of a Memory.
func floats(start, n int) Buffer { return Buffer{int32(4 * start), int32(n), spec.Float32} }

// bitsOf gives every NaN the same payload.
func bitsOf(m Memory, b Buffer) (bits []uint32) {
	for _, x := range elements[float32](m, b) {
		bits = append(bits, math.Float32bits(choose(x != x, nan, x)))
	}
	return bits
}

func TestMapMatchesItsPortableTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		n := 1 + r.IntN(100)
		m := Memory(tensor.Alloc(4 * 512))
		for i := range 256 {
			at[float32](m, 0, 256)[i] = randomFloat(r)
		}
		operand := func(op Op) Instr {
			args := []Buffer{{}, floats(r.IntN(100), 1), floats(r.IntN(100), n)}
			return Instr{Op: op, Reverse: op >= Sub && op <= Less && r.IntN(2) == 0, Value: randomFloat(r), Arg: args[r.IntN(3)]}
		}
		s := &Map{Type: spec.Float32, Len: int32(n), Code: []Instr{operand(Test), operand(Load)}}
		for range 1 + r.IntN(3) {
			op := Op(r.IntN(int(ShiftRight)))
			if op != Store && (n <= MapBlock || op != Total && op != Largest) {
				s.Code = append(s.Code, operand(op))
			}
		}
		s.Code = append(s.Code, Instr{Op: Store, Arg: floats(256, n)})

		twin := Memory(append(tensor.Alloc(len(m))[:0], m...))
		require.NoError(t, s.Run(m))
		of[float32]{}.apply(s, twin)
		require.Equal(t, bitsOf(twin, floats(256, n)), bitsOf(m, floats(256, n)), "%+v", s.Code)
	}
}

func TestFunctionsAreAccurate(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	inputs := slices.Clone(edges)
	for range 50000 {
		inputs = append(inputs, randomFloat(r))
	}
	for op, f := range map[Op]func(float64) float64{Exp: math.Exp, Log: math.Log, Tanh: math.Tanh, Erf: math.Erf} {
		m, x := Memory(tensor.Alloc(4*(len(inputs)+Lanes))), floats(0, len(inputs))
		copy(elements[float32](m, x), inputs)
		s := Map{spec.Float32, x.Len, []Instr{{Op: Load, Arg: x}, {Op: op}, {Op: Store, Arg: x}}}
		require.NoError(t, s.Run(m))
		for i, got := range elements[float32](m, x) {
			want := float32(f(float64(inputs[i])))
			near := math.Abs(float64(got-want)) <= 5e-7*math.Abs(float64(want))+2e-38 && want-want == 0
			if !near && got != want && (got == got || want == want) {
				t.Fatalf("%v(%g) = %g, want %g", op, inputs[i], got, want)
			}
		}
	}
}

func TestFloatsConvertAsOnX86(t *testing.T) {
	m, src := Memory(tensor.Alloc(256)), []float32{-2.9, 3e9, 1e19, nan, -inf}
	copy(at[float32](m, 0, 5), src)
	convert := func(to spec.Type) Buffer {
		s := Convert{Buffer{64, 5, to}, floats(0, 5)}
		require.NoError(t, s.Run(m))
		return s.Dst
	}
	assert.Equal(t, []int32{-2, math.MinInt32, math.MinInt32, math.MinInt32, math.MinInt32}, elements[int32](m, convert(spec.Int32)))
	assert.Equal(t, []int64{-2, 3e9, math.MinInt64, math.MinInt64, math.MinInt64}, elements[int64](m, convert(spec.Int64)))
	assert.Equal(t, []uint8{254, 0, 0, 0, 0}, elements[uint8](m, convert(spec.Uint8)))
}
