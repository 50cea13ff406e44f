package additive

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
)

func TestFindsTermsBehindUnknownConstants(t *testing.T) {
	want := []float64{10, 1, -4, 0, 25, -2, 0, 3} // two channels for each of four terms
	random := rand.New(rand.NewPCG(1, 2))
	p := Problem{
		Features: []spec.Spec{spec.Of[uint8]("term", 1)},
		Channels: 2,
		Terms:    4,
		Row:      func(term int) []byte { return []byte{byte(term)} },
		Scale:    func(_, channel int) float64 { return []float64{10, 1}[channel] },
	}
	for range 100 {
		constant := 1000 * random.Float64()
		group := make([]Sum, 3)
		for i := range group {
			sum := Sum{Total: []float64{constant, -constant}}
			for range random.IntN(5) {
				term := random.Int32N(4)
				sum.Terms = append(sum.Terms, term)
				sum.Total[0] += want[2*term]
				sum.Total[1] += want[2*term+1]
			}
			group[i] = sum
		}
		p.Groups = append(p.Groups, group)
	}
	values, explained, err := p.Fit(t.Context(), 400, random)
	require.NoError(t, err)
	assert.InDeltaSlice(t, want, values, 0.3)
	assert.Greater(t, explained, 0.9)
}
