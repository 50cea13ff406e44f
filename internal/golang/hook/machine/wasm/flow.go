package wasm

// This file has a function's graph of blocks, and the edits that need no look at their code.

import "slices"

// A function is one that is being rewritten.
type function struct {
	self    *Symbol
	locals  []ValueType
	blocks  []*block // in the order of the code
	entries []entry  // the first is the function's beginning
}

// An entry is a place where the runtime may start a function: its beginning, or where a goroutine goes on.
type entry struct {
	pc    int64
	block *block
}

// A block is code that is entered only at its start.
type block struct {
	code []instruction
	// If there is a branch, the code leaves a condition, and goes there unless that is 0.
	// Otherwise it goes to next, which is nil if the code leaves the function.
	branch, next *block

	index  int   // in the function's blocks
	pc     int64 // one by which the table at the function's start can lead here, or noPC
	panics bool  // it ends with a call that never returns
}

const noPC = -1

// successors yields the blocks that may run next.
func (b *block) successors(yield func(*block) bool) {
	if (b.branch == nil || yield(b.branch)) && b.next != nil {
		yield(b.next)
	}
}

func (f *function) number() {
	for i, b := range f.blocks {
		b.index = i
	}
}

// tidy leads every edge past empty blocks, drops the blocks that nothing reaches, and joins those that always run together.
func (f *function) tidy() {
	skip := func(b *block) *block {
		const limit = 16 // an empty loop has no end
		for hops := 0; b != nil && len(b.code) == 0 && hops < limit; hops++ {
			b = b.next
		}
		return b
	}
	edges := make(map[*block]int, len(f.blocks))
	var pending []*block
	reach := func(b *block) {
		if edges[b]++; edges[b] == 1 {
			pending = append(pending, b)
		}
	}
	for i := range f.entries {
		f.entries[i].block = skip(f.entries[i].block)
		reach(f.entries[i].block)
	}
	for len(pending) > 0 {
		b := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		b.branch, b.next = skip(b.branch), skip(b.next)
		for next := range b.successors {
			reach(next)
		}
	}

	var kept []*block
	for _, b := range f.blocks {
		if edges[b] == 0 {
			continue
		}
		if len(kept) > 0 {
			if last := kept[len(kept)-1]; last.branch == nil && last.next == b && edges[b] == 1 {
				last.code = append(last.code, b.code...)
				last.branch, last.next, last.panics = b.branch, b.next, b.panics
				continue
			}
		}
		kept = append(kept, b)
	}
	f.blocks = kept
	f.number()
}

// shareEpilogue makes all returns jump to one, which comes after everything that does not panic.
func (f *function) shareEpilogue() {
	shared := &block{pc: noPC}
	var returns []*block
	place := 0
	for i, b := range f.blocks {
		if last := back(b.code, 1); last.op == opLeave && (returns == nil || last == shared.code[0]) {
			returns, shared.code = append(returns, b), []instruction{last}
		}
		if !b.panics {
			place = i + 1
		}
	}
	if len(returns) < 2 {
		return
	}
	for _, b := range returns {
		b.code, b.next = b.code[:len(b.code)-1], shared
	}
	f.blocks = slices.Insert(f.blocks, place, shared)
	f.tidy()
}

// A span has the least and the greatest index of the blocks that lead to a block.
type span struct{ first, last int }

// fromTable stands for the table at the start of the function, as if that were a block.
const fromTable = -1

// sources returns the span of each block.
func (f *function) sources() []span {
	spans := slices.Repeat([]span{{len(f.blocks), fromTable}}, len(f.blocks))
	for _, e := range f.entries {
		spans[e.block.index].first = fromTable
	}
	for i, b := range f.blocks {
		for next := range b.successors {
			s := &spans[next.index]
			s.first, s.last = min(s.first, i), max(s.last, i)
		}
	}
	return spans
}

// unrotateLoops moves the test of a loop back to its top. The compiler puts it at the bottom and enters the loop
// there, but a loop of WebAssembly can be entered only at its start.
func (f *function) unrotateLoops() {
	sources := f.sources()
	for top := range f.blocks {
		bottom := sources[top].last
		if bottom <= top || sources[top].first < top {
			continue
		}
		if test := f.onlyWayIn(top, bottom, sources); test > top {
			copy(f.blocks[top:], slices.Concat(f.blocks[test:bottom+1], f.blocks[top:test]))
			f.number()
			sources = f.sources()
		}
	}
}

// onlyWayIn returns the one block of a range that is entered from outside it. It returns -1 if there are more, if the
// table enters any, or if those before it lead to any after it.
func (f *function) onlyWayIn(top, bottom int, sources []span) int {
	way := -1
	for i := top; i <= bottom; i++ {
		s := sources[i]
		switch {
		case s.first == fromTable, s.last > bottom, way >= 0 && s.first < way:
			return -1
		case s.first < top:
			way = i
		}
	}
	return way
}

// findLoops returns, for each block that starts a loop of WebAssembly, the index of the block after that loop, and otherwise 0.
// A loop that is also entered in its middle, as after a call, goes round by way of the table. So this adds entries.
func (f *function) findLoops() (ends []int) {
	sources := f.sources()
	ends = make([]int, len(f.blocks))
	for top, b := range slices.Backward(f.blocks) {
		if sources[top].last < top {
			continue
		}
		end, closed := sources[top].last+1, true
		for i := top + 1; i < end && closed; i++ {
			end = max(end, ends[i]) // loops must nest
			closed = sources[i].first >= top
		}
		if closed {
			ends[top] = end
		} else {
			sources[top].first = fromTable
			f.entries = append(f.entries, entry{b.pc, b})
		}
	}
	return ends
}
