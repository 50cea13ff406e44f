package kernels

import (
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Choose is the ArgMax of two float32s, in which every policy for a yes or a no ends.
// It is short enough for Go to inline in generated code.
type Choose struct{ Dst, Src Buffer }

func (s *Choose) Run(m Memory) error {
	base := unsafe.Pointer(unsafe.SliceData(m))
	logits := (*[2]float32)(unsafe.Add(base, s.Src.Offset))
	*(*int64)(unsafe.Add(base, s.Dst.Offset)) = int64(bit(logits[1] > logits[0]))
	return nil
}

// Reduce applies Add, Max or ArgMax to each row of Src. ArgMax writes int64s.
type Reduce struct {
	Op       Op
	Dst, Src Buffer
	Width    int32 // of a row; at least 1
}

func (s *Reduce) Run(m Memory) error {
	// Nearly every policy ends in one choice.
	isChoice := useAsm && s.Op == ArgMax && s.Dst.Len == 1
	switch {
	case isChoice && s.Src.Type == spec.Int32:
		at[int64](m, s.Dst.Offset, 1)[0] = int64(argMaxInt32sAsm(elements[int32](m, s.Src)))
	case isChoice && s.Src.Type == spec.Float32:
		at[int64](m, s.Dst.Offset, 1)[0] = int64(argMaxAsm(elements[float32](m, s.Src)))
	default:
		byType[s.Src.Type].reduce(s, m)
	}
	return nil
}

func (of[T]) reduce(s *Reduce, m Memory) {
	src, width := elements[T](m, s.Src), int(s.Width)
	if s.Op == Add {
		sums := elements[T](m, s.Dst)
		for i := range sums {
			var sum T
			for _, x := range src[i*width:][:width] {
				sum += x
			}
			sums[i] = sum
		}
		return
	}
	for i := range int(s.Dst.Len) {
		row := src[i*width:][:width]
		var best int
		if useAsm && s.Src.Type == spec.Float32 {
			best = argMaxAsm(elements[float32](m, s.Src)[i*width:][:width])
		} else {
			best = argMax(row)
		}
		if s.Op == Max {
			elements[T](m, s.Dst)[i] = row[best]
		} else {
			elements[int64](m, s.Dst)[i] = int64(best)
		}
	}
}

func argMax[T spec.Element](row []T) int {
	best, largest := 0, row[0]
	for i, x := range row {
		if x > largest {
			best, largest = i, x
		}
	}
	return best
}
