package diff

import (
	"container/list"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

// Once two builds decide differently, one has rows and contexts that the other lacks. So the logs
// are read side by side, and a row that has no partner yet waits for one. It gives up when too
// many newer rows wait too, which bounds the memory.

// maxWaiting is about how many bytes of one log's rows may wait for a partner.
const maxWaiting = 64 << 20

// pair calls visit on the rows of two logs that have the same context and id, and counts the others.
func pair(logs [2]*logfile.Joined, visit func([2]*logfile.Row)) (unpaired [2]int, err error) {
	var sides [2]side
	for i := range sides {
		sides[i].byKey = make(map[key][]*list.Element)
	}
	paired := 0
	for !sides[0].ended || !sides[1].ended {
		// Read the side that is behind.
		i := 0
		if sides[0].ended || !sides[1].ended && sides[1].sincePaired() < sides[0].sincePaired() {
			i = 1
		}
		this, other := &sides[i], &sides[1-i]
		if this.newest.Row != nil && !other.ended {
			this.wait(this.newest)
		}
		this.newest = waiter{}

		row, err := logs[i].Next()
		if err != nil {
			return unpaired, err
		}
		if row == nil {
			this.ended = true
			continue
		}
		this.read++
		partner := other.take(keyOf(row))
		if partner.Row == nil {
			this.newest = waiter{row, this.read}
			continue
		}
		paired++
		this.lastPaired, other.lastPaired = this.read, partner.position
		var rows [2]*logfile.Row
		rows[i], rows[1-i] = row, partner.Row
		visit(rows)
	}
	return [2]int{sides[0].read - paired, sides[1].read - paired}, nil
}

// A key is what partners have in common.
type key struct {
	context string
	id      int
}

func keyOf(row *logfile.Row) key { return key{row.Context, row.Observation} }

// A waiter is a row without a partner. The zero waiter is none.
type waiter struct {
	*logfile.Row
	position int // among its side's rows
}

func (w waiter) size() int {
	const overhead = 256 // the waiter itself, and its entries in the list and the map
	return len(w.Data) + len(w.Context) + overhead
}

// A side is the state of one of the two logs.
type side struct {
	ended      bool
	read       int // rows so far
	lastPaired int // a position

	// newest waits in the reader's buffer, so logs that keep in step need no copies.
	newest      waiter
	waiting     list.List // of waiter, the oldest first
	byKey       map[key][]*list.Element
	waitingSize int
}

func (s *side) sincePaired() int { return s.read - s.lastPaired }

// wait keeps a copy of a row, and drops the oldest if there are too many.
func (s *side) wait(w waiter) {
	w.Row = &logfile.Row{Place: w.Place, Data: slices.Clone(w.Data)}
	k := keyOf(w.Row)
	s.byKey[k] = append(s.byKey[k], s.waiting.PushBack(w))
	s.waitingSize += w.size()
	for s.waitingSize > maxWaiting && s.waiting.Len() > 1 {
		oldest := s.waiting.Front().Value.(waiter)
		s.take(keyOf(oldest.Row))
	}
}

// take removes and returns the oldest waiter with the given key, if there is one.
func (s *side) take(k key) (w waiter) {
	queue := s.byKey[k]
	switch len(queue) {
	case 0:
		if s.newest.Row != nil && keyOf(s.newest.Row) == k {
			w, s.newest = s.newest, waiter{}
		}
		return w
	case 1:
		delete(s.byKey, k)
	default:
		s.byKey[k] = queue[1:]
	}
	w = s.waiting.Remove(queue[0]).(waiter)
	s.waitingSize -= w.size()
	return w
}
