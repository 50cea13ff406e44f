package pack

// This file orders functions so that little padding comes between them. An aligned function starts at a multiple of some
// boundary, so half a boundary of padding comes before it on average. A function that needs no alignment
// can go there, if its size brings the address nearer to a boundary.

import "slices"

// A Piece is a function to be placed.
type Piece struct {
	Size      int
	IsAligned bool
}

// reach is how many other unaligned pieces one may pass, in either direction.
// Neighbours are alike, so a binary whose functions move far does not compress as well.
const reach = 12

// FillGaps returns the indexes of some pieces in a new order. The first stays first, and the aligned ones keep their order.
func FillGaps(pieces []Piece, boundary int) (order []int) {
	var waiting []int // the unaligned pieces that have no place yet
	for i, piece := range pieces {
		if i > 0 && !piece.IsAligned {
			waiting = append(waiting, i)
		}
	}
	offset := 0
	gap := func(more int) int { return (boundary - (offset+more)%boundary) % boundary }
	place := func(i int) {
		order = append(order, i)
		offset += pieces[i].Size
	}
	for i, piece := range pieces {
		if i > 0 && !piece.IsAligned {
			continue
		}
		for len(waiting) > reach && waiting[reach] < i {
			place(waiting[0])
			waiting = waiting[1:]
		}
		best, least := -1, gap(0)
		for k, filler := range waiting[:min(len(waiting), 2*reach)] {
			if left := gap(pieces[filler].Size); left < least {
				best, least = k, left
			}
		}
		if best >= 0 {
			place(waiting[best])
			copy(waiting[1:], waiting[:best])
			waiting = waiting[1:]
		}
		offset += least
		place(i)
	}
	return slices.Concat(order, waiting)
}
