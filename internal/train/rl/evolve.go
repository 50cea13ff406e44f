package rl

// This file improves a policy by evolution strategies.
//
// Where one reward covers hundreds of decisions, reversing a few at random changes it by less than its noise,
// and the policy gradient learns slowly. Evolution strategies perturb the weights instead,
// which changes all the decisions of one sort together.
//
// They get one number from each rollout, so they can afford only a few dimensions. They search the network's
// linear shortcut, and leave the layers that imitate the heuristic as they are.

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// HasFewRewards reports whether each run in a set has only a few rewards, each for very many decisions.
// Only then can evolution strategies do better than the policy gradient.
func HasFewRewards(set *episode.Set) bool {
	const fewEpisodes, longEpisode = 4, 128
	episodes := len(set.Episodes)
	return !set.Dense && episodes <= fewEpisodes*len(set.Runs) && set.Usable >= longEpisode*episodes
}

// EvolutionLimit returns how many rollouts to give to evolution strategies, where [HasFewRewards] holds.
// By then they have found what a linear change can give. It is 0 for a choice whose rewards have no noise:
// there the policy gradient is as quick, and goes further.
func (a *Agent) EvolutionLimit(isNoisy bool) int {
	const rolloutsPerWeight = 50
	_, isAmount := a.actions.(*amount)
	if !isNoisy && !isAmount {
		return 0
	}
	shortcut := a.policy.shortcut
	return rolloutsPerWeight * (shortcut.Weights.Len() + shortcut.Biases.Len())
}

// NewTrial draws a change to the shortcut's weights. The changes get smaller as training goes on.
func (a *Agent) NewTrial(progress float64, random *rand.Rand) learn.Trial {
	deviations := make([]float64, len(a.policy.Weights))
	set := func(constant *graph.Node, deviation float64) {
		floats.AddConst(deviation, deviations[a.policy.Offset(constant):][:constant.Len()])
	}
	// The changes to the weights of all the inputs add up to a change of this size in a score.
	size := a.actions.mutationSize(progress)
	const biasShare = 0.5
	shortcut := a.policy.shortcut
	set(shortcut.Weights, size/math.Sqrt(float64(shortcut.Weights.Dim(0))))
	set(shortcut.Biases, size*biasShare)
	return learn.NewTrial(deviations, random)
}

// mutated returns the policy's weights with a multiple of a change added.
func (a *Agent) mutated(change []float64, times float64) []float32 {
	weights := slices.Clone(a.policy.Weights)
	for i := range weights {
		weights[i] += float32(times * change[i])
	}
	return weights
}

// Mutant returns the greedy policy with a trial's change added, if sign is 1, or taken away, if it is -1.
func (a *Agent) Mutant(trial learn.Trial, sign float64) *graph.Graph {
	return a.Greedy(a.mutated(trial.Change, sign))
}

// Evolve moves the policy toward the mutants that did better.
func (a *Agent) Evolve(trials []learn.Trial, progress float64) {
	const firstRate = 0.5
	step := new(learn.Evolution).Step(trials)
	copy(a.policy.Weights, a.mutated(step, firstRate*(1-progress)))
}
