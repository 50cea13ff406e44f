// Package rl improves a policy from the rewards in logs, for any kind of decision.
//
// An [Agent] starts by imitating a heuristic. It then hands out models that explore, and learns
// from the episodes that they produce: by a policy gradient (gradient.go), or by evolution
// strategies (evolve.go) where one reward covers very many decisions.
// A [Teacher] learns what it can from logs that already exist, with no new episodes.
//
// The parts that they share are the network (network.go), the distribution over decisions that its
// scores stand for (actions.go), and the judging of a decision by the rewards after it (advantage.go).
package rl

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// An Agent is a policy in training. It is not safe for concurrent use.
type Agent struct {
	// Policy and Baseline hold all the weights, for a checkpoint.
	Policy, Baseline *learn.Learner
	// Horizon is the rest of what a checkpoint needs.
	Horizon Horizon

	layout           *layout
	actions          actions
	policy, baseline *network
}

// baselineHidden is small, since siblings explain most of a reward, and the baseline only what they leave.
var baselineHidden = []int{16}

// NewAgent returns an untrained agent. The heuristic's episodes show it the scale of each feature, and the kind of decision.
func NewAgent(heuristic *episode.Set, hidden []int, random *rand.Rand) (_ *Agent, err error) {
	defer graph.Recover(&err)
	a := &Agent{layout: newLayout(heuristic, random), actions: newActions(heuristic)}
	a.policy, err = a.layout.newNetwork(hidden, a.actions.outputs(), random)
	if err != nil {
		return nil, err
	}
	a.baseline, err = a.layout.newNetwork(baselineHidden, 1, random)
	if err != nil {
		return nil, err
	}
	a.Policy, a.Baseline = a.policy.Learner, a.baseline.Learner
	return a, nil
}

// Decision describes what the agent takes the decision to be, as in "one of 1, 2 and 4".
func (a *Agent) Decision() string { return a.actions.String() }

// Ranges returns the values that each feature took under the heuristic.
func (a *Agent) Ranges() []learn.Range { return a.layout.ranges }

// Imitate fits the policy to the heuristic's decisions, but leaves it in some doubt, so that it explores.
// If none of them is among its own options, it stays indifferent.
func (a *Agent) Imitate(ctx context.Context, heuristic *episode.Set, random *rand.Rand) error {
	const doubt = 0.2 // the share of probability that is spread over all the options
	samples, err := a.policy.encode(heuristic, a.actions)
	if err != nil || len(samples) == 0 {
		return err
	}
	return a.policy.fit(ctx, samples, random, func(s *sample, scores, slopes []float64) {
		a.actions.imitate(scores, s.action, doubt, slopes)
	})
}

// Greedy returns a model that always takes the best decision under some weights, which are laid out as the policy's are.
func (a *Agent) Greedy(weights []float32) *graph.Graph {
	defer copy(a.policy.Weights, slices.Clone(a.policy.Weights))
	copy(a.policy.Weights, weights)
	return a.policy.model(a.actions.decide)
}
