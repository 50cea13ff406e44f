package machine

// This file finds natural loops. An edge to a block that dominates its source closes one, and the loop is all
// that leads to such an edge without passing that header.

import "slices"

// A Loop is a natural loop. Loops of the source that share a header are one.
type Loop struct {
	Header *Block
	Parent *Loop
}

// findLoops takes the blocks in reverse postorder. It goes through them backwards, so inner loops come first.
func (f *Flow) findLoops(order []*Block) {
	for _, header := range slices.Backward(order) {
		var work []*Block
		for _, pred := range header.preds {
			switch {
			case pred.rank < header.rank:
			case header.Dominates(pred):
				work = append(work, pred)
			default:
				f.Irreducible = true
			}
		}
		if len(work) == 0 {
			continue
		}
		loop := &Loop{Header: header}
		header.Loop = loop
		for len(work) > 0 {
			b := work[len(work)-1]
			work = work[:len(work)-1]
			if b.Loop == nil {
				b.Loop = loop
				work = append(work, b.preds...)
			} else if inner := b.Loop.outermost(); inner != loop {
				inner.Parent = loop
				work = append(work, inner.Header.preds...)
			}
		}
	}
}

func (l *Loop) outermost() *Loop {
	for l.Parent != nil {
		l = l.Parent
	}
	return l
}

// Depth is 1 for a loop that is in no other, and 0 for nil.
func (l *Loop) Depth() (depth int) {
	for ; l != nil; l = l.Parent {
		depth++
	}
	return depth
}

// Contains reports whether a block is in the loop, or in one inside it.
func (l *Loop) Contains(b *Block) bool {
	inner := b.Loop
	for inner != nil && inner != l {
		inner = inner.Parent
	}
	return inner == l
}

// AlwaysPasses reports whether every way round the loop goes through a block that is marked.
func (l *Loop) AlwaysPasses(marked func(*Block) bool) bool {
	always := true
	Search(l.Header, func(b *Block) bool {
		if !l.Contains(b) || marked(b) {
			return false
		}
		always = always && b != l.Header
		return always
	})
	return always
}
