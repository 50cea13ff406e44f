package kernels

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Fill stores a constant. It runs once, when an evaluator is made.
type Fill struct {
	Dst    Buffer
	Floats []float32
	Bits   []int64 // for the other types: integers, or the bits of float64s
}

func (s *Fill) Run(m Memory) error {
	byType[s.Dst.Type].fill(s, m)
	return nil
}

func (of[T]) fill(s *Fill, m Memory) {
	dst := elements[T](m, s.Dst)
	for i, x := range s.Floats {
		dst[i] = T(x)
	}
	for i, bits := range s.Bits {
		dst[i] = T(bits)
		if isFloat[T]() {
			dst[i] = T(math.Float64frombits(uint64(bits)))
		}
	}
}

// Window copies the elements of Src that Axes reach from element Start.
type Window struct {
	Dst, Src Buffer
	Start    int32
	Axes     []Axis // outermost first; at least one
}

// An Axis is Count elements that lie Stride apart.
type Axis struct{ Count, Stride int32 }

func (s *Window) Run(m Memory) error {
	byType[s.Dst.Type].window(s, m)
	return nil
}

func (of[T]) window(s *Window, m Memory) {
	copyAxes(elements[T](m, s.Dst), elements[T](m, s.Src), int(s.Start), s.Axes)
}

// copyAxes returns the part of dst that it has not filled.
func copyAxes[T spec.Element](dst, src []T, from int, axes []Axis) []T {
	count, stride := int(axes[0].Count), int(axes[0].Stride)
	switch {
	case len(axes) == 2 && axes[1].Stride != 1: // a transposition or a broadcast, of rows too short to repay a call
		width, step := int(axes[1].Count), int(axes[1].Stride)
		for i := range count {
			row, first := dst[i*width:][:width], from+i*stride
			for j := range row {
				row[j] = *element(src, first+j*step)
			}
		}
		return dst[count*width:]
	case len(axes) > 1:
		for i := range count {
			dst = copyAxes(dst, src, from+i*stride, axes[1:])
		}
		return dst
	case stride == 1:
		copy(dst, src[from:from+count])
	default:
		for i := range dst[:count] {
			dst[i] = src[from+i*stride]
		}
	}
	return dst[count:]
}

// Join concatenates Parts, each of which has Rows rows, row by row.
type Join struct {
	Dst   Buffer
	Rows  int32
	Parts []Part
}

// A Part has rows of Width elements, and is not empty.
type Part struct {
	Src   Buffer
	Width int32
}

func (s *Join) Run(m Memory) error {
	byType[s.Dst.Type].join(s, m)
	return nil
}

func (of[T]) join(s *Join, m Memory) {
	dst := elements[T](m, s.Dst)
	if len(dst) == len(s.Parts) { // each is one feature, as most are
		base := unsafe.Pointer(&m[0])
		for i := range s.Parts {
			dst[i] = *(*T)(unsafe.Add(base, s.Parts[i].Src.Offset))
		}
		return
	}
	for row := range s.Rows {
		for i := range s.Parts {
			p := &s.Parts[i]
			src := at[T](m, p.Src.Offset+row*p.Width*int32(unsafe.Sizeof(T(0))), p.Width)
			if len(src) == 1 {
				dst[0] = src[0] // for which memmove is slow
			} else {
				copy(dst, src)
			}
			dst = dst[len(src):]
		}
	}
}

// Gather copies the rows of a table that the int64 Indices choose, or the nearest ones.
type Gather struct {
	Dst, Indices Buffer
	Rows         int32
	Src          Buffer    // the table,
	Table        []float32 // unless it is this constant
}

func (s *Gather) Run(m Memory) error {
	dst, table := m.Bytes(s.Dst), m.Bytes(s.Src)
	if len(s.Table) > 0 {
		table = unsafe.Slice((*byte)(unsafe.Pointer(&s.Table[0])), 4*len(s.Table))
	}
	size, last := int(uint32(len(table))/uint32(s.Rows)), int64(s.Rows-1)
	for i, row := range elements[int64](m, s.Indices) {
		from, to := table[int(max(0, min(row, last)))*size:], dst[i*size:]
		if size == 4 {
			*(*[4]byte)(to) = [4]byte(from)
		} else {
			copy(to, from[:size])
		}
	}
	return nil
}

// Check fails unless each of the int64 Indices is in [0, Rows).
type Check struct {
	Indices Buffer
	Rows    int32
	Name    string // of the table
}

func (s *Check) Run(m Memory) error {
	indices := elements[int64](m, s.Indices)
	if inVectors(len(indices)) && withinAsm(indices, int64(s.Rows)-1) {
		return nil
	}
	for _, i := range indices {
		if uint64(i) >= uint64(s.Rows) {
			return fmt.Errorf("index %d is outside %s, which has %d rows", i, s.Name, s.Rows)
		}
	}
	return nil
}
