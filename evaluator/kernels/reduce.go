package kernels

import "github.com/mlpolicy/mlpolicy/spec"

// Reduce applies Add, Max or ArgMax to each row of Src. ArgMax writes int64s.
type Reduce struct {
	Op       Op
	Dst, Src Buffer
	Width    int32 // of a row; at least 1
}

func (s *Reduce) Run(m Memory) error {
	// Nearly every policy ends in a choice among float32s.
	isChoice := s.Op == ArgMax && s.Src.Type == spec.Float32 && s.Dst.Len == 1
	switch {
	case isChoice && s.Width == 2:
		logits := at[float32](m, s.Src.Offset, 2)
		at[int64](m, s.Dst.Offset, 1)[0] = int64(bit(logits[1] > logits[0]))
	case isChoice && useAVX2:
		at[int64](m, s.Dst.Offset, 1)[0] = int64(argMaxAVX2(elements[float32](m, s.Src)))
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
		if useAVX2 && s.Src.Type == spec.Float32 {
			best = argMaxAVX2(elements[float32](m, s.Src)[i*width:][:width])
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
