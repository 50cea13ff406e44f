package pack

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOverlayKeepsEveryCell(t *testing.T) {
	const width, values = 60, 500
	random := rand.New(rand.NewPCG(1, 2))
	rows, cells := make([][]Cell, 1000), 0
	for i := range rows {
		for _, index := range random.Perm(width)[:random.IntN(width/4)] {
			rows[i] = append(rows[i], Cell{index, random.Uint32N(values)})
		}
		cells += len(rows[i])
	}
	table, offsets := Overlay(rows)
	for i, row := range rows {
		for _, c := range row {
			require.Equal(t, c.Value, table[int(offsets[i])+c.Index])
		}
	}
	assert.Less(t, len(table), 2*cells, "the rows one after another take %d", width*len(rows))
}

func TestEqualRowsShareTheirCells(t *testing.T) {
	table, offsets := Overlay([][]Cell{{{2, 7}}, {{0, 5}, {2, 7}}, {{0, 9}}})
	assert.Equal(t, []uint32{5, 9, 7}, table)
	assert.Equal(t, []uint32{0, 0, 1}, offsets)
}
