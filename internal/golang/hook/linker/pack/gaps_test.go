package pack

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const boundary = 32

func padding(pieces []Piece, order []int) (bytes int) {
	address := 0
	for _, i := range order {
		for pieces[i].IsAligned && address%boundary != 0 {
			address++
			bytes++
		}
		address += pieces[i].Size
	}
	return bytes
}

func TestAGapTakesTheFunctionThatFitsBest(t *testing.T) {
	pieces := []Piece{{40, true}, {100, false}, {88, false}, {64, true}, {24, false}, {45, true}, {18, false}, {32, true}}
	assert.Equal(t, []int{0, 2, 3, 5, 6, 7, 1, 4}, FillGaps(pieces, boundary))
}

func TestFillingGapsKeepsEveryFunctionAndSavesMostPadding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	before, after := 0, 0
	for count := range 200 {
		pieces, original := make([]Piece, count), make([]int, count)
		for i := range pieces {
			pieces[i], original[i] = Piece{Size: 16 + random.IntN(500), IsAligned: random.IntN(2) == 0}, i
		}
		order := FillGaps(pieces, boundary)
		require.True(t, slices.Equal(original, slices.Sorted(slices.Values(order))))
		require.True(t, count == 0 || order[0] == 0)
		before += padding(pieces, original)
		after += padding(pieces, order)
	}
	assert.Less(t, after, before/4)
}
