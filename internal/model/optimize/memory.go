package optimize

// A program works in one block of memory, which should be small enough to stay in the cache. While the calls
// are written, each buffer gets a place of its own. Then pack walks the calls in order, as a
// register allocator would, and gives the place of a buffer that is no longer needed to a later one.

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

const (
	vectorSize = 4 * kernels.Lanes
	maxMemory  = 1 << 30 // before any is reused; Buffers count bytes in int32s
)

// memory first gives each buffer a place of its own. Once the calls are
// written, pack moves the buffers so that those with separate lives share one.
type memory struct {
	slots   []*slot // by offset
	end     int
	inputs  []*slot
	outputs []*slot
}

type slot struct {
	kernels.Buffer
	size      int // in bytes, with padding
	temporary bool
	port      bool
	lastUse   int
	place     int // the offset after packing, or 0 until then
}

func (m *memory) add(t spec.Type, n, size int) *slot {
	s := &slot{Buffer: kernels.Buffer{Offset: int32(m.end), Len: int32(n), Type: t}, size: size}
	m.slots = append(m.slots, s)
	m.end += max(size, 1)
	if m.end > maxMemory {
		graph.Failf("the model needs more than the limit of %d bytes of working memory", maxMemory)
	}
	return s
}

func (m *memory) constant(t spec.Type, n int) kernels.Buffer { return m.add(t, n, n*t.Size()).Buffer }

func (m *memory) input(t spec.Type, n int) kernels.Buffer {
	s := m.add(t, n, n*t.Size())
	s.port, m.inputs = true, append(m.inputs, s)
	return s.Buffer
}

func (m *memory) temporary(t spec.Type, n int) kernels.Buffer { return m.padded(t, n, 0) }

// padded returns a temporary buffer, after which a kernel may write slack more elements.
func (m *memory) padded(t spec.Type, n, slack int) kernels.Buffer {
	size := roundUp(n*t.Size(), vectorSize) + roundUp(slack*t.Size(), vectorSize)
	if slack > 0 {
		size += vectorSize // the last row need not start on a vector
	}
	s := m.add(t, n, size)
	s.temporary = true
	return s.Buffer
}

// output makes b the next output, unless it is a port already or only part of a buffer.
func (m *memory) output(b kernels.Buffer) bool {
	s := m.slotOf(b)
	if s.port || s.Buffer != b {
		return false
	}
	s.port, s.temporary, m.outputs = true, false, append(m.outputs, s)
	return true
}

func (m *memory) slotOf(b kernels.Buffer) *slot {
	i, found := slices.BinarySearchFunc(m.slots, b.Offset, func(s *slot, offset int32) int { return cmp.Compare(s.Offset, offset) })
	if !found {
		i--
	}
	return m.slots[i]
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// pack gives every buffer in p its final place. The ports come first, in order,
// so that generated code can lay a struct over them.
func (m *memory) pack(p *interp.Program) {
	p.Size = kernels.StateSize
	grow := func(s *slot) {
		alignment := s.Type.Size()
		if !s.port && s.size >= vectorSize { // ports lie close, so that a row that has them in order is one copy
			alignment = vectorSize
		}
		if !s.port && s.size >= tensor.Alignment { // AVX-512 takes a cache line at a time
			alignment = tensor.Alignment
		}
		s.place = roundUp(p.Size, alignment)
		p.Size = s.place + s.size
	}
	for _, ports := range [][]*slot{m.inputs, m.outputs} {
		p.Size = roundUp(p.Size, vectorSize)
		for _, s := range ports {
			grow(s)
			p.Offsets = append(p.Offsets, s.place)
		}
	}

	buffers := make([][]*kernels.Buffer, len(p.Calls)+1)
	for i := range p.Calls {
		buffers[i] = appendBuffers(nil, reflect.ValueOf(&p.Calls[i]))
	}
	buffers[len(p.Calls)] = appendBuffers(nil, reflect.ValueOf(p.Constants))
	for i := range buffers {
		for _, b := range buffers[i] {
			m.slotOf(*b).lastUse = i
		}
	}

	// A place is reused only for the same type, because an integer left in
	// a float's padding is a subnormal, on which some CPUs are very slow.
	type class struct {
		t    spec.Type
		size int
	}
	free := make(map[class][]int)
	for i := range buffers {
		var ended []*slot
		for _, b := range buffers[i] {
			s := m.slotOf(*b)
			c := class{s.Type, s.size}
			places := free[c]
			if s.place == 0 && s.temporary && len(places) > 0 {
				s.place, free[c] = places[len(places)-1], places[:len(places)-1]
			} else if s.place == 0 {
				grow(s)
			}
			b.Offset += int32(s.place) - s.Offset
			if s.temporary && s.lastUse == i {
				s.temporary, ended = false, append(ended, s)
			}
		}
		for _, s := range ended {
			c := class{s.Type, s.size}
			free[c] = append(free[c], s.place)
		}
	}
	p.Size += tensor.Alignment // the last buffer may be read a cache line at a time
}

// appendBuffers appends the Buffers that are set in v.
func appendBuffers(buffers []*kernels.Buffer, v reflect.Value) []*kernels.Buffer {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return appendBuffers(buffers, v.Elem())
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() == reflect.Struct; i++ {
			buffers = appendBuffers(buffers, v.Index(i))
		}
	case reflect.Struct:
		if b, ok := v.Addr().Interface().(*kernels.Buffer); ok && b.Type != 0 {
			return append(buffers, b)
		}
		for i := range v.NumField() {
			buffers = appendBuffers(buffers, v.Field(i))
		}
	}
	return buffers
}
