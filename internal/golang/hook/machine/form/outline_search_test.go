package form

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sizes = CallBytes{Call: 5, Return: 1}

// unitsOf makes a unit of 4 bytes of each letter. A capital is a call, and a space ends a run.
func unitsOf(text string) (units []Unit) {
	for i, letter := range text {
		reach := 0
		for i+reach < len(text) && text[i+reach] != ' ' && reach < MaxSequence {
			reach++
		}
		units = append(units, Unit{Token: letter, Bytes: 4, Reach: uint8(reach), IsCall: letter < 'a'})
	}
	return units
}

func TestFindsTheRepeatThatSavesMost(t *testing.T) {
	found := FindRepeats(unitsOf("xabcd abcdy zabcd abq"), sizes)
	require.Len(t, found, 1)
	assert.Equal(t, []int32{1, 6, 13}, found[0].Starts)
	assert.Equal(t, 4, found[0].Length)
	assert.Equal(t, 3*16-(3*5+16+1), found[0].Saving)
}

func TestARoutineThatEndsWithACallNeedsNoReturn(t *testing.T) {
	assert.Empty(t, FindRepeats(unitsOf("ab ab ab"), sizes))
	assert.Len(t, FindRepeats(unitsOf("aB aB aB"), sizes), 1)
}

func TestRepeatsAreEqualAndDisjoint(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		text := make([]byte, 400)
		for i := range text {
			text[i] = "aaaabbc "[random.IntN(8)]
		}
		taken := make(map[int]bool)
		found := FindRepeats(unitsOf(string(text)), sizes)
		require.NotEmpty(t, found)
		for _, r := range found {
			first := string(text[r.Starts[0]:][:r.Length])
			require.NotContains(t, first, " ")
			require.Equal(t, len(r.Starts)*(4*r.Length-5)-4*r.Length-1, r.Saving)
			require.Positive(t, r.Saving)
			for _, start := range r.Starts {
				require.Equal(t, first, string(text[start:][:r.Length]))
				for i := range r.Length {
					require.False(t, taken[int(start)+i])
					taken[int(start)+i] = true
				}
			}
		}
	}
}
