package learn

// This file is evolution strategies (Salimans et al., 2017), which raise a reward that has no gradient.
// The caller draws random changes to its weights, and tries each both added and taken away. The sum of
// the changes, each weighted by how much better it did when added, points toward a higher reward.

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/autodiff"
)

// A Trial is a random change to some weights, and what came of it.
type Trial struct {
	Change []float64
	// Gain is the reward with the change added, less the reward with it taken away, on the same work.
	Gain float64
}

// NewTrial draws a change with a standard deviation for each weight. A weight whose deviation is 0 stays as it is.
func NewTrial(deviations []float64, random *rand.Rand) Trial {
	change := make([]float64, len(deviations))
	for i, deviation := range deviations {
		if deviation != 0 {
			change[i] = deviation * random.NormFloat64()
		}
	}
	return Trial{Change: change}
}

// An Evolution turns one generation of trials after another into steps.
// The zero Evolution remembers nothing of earlier generations.
type Evolution struct {
	// Momentum is the share of the last step that goes into the next.
	// Memory is the share that the earlier generations have in what counts as a usual gain.
	Momentum, Memory float64

	step       []float64
	meanSquare float64 // of the length of a generation's vector of gains
}

// Step returns how to change the weights after a generation, which has at least one trial.
// The step is about as long as one trial's change, whatever the scale of the rewards.
func (e *Evolution) Step(trials []Trial) []float64 {
	square := 0.0
	for _, trial := range trials {
		square += trial.Gain * trial.Gain
	}
	if e.meanSquare == 0 { // No change has made a difference before.
		e.meanSquare = square
		e.step = make([]float64, len(trials[0].Change))
	}
	e.meanSquare = e.Memory*e.meanSquare + (1-e.Memory)*square
	floats.Scale(e.Momentum, e.step)
	for _, trial := range trials {
		if trial.Gain != 0 {
			floats.AddScaled(e.step, (1-e.Momentum)*trial.Gain/math.Sqrt(e.meanSquare), trial.Change)
		}
	}
	return e.step
}

// Matrix returns the constant of a given shape by which a model multiplies on the way to its decision, or nil if there is none.
// A policy that is a formula keeps its weights so.
func Matrix(g *graph.Graph, rows, columns int) []float64 {
	for _, n := range graph.Sort(autodiff.Fold(g).Outputs[0].Node) {
		if n.Op == graph.OpMatMul && n.Args[1].Op == graph.OpConst && slices.Equal(n.Args[1].Shape, []int{rows, columns}) {
			return slices.Clone(n.Args[1].Value.Floats)
		}
	}
	return nil
}
