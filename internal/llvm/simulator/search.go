package simulator

// This file searches for the formula's best weights. A program's size is a step function of the weights, so it has
// no gradient. Evolution strategies follow that of its mean over small random changes to them instead.

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/llvm/formula"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// changeSize is the standard deviation of a trial's change to one weight.
const changeSize = 0.12

// Search returns a policy near start under which the projects are smaller.
func (s *Simulator) Search(ctx context.Context, start formula.Weights, steps int, random *rand.Rand) (formula.Weights, error) {
	const (
		firstRate = 0.03 // how far a weight moves in one step
		pull      = 0.1  // back to the start, for each unit of distance
		fewCalls  = 2000 // which halve the steps: a small corpus cannot show much
	)
	calls := float64(len(s.Features()))
	trust := calls / (calls + fewCalls)

	w := slices.Clone(start)
	evolution := learn.Evolution{Momentum: 0.7, Memory: 0.9}
	for step := range steps {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		rate := firstRate * (1 - float64(step)/float64(steps))
		for i, change := range evolution.Step(s.try(w, random)) {
			w[i] += rate * (trust*change/changeSize - pull*(w[i]-start[i]))
		}
	}
	return w, nil
}

// try returns a generation of trials around some weights. Each project tries changes of its own.
func (s *Simulator) try(w formula.Weights, random *rand.Rand) (trials []learn.Trial) {
	const leastTrials = 24
	changed := make([]float64, len(w))
	for _, p := range s.projects {
		deviations := floats.ScaleTo(make([]float64, len(w)), changeSize, p.bearing)
		for range 1 + leastTrials/len(s.projects) {
			trial := learn.NewTrial(deviations, random)
			with := p.run(floats.AddTo(changed, w, trial.Change))
			without := p.run(floats.SubTo(changed, w, trial.Change))
			// This lies between counting bytes, which only large programs would decide,
			// and percentages, where a tiny one has too much say.
			trial.Gain = (without - with) / math.Sqrt(p.bytes)
			trials = append(trials, trial)
		}
	}
	return trials
}
