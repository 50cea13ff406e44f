package tensor

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
)

// A View gives access by coordinate to elements that it does not own. Like a slice,
// it is passed by value and panics on an index out of range.
type View[T spec.Element] struct {
	name   string
	data   []T
	layout Layout
}

// ViewOf returns a view of all of t.
func ViewOf[T spec.Element](t *Tensor) (View[T], error) {
	elements, err := Elements[T](t)
	if err != nil {
		return View[T]{}, err
	}
	return View[T]{t.spec.Name, elements, RowMajor(t.spec.Shape...)}, nil
}

// NewView returns a view of a caller's elements. The name is for errors.
func NewView[T spec.Element](name string, elements []T, layout Layout) (View[T], error) {
	extent, err := layout.extent(name, spec.TypeOf[T]())
	if err != nil {
		return View[T]{}, err
	}
	if len(elements) < extent {
		return View[T]{}, fmt.Errorf("tensor %q of shape %v and strides %v needs %d elements, not %d",
			name, layout.Shape, layout.Strides, extent, len(elements))
	}
	return View[T]{name, elements, layout.clone()}, nil
}

// Make returns a view of new zeroed memory that starts at a multiple of [Alignment].
func Make[T spec.Element](name string, layout Layout) (View[T], error) {
	t := spec.TypeOf[T]()
	extent, err := layout.extent(name, t)
	if err != nil {
		return View[T]{}, err
	}
	return NewView(name, cast[T](Alloc(extent*t.Size())), layout)
}

// Layout returns the shape and strides of v.
func (v View[T]) Layout() Layout { return v.layout.clone() }

// Len returns the number of elements.
func (v View[T]) Len() int { return v.layout.len() }

// Contiguous reports whether the elements lie in row-major order with no gaps.
func (v View[T]) Contiguous() bool {
	length, _ := v.layout.runs()
	return length == v.Len() || v.Len() == 0
}

// At returns the element at the given coordinates.
func (v View[T]) At(coordinates ...int) T { return v.data[v.offset(coordinates)] }

// Set stores x at the given coordinates.
func (v View[T]) Set(x T, coordinates ...int) { v.data[v.offset(coordinates)] = x }

func (v View[T]) offset(coordinates []int) int {
	ok := len(coordinates) == len(v.layout.Shape)
	offset := 0
	for axis := 0; ok && axis < len(coordinates); axis++ {
		ok = uint(coordinates[axis]) < uint(v.layout.Shape[axis])
		offset += coordinates[axis] * v.layout.Strides[axis]
	}
	if !ok {
		// The clone lets the caller's coordinates stay on its stack.
		panic(fmt.Sprintf("tensor %q of shape %v has no element %v", v.name, v.layout.Shape, slices.Clone(coordinates)))
	}
	return offset
}

// Slice returns the part of v from low up to high along an axis.
func (v View[T]) Slice(axis, low, high int) View[T] {
	if axis < 0 || axis >= len(v.layout.Shape) || low < 0 || low > high || high > v.layout.Shape[axis] {
		panic(fmt.Sprintf("tensor %q of shape %v has no slice [%d:%d] along axis %d", v.name, v.layout.Shape, low, high, axis))
	}
	v.layout = v.layout.clone()
	v.layout.Shape[axis] = high - low
	if v.Len() > 0 {
		v.data = v.data[low*v.layout.Strides[axis]:]
	}
	return v
}

// Index returns the part of v at position i of an axis, without that axis.
func (v View[T]) Index(axis, i int) View[T] {
	v = v.Slice(axis, i, i+1)
	v.layout = Layout{slices.Delete(v.layout.Shape, axis, axis+1), slices.Delete(v.layout.Strides, axis, axis+1)}
	return v
}

// Transpose returns v with its axes reversed.
func (v View[T]) Transpose() View[T] { return View[T]{v.name, v.data, v.layout.transposed()} }

// CopyIn fills v from src, which is in row-major order and must not overlap it.
func (v View[T]) CopyIn(src []T) error {
	return v.eachRun(src, func(run, flat []T) { copy(run, flat) })
}

// CopyOut fills dst, which must not overlap v, in row-major order.
func (v View[T]) CopyOut(dst []T) error {
	return v.eachRun(dst, func(run, flat []T) { copy(flat, run) })
}

// eachRun calls visit with each run of adjacent elements of v, and the part of flat that matches it.
func (v View[T]) eachRun(flat []T, visit func(run, flat []T)) error {
	if len(flat) != v.Len() {
		return fmt.Errorf("tensor %q of shape %v has %d elements, not %d", v.name, v.layout.Shape, v.Len(), len(flat))
	}
	length, offsets := v.layout.runs()
	for offset := range offsets {
		visit(v.data[offset:offset+length], flat[:length])
		flat = flat[length:]
	}
	return nil
}

// ReadOnly returns a view of the same memory that cannot change it.
func (v View[T]) ReadOnly() ReadOnly[T] { return ReadOnly[T]{v} }

// A ReadOnly is a [View] without the methods that write.
type ReadOnly[T spec.Element] struct{ view View[T] }

// Layout is [View.Layout].
func (r ReadOnly[T]) Layout() Layout { return r.view.Layout() }

// Len is [View.Len].
func (r ReadOnly[T]) Len() int { return r.view.Len() }

// At is [View.At].
func (r ReadOnly[T]) At(coordinates ...int) T { return r.view.At(coordinates...) }

// Slice is [View.Slice].
func (r ReadOnly[T]) Slice(axis, low, high int) ReadOnly[T] {
	return r.view.Slice(axis, low, high).ReadOnly()
}

// Index is [View.Index].
func (r ReadOnly[T]) Index(axis, i int) ReadOnly[T] { return r.view.Index(axis, i).ReadOnly() }

// Transpose is [View.Transpose].
func (r ReadOnly[T]) Transpose() ReadOnly[T] { return r.view.Transpose().ReadOnly() }

// CopyOut is [View.CopyOut].
func (r ReadOnly[T]) CopyOut(dst []T) error { return r.view.CopyOut(dst) }
