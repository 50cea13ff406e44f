package pack

// This file lays out the Go runtime's tables of values by instruction.
//
// A table is pairs of varints, a change of value and the length of the run of instructions that has it, and then a zero.
// The value starts at -1. A lookup stops at the run that holds its instruction, so a table that is only looked up needs no
// zero, and its last length may be any that reaches the function's end. Tables then overlap in three ways:
//
//   - One lies inside another.
//   - The zero that ends one is the start of the next, whose first value is -1.
//   - The last length of one is the first change of the next, such as a line number.

import (
	"encoding/binary"
	"math/bits"
)

// A Use says how a table is read, and so what of it must stay.
type Use int

const (
	// Exact keeps every byte.
	Exact Use = iota
	// Walked keeps the end, but lets the last run go on past the function.
	Walked
	// LookedUp keeps the value of each instruction.
	LookedUp
	// LookedUpFromZero is like LookedUp, for a reader that takes -1 to mean 0.
	LookedUpFromZero
)

// NoTable is the number of a table that has -1 throughout. Its offset is zero, which the runtime reads as that.
const NoTable = 0

// Tables collects tables. The zero value has none.
type Tables struct {
	shapes  []shape // by their numbers, less one
	numbers map[shapeKey]int
}

// A shapeKey is all of a table but a last length that may grow.
type shapeKey struct {
	start string
	use   Use
}

type shape struct {
	shapeKey
	// last is the least last length that serves every table with the key.
	last uint32
}

// Add returns the number of a table, which covers a function of some length.
func (t *Tables) Add(table []byte, use Use, length int) int {
	if len(table) == 0 {
		return NoTable
	}
	last := uint32(0)
	if use != Exact {
		table, last = withoutLastLength(table, use == LookedUpFromZero, length)
	}
	use = min(use, LookedUp)
	if use == LookedUp && len(table) == 1 && table[0] == 0 {
		return NoTable
	}
	number, ok := t.numbers[shapeKey{string(table), use}]
	if !ok {
		if t.numbers == nil {
			t.numbers = make(map[shapeKey]int)
		}
		key := shapeKey{string(table), use}
		t.shapes = append(t.shapes, shape{shapeKey: key})
		number = len(t.shapes)
		t.numbers[key] = number
	}
	t.shapes[number-1].last = max(t.shapes[number-1].last, last)
	return number
}

// withoutLastLength returns a table up to its last change of value, and the length that the last run needs.
// With fromZero, it joins runs of 0 and of -1.
func withoutLastLength(table []byte, fromZero bool, funcLength int) (start []byte, last uint32) {
	start = make([]byte, 0, len(table))
	value, written := int64(-1), int64(-1)
	runStart, end := 0, 0
	for end == 0 && len(table) > 1 || table[0] != 0 {
		change, n := binary.Varint(table)
		length, m := binary.Uvarint(table[n:])
		table, value = table[n+m:], value+change
		plain := value
		if fromZero && value == 0 {
			plain = -1
		}
		if len(start) == 0 {
			start = binary.AppendVarint(start, plain-written)
		} else if plain != written {
			start = binary.AppendUvarint(start, uint64(end-runStart))
			start = binary.AppendVarint(start, plain-written)
			runStart = end
		}
		written, end = plain, end+int(length)
	}
	// The compiler may have lengthened the last run already.
	return start, uint32(max(1, min(end, funcLength)-runStart))
}

func (s shape) item() Item {
	switch s.use {
	case Exact:
		return Item{Bytes: []byte(s.start)}
	case Walked:
		return Item{Bytes: append(binary.AppendUvarint([]byte(s.start), uint64(s.last)), 0)}
	}
	return Item{Bytes: []byte(s.start), Least: s.last}
}

// Layout returns the bytes of all the tables, and the offset of each by its number.
func (t *Tables) Layout() (data []byte, offsets []uint32) {
	items := make([]Item, len(t.shapes))
	for i, s := range t.shapes {
		items[i] = s.item()
	}
	places := Nest(items)
	var waiting queues
	for i, place := range places {
		if place.Host == i {
			waiting.add(i, items[i])
		}
	}

	data = []byte{0} // no table may have the offset zero
	starts := make([]int, len(items))
	for next, ok := waiting.take(0); ok; {
		item := items[next]
		starts[next], data = len(data), append(data, item.Bytes...)
		if item.Least == 0 {
			if next, ok = waiting.take(0); ok && items[next].Bytes[0] == 0 {
				data = data[:len(data)-1]
			}
		} else if next, ok = waiting.take(bits.Len32(item.Least) + 1); !ok {
			data = binary.AppendUvarint(data, uint64(item.Least))
			next, ok = waiting.take(0)
		}
	}
	offsets = make([]uint32, 1+len(items))
	for i, place := range places {
		offsets[1+i] = uint32(starts[place.Host] + place.Offset)
	}
	return data, offsets
}

// queues holds the tables that have no place yet, by the number of bits in their first varint.
type queues [7*longestVarint + 1][]int

func (q *queues) add(i int, item Item) {
	first, _ := binary.Uvarint(item.Bytes)
	width := bits.Len64(first)
	if width >= len(q) {
		width = 1 // it is too large to serve as a length, and no length asks for so few bits
	}
	q[width] = append(q[width], i)
}

// take returns a table whose first varint has at least some bits, and as few more as it can.
func (q *queues) take(width int) (int, bool) {
	for ; width < len(q); width++ {
		if len(q[width]) > 0 {
			first := q[width][0]
			q[width] = q[width][1:]
			return first, true
		}
	}
	return 0, false
}
