package graph

import (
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
	v := NewValue(t, len(data)/t.Size())
	t.Floats(v.Floats, data)
	for i := range v.Ints {
		v.Ints[i] = int64(t.Bits(data, i))
	}
	return v
}

// Encode returns v as little-endian elements of type t.
func (v Value) Encode(t spec.Type) []byte {
	data := make([]byte, v.Len()*t.Size())
	for i, x := range v.Floats {
		t.SetFloat(data, i, x)
	}
	for i, x := range v.Ints {
		t.SetBits(data, i, uint64(x))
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
