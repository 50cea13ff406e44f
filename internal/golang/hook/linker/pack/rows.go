package pack

// This file overlays the rows of a sparse table, as parsers do with theirs. The longest rows go first,
// each at the first offset where all its cells fall on ones that are free or that have the same value.

import (
	"cmp"
	"slices"
)

// Free is the value of a cell that no row uses.
const Free = ^uint32(0)

// mostOffsets is how far back from the table's end a row looks for room. It keeps the time linear.
const mostOffsets = 2048

// A Cell is one entry of a row.
type Cell struct {
	Index int
	Value uint32
}

// Overlay returns one table that has all the rows, and the offset of each.
func Overlay(rows [][]Cell) (table, offsets []uint32) {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(rows[b]), len(rows[a])) })

	offsets = make([]uint32, len(rows))
	for _, i := range order {
		offset := max(0, len(table)-mostOffsets)
		clashes := func(c Cell) bool {
			at := offset + c.Index
			return at < len(table) && table[at] != Free && table[at] != c.Value
		}
		for slices.ContainsFunc(rows[i], clashes) {
			offset++
		}
		for _, c := range rows[i] {
			for len(table) <= offset+c.Index {
				table = append(table, Free)
			}
			table[offset+c.Index] = c.Value
		}
		offsets[i] = uint32(offset)
	}
	return table, offsets
}
