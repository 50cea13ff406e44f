package tensor

import (
	"fmt"
	"iter"
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
)

// A Layout places coordinates in memory: a step along axis i moves Strides[i] elements.
type Layout struct {
	Shape, Strides []int
}

// RowMajor returns the dense layout in which the last axis varies fastest.
func RowMajor(shape ...int) Layout { return Padded(1, shape...) }

// ColumnMajor returns the dense layout in which the first axis varies fastest.
func ColumnMajor(shape ...int) Layout { return RowMajor(reversed(shape)...).transposed() }

// Padded returns the row-major layout in which every row starts at a multiple of width elements.
// It panics unless width is positive.
func Padded(width int, shape ...int) Layout {
	if width < 1 {
		panic("tensor: the padding width must be positive")
	}
	l := Layout{slices.Clone(shape), make([]int, len(shape))}
	stride := 1
	for axis, dim := range slices.Backward(shape) {
		l.Strides[axis] = stride
		stride = (stride*dim + width - 1) / width * width // rounded up
	}
	return l
}

func reversed(s []int) []int {
	s = slices.Clone(s)
	slices.Reverse(s)
	return s
}

func (l Layout) transposed() Layout { return Layout{reversed(l.Shape), reversed(l.Strides)} }
func (l Layout) clone() Layout      { return Layout{slices.Clone(l.Shape), slices.Clone(l.Strides)} }
func (l Layout) len() int           { return spec.Spec{Shape: l.Shape}.Len() }

// extent returns how many elements of memory the layout spans, or why it is not valid.
func (l Layout) extent(name string, t spec.Type) (int, error) {
	if err := (spec.Spec{Name: name, Type: t, Shape: l.Shape}).Validate(); err != nil {
		return 0, err
	}
	if len(l.Strides) != len(l.Shape) || slices.ContainsFunc(l.Strides, func(s int) bool { return s < 0 }) {
		return 0, fmt.Errorf("tensor %q of shape %v cannot have the strides %v", name, l.Shape, l.Strides)
	}
	if l.len() == 0 {
		return 0, nil
	}
	extent := 1.0 // a float, which cannot overflow
	for axis, dim := range l.Shape {
		extent += float64(dim-1) * float64(l.Strides[axis])
	}
	if extent*float64(t.Size()) > spec.MaxSize {
		return 0, fmt.Errorf("tensor %q with the strides %v is larger than the limit of %d MiB", name, l.Strides, spec.MaxSize>>20)
	}
	return int(extent), nil
}

// runs splits the layout into runs of adjacent elements. It returns their length, and
// their offsets in row-major order.
func (l Layout) runs() (length int, offsets iter.Seq[int]) {
	outer := len(l.Shape) // the axes before this one are not part of a run
	length = 1
	for outer > 0 && (l.Strides[outer-1] == length || l.Shape[outer-1] == 1) {
		outer--
		length *= l.Shape[outer]
	}
	return length, func(yield func(int) bool) {
		if l.len() > 0 {
			walk(l.Shape[:outer], l.Strides, 0, yield)
		}
	}
}

// walk yields the offset of each element, in row-major order. It reports whether to go on.
func walk(shape, strides []int, offset int, yield func(int) bool) bool {
	if len(shape) == 0 {
		return yield(offset)
	}
	for i := range shape[0] {
		if !walk(shape[1:], strides[1:], offset+i*strides[0], yield) {
			return false
		}
	}
	return true
}
