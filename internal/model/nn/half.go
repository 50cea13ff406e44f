package nn

import (
	"encoding/binary"

	"github.com/x448/float16"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// DecodeFloat16 returns the little-endian half-precision floats in data.
func DecodeFloat16(data []byte) graph.Value {
	floats := make([]float64, len(data)/2)
	for i := range floats {
		floats[i] = float64(float16.Frombits(binary.LittleEndian.Uint16(data[2*i:])).Float32())
	}
	return graph.Value{Floats: floats}
}
