//go:build mlpolicy_hook

package form

// This file divides a function's finished instructions into basic blocks, and finds its loops.

import (
	"cmp"
	"slices"
	"strings"

	"cmd/internal/obj"
)

// A Flow is the graph of a function's blocks.
type Flow struct {
	// Blocks are in the order of the code.
	Blocks []*Block
	// Order has those that the entry leads to. Each comes before its successors, except along a loop's back edge.
	Order []*Block
	// Frame is the depth of the stack in the function's body.
	Frame int32
}

// A Block is entered only at its start, and left only at its end.
type Block struct {
	// Number is its index in [Flow.Blocks]. Rank is that in [Flow.Order], or -1.
	Number, Rank int
	// Progs has its instructions and directives.
	Progs        []*obj.Prog
	Succs, Preds []*Block
	LoopDepth    int
	// Depth is that of the stack at its start.
	Depth int32
}

// Last returns the block's last instruction or directive.
func (b *Block) Last() *obj.Prog { return b.Progs[len(b.Progs)-1] }

// IsDirective reports whether p becomes no machine code.
func IsDirective(p *obj.Prog) bool {
	return p.As == obj.ANOP || p.As == obj.APCDATA || p.As == obj.AFUNCDATA || p.As == obj.ATEXT
}

// Callee returns the name of the function that p calls, or "" if it is no direct call.
func Callee(p *obj.Prog) string {
	if p.As != obj.ACALL || p.To.Sym == nil {
		return ""
	}
	return p.To.Sym.Name
}

// Panics reports whether p calls one of the runtime's functions that only panic or crash.
func Panics(p *obj.Prog) bool {
	name, ok := strings.CutPrefix(Callee(p), "runtime.")
	return ok && (name == "gopanic" || name == "throw" || strings.HasPrefix(name, "panic") && !strings.HasPrefix(name, "panicCheck"))
}

// fallsThrough reports whether control goes on after p. After the stack has grown, the function starts over, which is no loop.
func fallsThrough(p *obj.Prog) bool {
	return p.As != obj.AJMP && p.As != obj.ARET && !Panics(p) && !strings.HasPrefix(Callee(p), Morestack)
}

// NewFlow returns the graph of a function that has its prologue. It numbers the instructions in their field Pc.
func NewFlow(s *obj.LSym) *Flow {
	var progs []*obj.Prog
	for p := range From(s.Func().Text) {
		p.Pc = int64(len(progs))
		progs = append(progs, p)
	}
	startsBlock := make([]bool, len(progs)+1)
	for i, p := range progs {
		target := targetOf(p)
		if target != nil {
			startsBlock[target.Pc] = true
		}
		if target != nil || !fallsThrough(p) {
			startsBlock[i+1] = true
		}
	}
	for _, table := range s.Func().JumpTables {
		for _, target := range table.Targets {
			startsBlock[target.Pc] = true
		}
	}

	f := new(Flow)
	blockAt := make([]*Block, len(progs))
	var depth int32
	for start, end := 0, 0; start < len(progs); start = end {
		b := &Block{Number: len(f.Blocks), Rank: -1, Depth: depth}
		for end == start || end < len(progs) && !startsBlock[end] {
			depth += progs[end].Spadj
			f.Frame = max(f.Frame, depth)
			end++
		}
		b.Progs, blockAt[start] = progs[start:end], b
		f.Blocks = append(f.Blocks, b)
	}
	f.connect(s.Func().JumpTables, blockAt)
	f.order()
	f.findLoops()
	return f
}

// targetOf returns where p may go within its function, or nil. To take an address there counts as a branch,
// since that is for a shared routine to go on at.
func targetOf(p *obj.Prog) *obj.Prog { return cmp.Or(p.To.Target(), p.From.Target()) }

func jumpsIndirectly(p *obj.Prog) bool {
	return p.As == obj.AJMP && p.To.Type != obj.TYPE_BRANCH && p.To.Sym == nil
}

// connect adds the edges. BlockAt has each block at the number of its first instruction.
func (f *Flow) connect(tables []obj.JumpTable, blockAt []*Block) {
	edge := func(from, to *Block) {
		if len(to.Preds) == 0 || to.Preds[len(to.Preds)-1] != from {
			from.Succs, to.Preds = append(from.Succs, to), append(to.Preds, from)
		}
	}
	var switches []*Block
	for i, b := range f.Blocks {
		last := b.Last()
		if target := targetOf(last); target != nil {
			edge(b, blockAt[target.Pc])
		}
		if fallsThrough(last) && i+1 < len(f.Blocks) {
			edge(b, f.Blocks[i+1])
		}
		if jumpsIndirectly(last) {
			switches = append(switches, b)
		}
	}
	// The tables are in the order of their jumps. If there are other indirect jumps, any may use any table.
	for i, b := range switches {
		own := tables
		if len(switches) == len(tables) {
			own = tables[i : i+1]
		}
		for _, table := range own {
			for _, target := range table.Targets {
				edge(b, blockAt[target.Pc])
			}
		}
	}
}

// order puts the blocks in reverse postorder.
func (f *Flow) order() {
	seen := make([]bool, len(f.Blocks))
	var visit func(*Block)
	visit = func(b *Block) {
		seen[b.Number] = true
		for _, next := range b.Succs {
			if !seen[next.Number] {
				visit(next)
			}
		}
		f.Order = append(f.Order, b)
	}
	visit(f.Blocks[0])
	slices.Reverse(f.Order)
	for i, b := range f.Order {
		b.Rank = i
	}
}

// findLoops counts, for each block, the headers of loops that it leads back to.
func (f *Flow) findLoops() {
	countedFor := make([]*Block, len(f.Blocks))
	for _, header := range f.Order {
		// A loop's body is all that leads to one of its back edges without passing its header.
		var add func(*Block)
		add = func(b *Block) {
			if b.Rank < header.Rank || countedFor[b.Number] == header {
				return
			}
			countedFor[b.Number] = header
			b.LoopDepth++
			for _, before := range b.Preds {
				if b != header {
					add(before)
				}
			}
		}
		for _, before := range header.Preds {
			add(before)
		}
	}
}
