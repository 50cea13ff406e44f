package rl

// Where one reward covers hundreds of decisions, reversing a few at random changes it by less than its noise,
// and the policy gradient learns slowly. Evolution strategies (Salimans et al., 2017) perturb the weights instead,
// which changes all the decisions of one sort together.
//
// They get one number from each rollout, so they can afford only a few dimensions. They search the network's
// linear shortcut, and leave the layers that imitate the heuristic as they are.

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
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
	weights, biases := a.searched()
	return rolloutsPerWeight * (len(weights) + len(biases))
}

// A Mutation is a change to the weights that evolution searches.
type Mutation []float32

// searched returns those weights, which share the policy's memory.
func (a *Agent) searched() (weights, biases []float32) {
	n := a.policy
	part := func(constant *graph.Node) []float32 { return n.Weights[n.Offset(constant):][:constant.Len()] }
	return part(n.shortcut.Weights), part(n.shortcut.Biases)
}

// NewMutation draws a mutation. They get smaller as training goes on.
func (a *Agent) NewMutation(progress float64, random *rand.Rand) Mutation {
	deviation := a.actions.mutationSize(progress)
	weights, biases := a.searched()
	inputs := len(weights) / len(biases)
	const biasShare = 0.5
	var m Mutation
	for range weights {
		m = append(m, float32(random.NormFloat64()*deviation/math.Sqrt(float64(inputs))))
	}
	for range biases {
		m = append(m, float32(random.NormFloat64()*deviation*biasShare))
	}
	return m
}

func (a *Agent) mutate(m Mutation, times float64) {
	weights, biases := a.searched()
	for i := range weights {
		weights[i] += float32(times) * m[i]
	}
	for i := range biases {
		biases[i] += float32(times) * m[len(weights)+i]
	}
}

// Mutant returns the greedy policy with a mutation added, if sign is 1, or taken away, if it is -1.
func (a *Agent) Mutant(m Mutation, sign float64) *graph.Graph {
	saved := slices.Clone(a.policy.Weights)
	defer copy(a.policy.Weights, saved)
	a.mutate(m, sign)
	return a.Greedy()
}

// Evolve moves the policy toward the better mutants. Gains has, for each mutation, the reward
// with it added less the reward with it taken away, both on the same work.
func (a *Agent) Evolve(mutations []Mutation, gains []float64, progress float64) {
	norm := 0.0
	for _, gain := range gains {
		norm = math.Hypot(norm, gain)
	}
	if norm == 0 {
		return
	}
	// Dividing by the norm makes the step as long as one mutation, whatever the scale of the rewards.
	const firstRate = 0.5
	rate := firstRate * (1 - progress)
	for i, m := range mutations {
		a.mutate(m, rate*gains[i]/norm)
	}
}
