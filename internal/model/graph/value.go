package graph

import (
	"encoding/binary"
	"math"

	"github.com/mlpolicy/mlpolicy/spec"
)

// A Value holds a tensor's elements in row-major order, each widened without loss:
// in Floats for a float type and in Ints for the others. A uint64 keeps its bits.
type Value struct {
	Floats []float64
	Ints   []int64
}

// NewValue returns n zeros of type t.
func NewValue(t spec.Type, n int) Value {
	if t.IsFloat() {
		return Value{Floats: make([]float64, n)}
	}
	return Value{Ints: make([]int64, n)}
}

// Len returns the number of elements in v.
func (v Value) Len() int { return len(v.Floats) + len(v.Ints) }

// Float returns element i as a float64.
func (v Value) Float(i int) float64 {
	if v.Floats != nil {
		return v.Floats[i]
	}
	return float64(v.Ints[i])
}

// copyFrom copies n elements from src at j to v at i.
func (v Value) copyFrom(i int, src Value, j, n int) {
	if v.Floats != nil {
		copy(v.Floats[i:i+n], src.Floats[j:j+n])
	} else {
		copy(v.Ints[i:i+n], src.Ints[j:j+n])
	}
}

// Decode returns the little-endian elements of type t in data.
func Decode(t spec.Type, data []byte) Value {
	size := t.Size()
	v := NewValue(t, len(data)/size)
	for i := range v.Len() {
		switch t {
		case spec.Float32:
			v.Floats[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
		case spec.Float64:
			v.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		default:
			var word [8]byte
			copy(word[:], data[size*i:][:size])
			v.Ints[i] = wrap(t, int64(binary.LittleEndian.Uint64(word[:])))
		}
	}
	return v
}

// Encode returns v as little-endian elements of type t.
func (v Value) Encode(t spec.Type) []byte {
	size := t.Size()
	data := make([]byte, 0, v.Len()*size+8)
	for i := range v.Len() {
		var bits uint64
		switch t {
		case spec.Float32:
			bits = uint64(math.Float32bits(float32(v.Floats[i])))
		case spec.Float64:
			bits = math.Float64bits(v.Floats[i])
		default:
			bits = uint64(v.Ints[i])
		}
		data = binary.LittleEndian.AppendUint64(data, bits)[:(i+1)*size]
	}
	return data
}

// wrap drops the bits of x that integer type t cannot hold.
func wrap(t spec.Type, x int64) int64 {
	spare := 64 - 8*t.Size()
	if t.IsUnsigned() {
		return int64(uint64(x) << spare >> spare)
	}
	return x << spare >> spare
}

// round returns the nearest value to x in float type t.
func round(t spec.Type, x float64) float64 {
	if t == spec.Float32 {
		return float64(float32(x))
	}
	return x
}
