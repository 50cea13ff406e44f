package additive

import (
	"iter"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mlpolicy/mlpolicy/spec"
)

var trueBytes = []float64{10, -4, 25, 0}

// newProblem hides trueBytes in some functions, each of which has its own unknown code and three builds.
func newProblem(random *rand.Rand) *Problem {
	p := new(Problem)
	for range trueBytes {
		p.AddTerm(Term{Prior: 5, Deviation: 10})
	}
	for range 100 {
		own := 1000 * random.Float64()
		sums := make([]Sum, 3)
		for i := range sums {
			sums[i].Bytes = own
			for range random.IntN(5) {
				term := random.Int32N(int32(len(trueBytes)))
				sums[i].Terms = append(sums[i].Terms, term)
				sums[i].Bytes += trueBytes[term]
			}
		}
		p.AddFunction(sums)
	}
	return p
}

func TestNetworkFindsTermsBehindUnknownConstants(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	row := func(term int) []byte { return []byte{byte(term)} }
	bytes, explained, err := newProblem(random).FitNetwork(t.Context(), []spec.Spec{spec.Of[uint8]("term", 1)}, row, 400, random)
	require.NoError(t, err)
	assert.InDeltaSlice(t, trueBytes, bytes, 0.3)
	assert.Greater(t, explained, 0.9)
}

func TestLinearFitWithstandsAWildFunction(t *testing.T) {
	p := newProblem(rand.New(rand.NewPCG(1, 2)))
	ownFactor := func(term int) iter.Seq2[int, float64] {
		return func(yield func(int, float64) bool) { yield(term, 1) }
	}
	fit := p.FitLinear(len(trueBytes), ownFactor, 100)
	assert.InDeltaSlice(t, trueBytes, fit.Bytes, 0.1)
	assert.Greater(t, fit.Explained, 0.99)

	p.AddFunction([]Sum{{Bytes: 100}, {Terms: []int32{0}, Bytes: 1e6}})
	assert.InDeltaSlice(t, trueBytes, p.FitLinear(len(trueBytes), ownFactor, 100).Bytes, 1)
}

// The expected values come from the textbook's normal equations, with the function's own code as one more unknown.
func TestRefineGivesThePosteriorMean(t *testing.T) {
	terms := []Term{{Prior: 40, Deviation: 20}, {Prior: 0, Deviation: 16}, {Prior: 100, Deviation: 30}}
	sums := []Sum{{Bytes: 500}, {Terms: []int32{0, 1}, Bytes: 570}, {Terms: []int32{1, 2, 2}, Bytes: 660}, {Terms: []int32{0, 1}, Bytes: 574}}
	p := Problem{Terms: terms}
	p.AddFunction(sums)
	got := []float64{terms[0].Prior, terms[1].Prior, terms[2].Prior}
	p.Refine(got)

	noise, ownCode := leastNoise+noiseShare*sums[0].Bytes, len(terms)
	a, b := mat.NewDense(len(terms)+len(sums), len(terms)+1, nil), mat.NewVecDense(len(terms)+len(sums), nil)
	for i, term := range terms {
		a.Set(i, i, 1/term.Deviation)
		b.SetVec(i, term.Prior/term.Deviation)
	}
	for i, sum := range sums {
		row := len(terms) + i
		a.Set(row, ownCode, 1/noise)
		for _, term := range sum.Terms {
			a.Set(row, int(term), a.At(row, int(term))+1/noise)
		}
		b.SetVec(row, sum.Bytes/noise)
	}
	var want mat.VecDense
	require.NoError(t, want.SolveVec(a, b))
	assert.InDeltaSlice(t, want.RawVector().Data[:ownCode], got, 1e-6)
}
