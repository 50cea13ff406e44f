package simulator

// A program's size is a step function of the weights, so it has no gradient. Evolution strategies
// (Salimans et al., 2017) follow that of its mean over small random changes to them instead.

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/llvm/formula"
)

// Search returns a policy near start under which the projects are smaller.
func (s *Simulator) Search(ctx context.Context, start formula.Weights, steps int, random *rand.Rand) (formula.Weights, error) {
	const (
		firstRate = 0.03
		momentum  = 0.7
		memory    = 0.9  // of the mean length of a gradient
		pull      = 0.1  // back to the start, for each unit of distance
		fewCalls  = 2000 // which halve the steps: a small corpus cannot show much
	)
	calls := float64(s.Calls())
	trust := calls / (calls + fewCalls)

	w := slices.Clone(start)
	velocity := make([]float64, len(w))
	meanSquare := 0.0
	for step := range steps {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		gradient := s.gradient(w, random)
		square := floats.Dot(gradient, gradient) / float64(len(w))
		if meanSquare == 0 {
			meanSquare = square
		}
		meanSquare = memory*meanSquare + (1-memory)*square
		if meanSquare == 0 {
			continue // no change has made a difference yet
		}
		rate := firstRate * (1 - float64(step)/float64(steps))
		for i := range w {
			velocity[i] = momentum*velocity[i] + (1-momentum)*gradient[i]/math.Sqrt(meanSquare)
			w[i] -= rate * (trust*velocity[i] + pull*(w[i]-start[i]))
		}
	}
	return w, nil
}

// gradient estimates the direction in which the projects grow. Each tries its own changes, in both directions.
func (s *Simulator) gradient(w formula.Weights, random *rand.Rand) []float64 {
	const deviation, leastTrials = 0.12, 24
	gradient := make([]float64, len(w))
	change, changed := make([]float64, len(w)), make([]float64, len(w))
	trials := 1 + leastTrials/len(s.projects)
	for _, p := range s.projects {
		// Between counting bytes, which only large programs would decide, and percentages, where a tiny one has too much say.
		weight := 1 / math.Sqrt(p.bytes)
		clear(change)
		for range trials {
			for _, i := range p.weights {
				change[i] = deviation * random.NormFloat64()
			}
			with := p.run(floats.AddTo(changed, w, change))
			without := p.run(floats.SubTo(changed, w, change))
			floats.AddScaled(gradient, weight*(with-without), change)
		}
	}
	return gradient
}
