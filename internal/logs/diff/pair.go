package diff

import (
	"container/list"
	"iter"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

// maxWaiting is about how many bytes of one log's rows may wait for a partner.
const maxWaiting = 64 << 20

// pair calls visit on the rows of two logs that have the same context and id, and counts the others.
// Once two builds part, one has rows and contexts that the other lacks. So a row waits for its
// partner, until too many newer ones wait too.
func pair(logs [2]*logfile.Joined, visit func([2]*logfile.Row)) (unpaired [2]int, err error) {
	var sides [2]side
	for i, log := range logs {
		next, stop := iter.Pull2(log.Rows(logfile.Filter{}))
		defer stop()
		sides[i] = side{next: next, byKey: make(map[key][]*list.Element)}
	}
	paired := 0
	for !sides[0].ended || !sides[1].ended {
		// Read the side that is behind.
		i := 0
		if sides[0].ended || !sides[1].ended && sides[1].lead() < sides[0].lead() {
			i = 1
		}
		this, other := &sides[i], &sides[1-i]
		if this.newest.Row != nil && !other.ended {
			this.wait(this.newest)
		}
		this.newest = waiter{}
		row, err, ok := this.next()
		if err != nil {
			return unpaired, err
		}
		if this.ended = !ok; this.ended {
			continue
		}
		this.read++
		partner := other.take(keyOf(row))
		if partner.Row == nil {
			this.newest = waiter{row, this.read}
			continue
		}
		paired++
		this.latest, other.latest = this.read, partner.position
		var rows [2]*logfile.Row
		rows[i], rows[1-i] = row, partner.Row
		visit(rows)
	}
	return [2]int{sides[0].read - paired, sides[1].read - paired}, nil
}

type key struct {
	context string
	id      int
}

func keyOf(row *logfile.Row) key { return key{row.Context, row.Observation} }

type waiter struct {
	*logfile.Row
	position int
}

// size allows for the waiter itself and its entries in the list and the map.
func (w waiter) size() int { return len(w.Data) + len(w.Context) + 256 }

type side struct {
	next   func() (*logfile.Row, error, bool)
	ended  bool
	read   int // rows so far
	latest int // position of the latest to be paired

	// newest waits in the reader's buffer, so logs that keep in step need no copies.
	newest      waiter
	waiting     list.List // of waiter, the oldest first
	byKey       map[key][]*list.Element
	waitingSize int
}

func (s *side) lead() int { return s.read - s.latest }

func (s *side) wait(w waiter) {
	w.Row = &logfile.Row{Place: w.Place, Data: slices.Clone(w.Data)}
	s.byKey[keyOf(w.Row)] = append(s.byKey[keyOf(w.Row)], s.waiting.PushBack(w))
	s.waitingSize += w.size()
	for s.waitingSize > maxWaiting && s.waiting.Len() > 1 {
		s.take(keyOf(s.waiting.Front().Value.(waiter).Row))
	}
}

// take removes the oldest waiter with the given key. Its Row is nil if there is none.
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
