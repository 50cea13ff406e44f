package form

// This file finds the sequences of instructions that are worth a routine. It knows instructions only by number.
//
// It first lists every repeated sequence, by splitting the places that have one instruction in common into those that
// have two in common, and so on. Then it takes the sequence that saves most, until none saves anything. What a
// sequence saves only falls as others are taken, so it is worked out again only when it comes to the top of the heap.

import (
	"container/heap"
	"slices"
)

// MaxSequence is the most instructions that a routine has. It keeps the search linear.
const MaxSequence = 24

// A Unit is an instruction that could move to a routine.
type Unit struct {
	// Token is the same for equal instructions.
	Token int32
	Bytes uint8
	// Reach is the length of the longest sequence that may start here.
	Reach uint8
	// IsCall is set for a call. That can only end a sequence, whose routine then jumps to the callee and needs no return.
	IsCall bool
}

// CallBytes has the sizes of the instructions that outlining adds.
type CallBytes struct{ Call, Return int }

// A Repeat is a sequence, and the places at which it occurs. They are in order, and do not overlap.
type Repeat struct {
	Length int
	Starts []int32
	// Saving is the bytes that all of them save, less those of the routine.
	Saving int

	perSite, routineBytes int
}

// FindRepeats returns sequences that each save some bytes. No two of them share a unit.
func FindRepeats(units []Unit, sizes CallBytes) (chosen []*Repeat) {
	s := &search{units: units, sizes: sizes, taken: make([]bool, len(units))}
	starts := make([]place, len(units))
	for i := range starts {
		starts[i] = place(i)
	}
	s.extend(starts, 0, 0)

	heap.Init(&s.queue)
	for len(s.queue) > 0 {
		best := heap.Pop(&s.queue).(*Repeat)
		claimed := best.Saving
		free := s.assess(best)
		switch {
		case best.Saving <= 0:
		case best.Saving < claimed:
			heap.Push(&s.queue, best)
		default:
			best.Starts = free
			s.take(best)
			chosen = append(chosen, best)
		}
	}
	return chosen
}

type search struct {
	units []Unit
	sizes CallBytes
	taken []bool
	queue queue
}

// A place has the index of a unit in its low half and a token in its high half, so places sort by token first.
type place uint64

func (p place) index() int32 { return int32(p) }
func (p place) token() int32 { return int32(p >> 32) }

// extend takes the places of one sequence, of some length and size, and lists the longer ones that start with it.
func (s *search) extend(places []place, length, bytes int) {
	longer := places[:0]
	for _, p := range places {
		if i := int(p.index()); int(s.units[i].Reach) > length {
			longer = append(longer, place(s.units[i+length].Token)<<32|place(i))
		}
	}
	slices.Sort(longer)
	for len(longer) > 0 {
		n := 1
		for n < len(longer) && longer[n].token() == longer[0].token() {
			n++
		}
		if n > 1 {
			last := s.units[int(longer[0].index())+length]
			s.list(longer[:n], length+1, bytes+int(last.Bytes), last.IsCall)
			s.extend(longer[:n], length+1, bytes+int(last.Bytes))
		}
		longer = longer[n:]
	}
}

// list queues a sequence if it might save anything.
func (s *search) list(places []place, length, bytes int, endsWithCall bool) {
	perSite, routineBytes := bytes-s.sizes.Call, bytes
	if !endsWithCall {
		routineBytes += s.sizes.Return
	}
	saving := len(places)*perSite - routineBytes
	if saving <= 0 {
		return
	}
	r := &Repeat{Length: length, Starts: make([]int32, len(places)), Saving: saving, perSite: perSite, routineBytes: routineBytes}
	for i, p := range places {
		r.Starts[i] = p.index()
	}
	s.queue = append(s.queue, r)
}

// assess returns the starts at which a sequence could still be taken, and sets what it would save there.
func (s *search) assess(r *Repeat) (free []int32) {
	length := int32(r.Length)
	r.Starts = slices.DeleteFunc(r.Starts, func(start int32) bool { return slices.Contains(s.taken[start:start+length], true) })
	for _, start := range r.Starts {
		if len(free) == 0 || start >= free[len(free)-1]+length {
			free = append(free, start)
		}
	}
	r.Saving = len(free)*r.perSite - r.routineBytes
	return free
}

func (s *search) take(r *Repeat) {
	for _, start := range r.Starts {
		for i := range r.Length {
			s.taken[int(start)+i] = true
		}
	}
}

// A queue is a heap with the greatest saving at its top.
type queue []*Repeat

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].Saving > q[j].Saving }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(x any)        { *q = append(*q, x.(*Repeat)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
