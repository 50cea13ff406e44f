package machine

// This file finds a function's basic blocks, and their dominators by the iteration of Cooper, Harvey and Kennedy.

import (
	"slices"
	"sort"
)

// A Flow is the control flow graph of one function. Calls do not end its blocks.
type Flow struct {
	Code []Instruction
	// Blocks are in order of address, so the first is the entry.
	Blocks []Block
	// Irreducible is set if some cycle has two ways in, and so is no [Loop].
	Irreducible bool

	blockOf []int32 // by instruction
}

// A Block is the instructions from Start up to End.
type Block struct {
	Start, End int
	Succs      []*Block
	// Loop is the innermost one that it is in, or nil.
	Loop *Loop
	// Exits is set if it ends in a return or a tail call.
	Exits bool

	preds     []*Block // those that can be reached
	dominator *Block   // the immediate one
	rank      int      // in reverse postorder, from 1; it is 0 if the block cannot be reached
}

// NewFlow returns the graph of a function that starts at entry. For each jump through a table,
// by the index of the instruction, tables has the addresses that it can go to.
func NewFlow(code []Instruction, entry uint64, tables map[int][]uint64) *Flow {
	f := &Flow{Code: code, blockOf: make([]int32, len(code))}
	if len(code) == 0 {
		return f
	}
	// targets returns the instructions of this function that one can jump to.
	var scratch []int
	targets := func(i int) []int {
		scratch = scratch[:0]
		addresses := []uint64{code[i].Target}
		if code[i].Kind != Jump && code[i].Kind != Branch {
			addresses = tables[i]
		}
		for _, address := range addresses {
			if offset := address - entry; offset <= uint64(code[len(code)-1].Offset) {
				scratch = append(scratch, f.IndexAt(uint32(offset)))
			}
		}
		return scratch
	}
	f.split(targets)
	for i := range f.Blocks {
		b := &f.Blocks[i]
		last := code[b.End-1]
		for _, target := range targets(b.End - 1) {
			b.Succs = append(b.Succs, f.BlockOf(target))
		}
		b.Exits = last.Kind == Return || len(b.Succs) == 0 && (last.Kind == Jump || last.Kind == IndirectJump)
		if last.fallsThrough() && b.End < len(code) {
			b.Succs = append(b.Succs, &f.Blocks[i+1])
		}
	}
	order := f.reversePostorder()
	findDominators(order)
	f.findLoops(order)
	return f
}

// split starts a block at each target of a jump, and after each instruction that may not fall through.
func (f *Flow) split(targets func(int) []int) {
	starts := make([]bool, len(f.Code)+1)
	starts[0] = true
	for i, in := range f.Code {
		if in.fallsThrough() && in.Kind != Branch {
			continue
		}
		starts[i+1] = true
		for _, target := range targets(i) {
			starts[target] = true
		}
	}
	count := 0
	for _, start := range starts {
		if start {
			count++
		}
	}
	f.Blocks = make([]Block, 0, count)
	for i := range f.Code {
		if starts[i] {
			f.Blocks = append(f.Blocks, Block{Start: i})
		}
		last := len(f.Blocks) - 1
		f.Blocks[last].End = i + 1
		f.blockOf[i] = int32(last)
	}
}

// IndexAt returns the index of the instruction that holds an offset.
func (f *Flow) IndexAt(offset uint32) int {
	return sort.Search(len(f.Code), func(i int) bool { return f.Code[i].Offset > offset }) - 1
}

// BlockOf returns the block of the instruction at an index.
func (f *Flow) BlockOf(i int) *Block { return &f.Blocks[f.blockOf[i]] }

// reversePostorder returns the blocks that can be reached, and gives them their ranks and predecessors.
func (f *Flow) reversePostorder() []*Block {
	order := make([]*Block, 0, len(f.Blocks))
	var visit func(*Block)
	visit = func(b *Block) {
		b.rank = 1
		for _, next := range b.Succs {
			next.preds = append(next.preds, b)
			if !next.Reachable() {
				visit(next)
			}
		}
		order = append(order, b)
	}
	visit(&f.Blocks[0])
	slices.Reverse(order)
	for i, b := range order {
		b.rank = i + 1
	}
	return order
}

func findDominators(order []*Block) {
	order[0].dominator = order[0]
	for changed := true; changed; {
		changed = false
		for _, b := range order[1:] {
			var common *Block
			for _, pred := range b.preds {
				if pred.dominator != nil {
					common = commonDominator(common, pred)
				}
			}
			changed = changed || common != b.dominator
			b.dominator = common
		}
	}
}

// commonDominator returns the nearest block that dominates both. The first may be nil.
func commonDominator(a, b *Block) *Block {
	for a != nil && a != b {
		if a.rank > b.rank {
			a = a.dominator
		} else {
			b = b.dominator
		}
	}
	return b
}

// Reachable reports whether a path leads from the entry to the block.
func (b *Block) Reachable() bool { return b.rank > 0 }

// Dominates reports whether other can be reached, and only through b.
func (b *Block) Dominates(other *Block) bool {
	if !b.Reachable() {
		return false
	}
	for other.rank > b.rank {
		other = other.dominator
	}
	return other == b
}

// Search visits each block that a path from start leads to, once. That includes start only if a path leads back.
// It goes on past a block only if visit returns true.
func Search(start *Block, visit func(*Block) bool) {
	seen := make(map[*Block]bool)
	for work := []*Block{start}; len(work) > 0; {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		for _, next := range b.Succs {
			if seen[next] {
				continue
			}
			seen[next] = true
			if visit(next) {
				work = append(work, next)
			}
		}
	}
}
