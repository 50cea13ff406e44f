package evaluator

import (
	"slices"
	"unsafe"
)

// Feed runs for every decision, and most inputs are one number, for which a call of copy would
// cost more than the move. So Bind sorts the inputs by size, and Feed has a loop of fixed-size
// moves for each.
type moves struct {
	quads  []quad
	eights []move[[8]byte]
	fours  []move[[4]byte]
	blocks []move[[blockSize]byte]
	others []span
}

// A span is an input's memory, and the offset in a row that it is copied from.
type span struct {
	to   []byte
	from int
}

// A move is a span of a size that the compiler knows.
type move[T any] struct {
	to   *T
	from int
}

// A quad is four moves from adjacent features. Feed is limited by its loads, and they share one offset.
type quad struct {
	to   [4]*[8]byte
	from int
}

// A short tensor is moved in blocks, of which the last may overlap the one before.
const (
	blockSize = 48 // bytes
	maxBlocks = 8
)

// plan sorts spans into the loops of Feed.
func (m *moves) plan(spans []span) {
	slices.SortFunc(spans, func(x, y span) int { return x.from - y.from })
	spans = joinAdjacent(spans)
	for len(spans) > 0 {
		if q, ok := quadOf(spans); ok {
			m.quads = append(m.quads, q)
			spans = spans[len(q.to):]
			continue
		}
		s := spans[0]
		spans = spans[1:]
		size := len(s.to)
		switch {
		case size == 8:
			m.eights = append(m.eights, move[[8]byte]{(*[8]byte)(s.to), s.from})
		case size == 4:
			m.fours = append(m.fours, move[[4]byte]{(*[4]byte)(s.to), s.from})
		case size >= blockSize && size <= maxBlocks*blockSize:
			for start := 0; start < size; start += blockSize {
				at := min(start, size-blockSize)
				m.blocks = append(m.blocks, move[[blockSize]byte]{(*[blockSize]byte)(s.to[at:]), s.from + at})
			}
		default:
			m.others = append(m.others, s)
		}
	}
}

// maxJoined is the most bytes that Go copies with vectors. The instruction that it uses for more is slow to start.
const maxJoined = 2047

// joinAdjacent makes one span of each long run that lies in the same order in the row and in the inputs.
// A model that was trained here has its inputs in the order of its log.
func joinAdjacent(spans []span) (joined []span) {
	for len(spans) > 0 {
		first, size, count := spans[0], 0, 0
		start := unsafe.SliceData(first.to)
		for _, s := range spans {
			distance := uintptr(unsafe.Pointer(unsafe.SliceData(s.to))) - uintptr(unsafe.Pointer(start))
			if s.from != first.from+size || distance != uintptr(size) || size > 0 && size+len(s.to) > maxJoined {
				break
			}
			size, count = size+len(s.to), count+1
		}
		if size >= blockSize {
			joined = append(joined, span{unsafe.Slice(start, size), first.from})
		} else {
			joined = append(joined, spans[:count]...)
		}
		spans = spans[count:]
	}
	return joined
}

// quadOf returns the first four spans as a quad, if they are one.
func quadOf(spans []span) (q quad, ok bool) {
	q.from = spans[0].from
	for i := range q.to {
		if i >= len(spans) || len(spans[i].to) != 8 || spans[i].from != q.from+8*i {
			return q, false
		}
		q.to[i] = (*[8]byte)(spans[i].to)
	}
	return q, true
}

// Feed copies an observation into the inputs. The row holds the features' bytes, packed in order.
// Feed panics if it is too short.
func (b *Binding) Feed(row []byte) {
	if len(row) < b.rowSize {
		panic("evaluator: the row is shorter than the features that were bound")
	}
	base := unsafe.Pointer(unsafe.SliceData(row))
	quads := b.quads // a local, so that the stores below do not make Go load it again
	for i := range quads {
		q := &quads[i]
		from := (*[4][8]byte)(unsafe.Add(base, q.from))
		*q.to[0] = from[0]
		*q.to[1] = from[1]
		*q.to[2] = from[2]
		*q.to[3] = from[3]
	}
	for _, m := range b.eights {
		*m.to = *(*[8]byte)(unsafe.Add(base, m.from))
	}
	for _, m := range b.fours {
		*m.to = *(*[4]byte)(unsafe.Add(base, m.from))
	}
	for _, m := range b.blocks {
		// Go would call memmove for more than 16 bytes that might overlap.
		to := (*[3][16]byte)(unsafe.Pointer(m.to))
		from := (*[3][16]byte)(unsafe.Add(base, m.from))
		to[0] = from[0]
		to[1] = from[1]
		to[2] = from[2]
	}
	for _, s := range b.others {
		copy(s.to, row[s.from:])
	}
	if b.conversions != nil {
		b.conversions.feed(row)
	}
}
