package nn

import (
	"encoding/binary"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// DecodeFloat16 returns the little-endian half-precision floats in data.
func DecodeFloat16(data []byte) graph.Value {
	floats := make([]float64, len(data)/2)
	for i := range floats {
		bits := binary.LittleEndian.Uint16(data[2*i:])
		exponent, fraction := int(bits>>10&31), float64(bits&1023)
		switch {
		case exponent == 0:
			floats[i] = math.Ldexp(fraction, -24)
		case exponent < 31:
			floats[i] = math.Ldexp(1024+fraction, exponent-25)
		case fraction == 0:
			floats[i] = math.Inf(1)
		default:
			floats[i] = math.NaN()
		}
		if bits>>15 == 1 {
			floats[i] = -floats[i]
		}
	}
	return graph.Value{Floats: floats}
}
