package kernels

import (
	"math"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Convert changes the type of each element.
type Convert struct{ Dst, Src Buffer }

func (s *Convert) Run(m Memory) error {
	// Features and labels are of these types, and often so few that choosing the loop is most of the work.
	from, to, isLong := s.Src.Type, s.Dst.Type, inVectors(int(s.Src.Len))
	switch {
	case from == spec.Int64 && to == spec.Float32:
		dst, src := elements[float32](m, s.Dst), elements[int64](m, s.Src)
		if !isLong || !smallToFloatsAsm(&dst[0], src) {
			convertDefined(dst, src)
		}
	case from == spec.Int32 && to == spec.Float32 && isLong:
		int32sToFloatsAsm(&elements[float32](m, s.Dst)[0], elements[int32](m, s.Src))
	case from == spec.Int32 && to == spec.Float32:
		convertDefined(elements[float32](m, s.Dst), elements[int32](m, s.Src))
	case from == spec.Int64 && to == spec.Int32 && isLong:
		int64sToInt32sAsm(&elements[int32](m, s.Dst)[0], elements[int64](m, s.Src))
	case from == spec.Float32 && to == spec.Int64 && s.Src.Len == 1:
		at[int64](m, s.Dst.Offset, 1)[0] = truncate(to, float64(at[float32](m, s.Src.Offset, 1)[0]))
	default:
		byType[from].convert(s, m)
	}
	return nil
}

func (of[S]) convert(s *Convert, m Memory) {
	src := elements[S](m, s.Src)
	switch s.Dst.Type {
	case spec.Float32:
		convert[float32](m, s.Dst, src)
	case spec.Float64:
		convert[float64](m, s.Dst, src)
	case spec.Int8, spec.Uint8:
		convert[int8](m, s.Dst, src)
	case spec.Int16, spec.Uint16:
		convert[int16](m, s.Dst, src)
	case spec.Int32, spec.Uint32:
		convert[int32](m, s.Dst, src)
	default:
		convert[int64](m, s.Dst, src)
	}
}

func convert[D, S spec.Element](m Memory, to Buffer, src []S) {
	dst := elements[D](m, to)[:len(src)]
	if isFloat[D]() || !isFloat[S]() {
		convertDefined(dst, src)
		return
	}
	for i, x := range src {
		dst[i] = D(truncate(to.Type, float64(x)))
	}
}

// convertDefined does the conversions whose result Go defines for every value.
func convertDefined[D, S spec.Element](dst []D, src []S) {
	i := 0
	for ; i+4 <= len(src); i += 4 {
		to, from := (*[4]D)(unsafe.Pointer(element(dst, i))), (*[4]S)(unsafe.Pointer(element(src, i)))
		to[0], to[1], to[2], to[3] = D(from[0]), D(from[1]), D(from[2]), D(from[3])
	}
	for ; i < len(src); i++ {
		dst[i] = D(src[i])
	}
}

// truncate gives x86's answer where Go leaves the conversion to the CPU.
// Models are trained there, and the answer must not depend on the build machine.
func truncate(to spec.Type, x float64) int64 {
	switch {
	case math.Abs(x) < 1<<31:
		return int64(x)
	case to < spec.Uint32:
		return math.MinInt32
	case math.Abs(x) < 1<<63:
		return int64(x)
	case to == spec.Uint64 && x > 0 && x < 1<<64:
		return int64(uint64(x))
	}
	return math.MinInt64
}
