// Package tensor provides aligned buffers and typed views of them.
//
// A [Tensor] is a contiguous, row-major buffer that a spec describes. It owns its memory or
// wraps someone else's. A [View] reads and writes elements by coordinate, in any [Layout],
// and shares the memory that it was taken from. Types and sizes are checked once, when a
// view is taken or memory is wrapped.
//
// As with a slice, any number of goroutines may read at once, but none while another writes.
package tensor

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Alignment is the alignment in bytes of the memory that this package allocates: one cache line.
const Alignment = 64

// A Tensor is a buffer that a spec describes.
type Tensor struct {
	spec    spec.Spec
	data    []byte
	wrapped bool
}

// Alloc returns size zeroed bytes that start at a multiple of [Alignment].
func Alloc(size int) []byte {
	b := make([]byte, size+Alignment)
	address := uintptr(unsafe.Pointer(&b[0]))
	skip := int((Alignment - address%Alignment) % Alignment)
	return b[skip : skip+size : skip+size]
}

// New returns a zeroed tensor. It panics if s is not valid.
func New(s spec.Spec) *Tensor {
	if err := s.Validate(); err != nil {
		panic(err)
	}
	return &Tensor{spec: s, data: Alloc(s.Size())}
}

// Spec returns the description of t.
func (t *Tensor) Spec() spec.Spec { return t.spec }

// Bytes returns the memory of t.
func (t *Tensor) Bytes() []byte { return t.data[:len(t.data):len(t.data)] }

// Cap returns how many elements t can hold without moving.
func (t *Tensor) Cap() int { return cap(t.data) / t.spec.Type.Size() }

// Reserve makes room for n elements. If that moves t, earlier views keep the old memory.
// A tensor that wraps memory cannot move.
func (t *Tensor) Reserve(n int) error {
	if n <= t.Cap() {
		return nil
	}
	if t.wrapped {
		return fmt.Errorf("tensor %q does not own its memory, so it cannot grow to %d elements", t.spec.Name, n)
	}
	room := spec.Spec{Name: t.spec.Name, Type: t.spec.Type, Shape: []int{n}}
	if err := room.Validate(); err != nil {
		return err
	}
	t.data = append(Alloc(room.Size())[:0], t.data...)
	return nil
}

// Resize gives t a shape that fits its capacity, and never moves it.
// Elements keep their row-major positions, and new ones are zero.
func (t *Tensor) Resize(shape ...int) error {
	s := t.spec
	s.Shape = slices.Clone(shape)
	if err := s.Validate(); err != nil {
		return err
	}
	if s.Len() > t.Cap() {
		return fmt.Errorf("tensor %q has room for %d elements, not for the shape %v", s.Name, t.Cap(), shape)
	}
	kept := min(len(t.data), s.Size())
	t.spec = s
	t.data = t.data[:s.Size()]
	clear(t.data[kept:])
	return nil
}

// Elements returns the memory of t as a slice of its elements.
func Elements[T spec.Element](t *Tensor) ([]T, error) {
	if err := checkType[T](t.spec); err != nil {
		return nil, err
	}
	return cast[T](t.data), nil
}

func checkType[T spec.Element](s spec.Spec) error {
	want := spec.TypeOf[T]()
	if s.Type != want {
		return fmt.Errorf("tensor %q holds %v, not %v", s.Name, s.Type, want)
	}
	return nil
}

// cast reinterprets memory, which the caller knows to be aligned.
func cast[To, From spec.Element](data []From) []To {
	size := len(data) * int(unsafe.Sizeof(From(0)))
	if size == 0 {
		return nil // the pointer may have no room for a To
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&data[0])), size/int(unsafe.Sizeof(To(0))))
}
