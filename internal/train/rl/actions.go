package rl

// This file says what a network's scores mean for each kind of decision, and works out the kind from the
// heuristic's decisions. It has the choice among a few options, and amount.go has the choice of any number.

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// actions is a kind of decision, with the distribution over its values that a network's scores stand for.
// Progress, from 0 to 1, is how much of training is done.
type actions interface {
	fmt.Stringer
	// outputs returns the number of scores in a slot.
	outputs() int
	// parse returns the action that a logged decision was, unless it left no choice or was not a legal one.
	parse(decision float64, legal []int) (_ action, ok bool)

	// decide returns the likeliest decision.
	decide(scores *graph.Node) *graph.Node
	// perturb adds noise to the scores, so that decide draws from the distribution.
	// Uniform has a number between 0 and 1 for each score.
	perturb(scores, uniform *graph.Node, progress float64) *graph.Node

	// mutationSize returns the deviation by which evolution should change a score.
	mutationSize(progress float64) float64

	// logProb returns the log probability of an action, up to a constant, and sets slopes to its gradient.
	logProb(scores []float64, a action, progress float64, slopes []float64) float64
	// imitate sets slopes to the gradient of a loss that is least if a is the likeliest action.
	// Doubt is the share of the probability that should go to actions at random.
	imitate(scores []float64, a action, doubt float64, slopes []float64)
	// addBarrier adds to slopes the gradient of a penalty for neglecting an option: weight·KL(uniform, policy).
	addBarrier(scores []float64, weight float64, slopes []float64)
}

// An action is a decision in terms of the scores.
type action struct {
	option int // of a categorical decision: the index of its score
	// Of an amount: the score that gives it, and the range of the scores that are rounded or clamped to it.
	score, low, high float64
}

// maxValues is the most values that a heuristic may show for its decision to be a choice among them, not an amount.
const maxValues = 16

// newActions returns the kind of decision that a heuristic's episodes show.
func newActions(heuristic *episode.Set) actions {
	schema := heuristic.Schema
	decision := schema.Label.Spec
	shown := decisions(heuristic)
	values := slices.Compact(slices.Clone(shown))
	isZeroOrOne := !slices.ContainsFunc(values, func(v float64) bool { return v != 0 && v != 1 })
	switch {
	case schema.Mask.Found():
		return &categorical{decision: decision}
	case len(schema.Point.Choices) > 0:
		values = nil
		for _, choice := range schema.Point.Choices {
			values = append(values, float64(choice))
		}
		return &categorical{decision: decision, values: values}
	case schema.Point.Kind == policies.YesNo, isZeroOrOne && (len(values) == 2 || !decision.Type.IsFloat()):
		return &categorical{decision: decision, values: []float64{0, 1}}
	case !decision.Type.IsFloat() && len(values) > 1 && len(values) <= maxValues:
		return &categorical{decision: decision, values: values}
	}
	return newAmount(decision, shown)
}

// decisions returns the values of a set's decisions, in order of size.
func decisions(set *episode.Set) []float64 {
	values := make([]float64, len(set.Decisions))
	for i, d := range set.Decisions {
		values[i] = set.Schema.Label.Value(d.Row)
	}
	slices.Sort(values)
	return values
}

// A categorical decision is one of a few values, or one of the legal candidates.
// Each option has a score, and the probabilities are their softmax.
type categorical struct {
	decision spec.Spec
	values   []float64 // nil for candidates
	rounds   bool      // any other decision counts as the nearest value
}

func (c *categorical) String() string {
	switch {
	case c.values == nil:
		return "one of the candidates that the mask allows"
	case slices.Equal(c.values, []float64{0, 1}):
		return "yes or no"
	}
	words := make([]string, len(c.values))
	for i, v := range c.values {
		words[i] = fmt.Sprintf("%.0f", v)
	}
	return "one of " + strings.Join(words, ", ")
}

func (c *categorical) outputs() int { return max(1, len(c.values)) }

func (c *categorical) parse(decision float64, legal []int) (action, bool) {
	if c.values == nil {
		option := slices.Index(legal, int(decision))
		return action{option: option}, option >= 0 && len(legal) > 1
	}
	if c.rounds {
		return action{option: floats.NearestIdx(c.values, decision)}, true
	}
	option := slices.Index(c.values, decision)
	return action{option: option}, option >= 0
}

func (c *categorical) decide(scores *graph.Node) *graph.Node {
	best := graph.Reduce(graph.OpArgMax, scores)
	if c.values != nil {
		values := make([]int64, len(c.values))
		for i, v := range c.values {
			values[i] = int64(v)
		}
		best = graph.Gather(graph.ConstOf(values, len(values)), best)
	}
	return graph.Reshape(graph.Cast(best, c.decision.Type), c.decision.Shape...)
}

// perturb adds Gumbel noise, after which the largest score is a draw from the softmax.
func (c *categorical) perturb(scores, uniform *graph.Node, _ float64) *graph.Node {
	exponential := graph.Sub(uniform.Scalar(0), graph.Unary(graph.OpLog, uniform))
	return graph.Sub(scores, graph.Unary(graph.OpLog, exponential))
}

func (c *categorical) mutationSize(progress float64) float64 {
	const first, last = 2, 1.0 // it takes about 2 to overturn an imitated choice
	return first * math.Pow(last/first, progress)
}

// probabilities returns the softmax of scores.
func probabilities(scores []float64) []float64 {
	p := make([]float64, len(scores))
	learn.Softmax(p, scores)
	return p
}

func (c *categorical) logProb(scores []float64, a action, _ float64, slopes []float64) float64 {
	loss := learn.CrossEntropy(scores, a.option, slopes)
	floats.Scale(-1, slopes)
	return -loss
}

// imitate uses the cross-entropy against a target that spreads the doubt evenly over all the options.
func (c *categorical) imitate(scores []float64, a action, doubt float64, slopes []float64) {
	for i, p := range probabilities(scores) {
		slopes[i] = p - doubt/float64(len(scores))
	}
	slopes[a.option] -= 1 - doubt
}

func (c *categorical) addBarrier(scores []float64, weight float64, slopes []float64) {
	for i, p := range probabilities(scores) {
		slopes[i] += weight * (p - 1/float64(len(scores)))
	}
}
