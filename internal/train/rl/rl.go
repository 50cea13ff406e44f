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
	// Horizon is what a checkpoint needs besides the state of [Agent.Learners].
	Horizon Horizon

	actions          actions
	policy, baseline *network
}

// baselineHidden is small, since siblings explain most of a reward, and the baseline only what they leave.
var baselineHidden = []int{16}

// NewAgent returns an untrained agent. The heuristic's episodes show it the scale of each feature, and the kind of decision.
func NewAgent(heuristic *episode.Set, hidden []int, random *rand.Rand) (_ *Agent, err error) {
	defer graph.Recover(&err)
	layout, actions := newLayout(heuristic, random), newActions(heuristic)
	policy := layout.newNetwork(hidden, actions.outputs(), random)
	return &Agent{actions: actions, policy: policy, baseline: layout.newNetwork(baselineHidden, 1, random)}, nil
}

// Learners returns those of the policy and of the baseline.
func (a *Agent) Learners() []*learn.Learner {
	return []*learn.Learner{a.policy.Learner, a.baseline.Learner}
}

// Weights returns the policy's present weights, which change as it learns.
func (a *Agent) Weights() []float32 { return a.policy.Weights }

// Decision describes what the agent takes the decision to be, as in "one of 1, 2 and 4".
func (a *Agent) Decision() string { return a.actions.String() }

// Ranges returns the values that each feature took under the heuristic.
func (a *Agent) Ranges() []learn.Range { return a.policy.layout.ranges }

// Imitate fits the policy to the heuristic's decisions, but leaves it in some doubt, so that it explores.
// If none of them is among its own options, it stays indifferent.
func (a *Agent) Imitate(ctx context.Context, heuristic *episode.Set, random *rand.Rand) error {
	const doubt = 0.2 // the share of probability that is spread over all the options
	samples := a.policy.encode(heuristic.Decisions, a.actions)
	if len(samples) == 0 {
		return nil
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
