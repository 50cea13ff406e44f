package spec

import (
	"encoding/binary"
	"math"
	"strconv"
)

// Bits returns element i of data, which is little-endian and need not be aligned.
// Signed integers are sign-extended, so int64(t.Bits(data, i)) is their value.
func (t Type) Bits(data []byte, i int) uint64 {
	switch t {
	case Int8:
		return uint64(int8(data[i]))
	case Uint8:
		return uint64(data[i])
	case Int16:
		return uint64(int16(binary.LittleEndian.Uint16(data[2*i:])))
	case Uint16:
		return uint64(binary.LittleEndian.Uint16(data[2*i:]))
	case Int32:
		return uint64(int32(binary.LittleEndian.Uint32(data[4*i:])))
	case Uint32, Float32:
		return uint64(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return binary.LittleEndian.Uint64(data[8*i:])
}

// Float returns element i of data as a float64, which rounds integers beyond 2⁵³.
func (t Type) Float(data []byte, i int) float64 {
	bits := t.Bits(data, i)
	switch t {
	case Float32:
		return float64(math.Float32frombits(uint32(bits)))
	case Float64:
		return math.Float64frombits(bits)
	case Uint64:
		return float64(bits)
	}
	return float64(int64(bits))
}

// Floats sets each element of dst as [Type.Float] would, and faster.
func (t Type) Floats(dst []float64, data []byte) {
	switch t {
	case Int64:
		for i := range dst {
			dst[i] = float64(int64(binary.LittleEndian.Uint64(data[8*i:])))
		}
	case Float32:
		for i := range dst {
			dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
		}
	default:
		for i := range dst {
			dst[i] = t.Float(data, i)
		}
	}
}

// SetBits stores the low bytes of bits as element i of data. It is the inverse of [Type.Bits].
func (t Type) SetBits(data []byte, i int, bits uint64) {
	switch t.Size() {
	case 1:
		data[i] = byte(bits)
	case 2:
		binary.LittleEndian.PutUint16(data[2*i:], uint16(bits))
	case 4:
		binary.LittleEndian.PutUint32(data[4*i:], uint32(bits))
	default:
		binary.LittleEndian.PutUint64(data[8*i:], bits)
	}
}

// SetFloat stores x as element i of data.
// An integer type takes the nearest value that it can hold, the even one on a tie, and 0 for NaN.
func (t Type) SetFloat(data []byte, i int, x float64) {
	largest := uint64(math.MaxUint64) >> (64 - 8*t.Size())
	smallest := int64(0)
	if !t.IsUnsigned() {
		largest >>= 1
		smallest = ^int64(largest)
	}
	var bits uint64
	switch {
	case t == Float32:
		bits = uint64(math.Float32bits(float32(x)))
	case t == Float64:
		bits = math.Float64bits(x)
	case x >= float64(largest):
		bits = largest
	case x <= float64(smallest):
		bits = uint64(smallest)
	case x > 0:
		bits = uint64(math.RoundToEven(x))
	case x < 0:
		bits = uint64(int64(math.RoundToEven(x)))
	}
	t.SetBits(data, i, bits)
}

// AppendExact appends element i of data in the fewest digits that read back as the same value.
// The values that are not finite are inf, -inf and nan.
func (t Type) AppendExact(b, data []byte, i int) []byte {
	if !t.IsFloat() {
		bits := t.Bits(data, i)
		if t == Uint64 {
			return strconv.AppendUint(b, bits, 10)
		}
		return strconv.AppendInt(b, int64(bits), 10)
	}
	x := t.Float(data, i)
	switch {
	case math.IsNaN(x):
		return append(b, "nan"...)
	case math.IsInf(x, 1):
		return append(b, "inf"...)
	case math.IsInf(x, -1):
		return append(b, "-inf"...)
	default:
		return strconv.AppendFloat(b, x, 'g', -1, 8*t.Size())
	}
}

// Text returns the elements in data as LLVM prints them: joined by commas, with floats as C's %f.
func (s Spec) Text(data []byte) string {
	var b []byte
	for i := range s.Len() {
		if i > 0 {
			b = append(b, ',')
		}
		x := s.Type.Float(data, i)
		if s.Type.IsFloat() && !math.IsNaN(x) && !math.IsInf(x, 0) {
			b = strconv.AppendFloat(b, x, 'f', 6, 64)
			continue
		}
		signBit := s.Type.Bits(data, i) >> (8*s.Type.Size() - 1)
		if math.IsNaN(x) && signBit != 0 {
			b = append(b, '-')
		}
		b = s.Type.AppendExact(b, data, i)
	}
	return string(b)
}
