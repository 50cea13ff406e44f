package reward

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"
)

func TestCodeThatNeverRanTakesTheHeatOfItsLike(t *testing.T) {
	// One call in ten runs if it is in a loop, and one in a thousand if not. The second feature is noise.
	random := rand.New(rand.NewPCG(1, 1))
	observations := make([]observation, 20_000)
	observed := 0.0
	for i := range observations {
		inLoop := int64(i % 2)
		observations[i] = observation{features: []int64{inLoop, int64(random.Int32N(1000)) - 1}, exposure: 1}
		if random.Float64() < []float64{0.001, 0.1}[inLoop] {
			frequency := random.ExpFloat64()
			observations[i].frequencies = []float64{frequency}
			observed += frequency
		}
	}
	observations[0].exposure, observations[0].frequencies = 0, nil

	expected := expectFrequencies(observations)
	assert.InEpsilon(t, observed, floats.Sum(expected), 1e-9)
	assert.Zero(t, expected[0], "no program keeps it")
	var neverRan [2][]float64
	for i, o := range observations[1:] {
		if o.frequencies == nil {
			neverRan[o.features[0]] = append(neverRan[o.features[0]], expected[1+i])
		}
	}
	assert.Positive(t, floats.Min(neverRan[0]))
	assert.Greater(t, floats.Min(neverRan[1]), 5*floats.Max(neverRan[0]))
}

func TestNothingIsExpectedWhereNothingRan(t *testing.T) {
	assert.Empty(t, expectFrequencies(nil))
	assert.Equal(t, []float64{0}, expectFrequencies([]observation{{features: []int64{1}, exposure: 1}}))
}
