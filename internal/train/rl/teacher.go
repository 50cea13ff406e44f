package rl

// This file learns from logs alone. They show the reward of the decision that was taken, and of no other.
// To find better decisions in them, a teacher fits three models:
//
//   - The behaviour: how likely each option was to be tried, given the features.
//   - The baseline: the return to expect, whatever was tried.
//   - The effects: how much each option adds to that. An effect is measured from the mean over the behaviour,
//     so an option that was seldom tried counts as much as the usual one (the R-learner of Nie and Wager, 2021).
//
// Its decision is the option of greatest effect, among those that the logs try often enough to judge.
//
// Effects can be found in any noise. So they are fitted twice, each time on half of the episodes, and checked
// on the other half with a doubly robust estimate (Dudík et al., 2011): the predicted gain, plus each error
// of prediction divided by the probability of the option that showed it.

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// A Teacher knows better decisions than those in some logs. It is not safe for concurrent use.
type Teacher struct {
	// Gain is the estimated reward of a teacher's decision, less that of the logs' usual decision in the same place.
	Gain, StandardError float64
	// Explored is the share of the logged decisions that were not the usual ones.
	Explored float64

	layout    *layout
	options   *categorical
	behaviour *network
	effects   [2]*network // each from one half of the episodes
	meanStake float64
}

// leastProbability is how often an option must be tried in some place for its reward there to be known.
const leastProbability = 0.005

var teacherHidden = []int{48, 24}

// NewTeacher learns from the episodes of some logs, which have rewards.
func NewTeacher(ctx context.Context, set *episode.Set, random *rand.Rand) (_ *Teacher, err error) {
	defer graph.Recover(&err)
	t := &Teacher{layout: newLayout(set, random), options: newOptions(set)}
	t.behaviour = t.layout.newNetwork(teacherHidden, t.options.outputs(), random)
	samples := t.behaviour.encode(set.Decisions, t.options)
	if len(samples) == 0 || len(t.options.values) == 1 {
		return t, nil
	}
	if err := t.fitBehaviour(ctx, samples, random); err != nil {
		return nil, err
	}

	var horizon Horizon
	horizon.extend(set, samples, t.behaviour, func(s *sample, scores, slopes []float64) {
		t.options.logProb(scores, s.action, 0, slopes)
	})
	unit := horizon.compareWithSiblings(samples)
	if unit == 0 {
		return t, nil
	}
	// A second baseline fits what the first has left, at that much finer a scale.
	for range 2 {
		baseline := t.layout.newNetwork(teacherHidden, 1, random)
		if err := baseline.fit(ctx, samples, random, baselineLoss); err != nil {
			return nil, err
		}
		learn.Predict(baseline.Learner, samples, subtractBaseline)
		unit *= standardize(samples)
	}

	const enoughClusters = 20 // for the spread of their gains to mean anything
	halves, clusters := horizon.split(samples)
	if clusters < enoughClusters {
		return t, nil
	}
	for i, half := range halves {
		t.effects[i] = t.layout.newNetwork(teacherHidden, t.options.outputs(), random)
		if err := t.effects[i].fit(ctx, half, random, effectLoss); err != nil {
			return nil, err
		}
	}
	t.estimateGain(halves, clusters)
	t.Gain *= unit
	t.StandardError *= unit
	return t, nil
}

// newOptions returns the decisions that logs show. Those with many values are rounded to a few.
func newOptions(set *episode.Set) *categorical {
	options := &categorical{decision: set.Schema.Label.Spec}
	if set.Schema.Mask.Found() {
		return options
	}
	shown := decisions(set)
	options.values = slices.Compact(slices.Clone(shown))
	if len(options.values) <= 2*maxValues {
		return options
	}
	// Take the quantiles of the distinct values too, or a heuristic's one usual value would crowd out the rest.
	distinct := options.values
	options.values, options.rounds = nil, true
	for i := range maxValues {
		share := (float64(i) + 0.5) / maxValues
		options.values = append(options.values, shown[int(share*float64(len(shown)))], distinct[int(share*float64(len(distinct)))])
	}
	slices.Sort(options.values)
	options.values = slices.Compact(options.values)
	return options
}

// fitBehaviour learns how likely the logging policy was to try each option, and notes that in each sample.
func (t *Teacher) fitBehaviour(ctx context.Context, samples []*sample, random *rand.Rand) error {
	err := t.behaviour.fit(ctx, samples, random, func(s *sample, scores, slopes []float64) {
		t.options.imitate(scores, s.action, 0, slopes)
	})
	learn.Predict(t.behaviour.Learner, samples, func(s *sample, scores, _ []float64) {
		s.behaviour = probabilities(scores)
		if s.action.option != floats.MaxIdx(s.behaviour) {
			t.Explored += 1 / float64(len(samples))
		}
	})
	return err
}

// split numbers the clusters of decisions whose returns may share rewards, and deals whole clusters into two halves.
func (h *Horizon) split(samples []*sample) (halves [2][]*sample, clusters int) {
	const horizons = 8 // in a cluster, so that few returns reach into the next
	type stretch struct{ episode, part int }
	numbers := make(map[stretch]int)
	for _, s := range samples {
		key := stretch{episode: s.Episode.Index}
		if !h.Final {
			key.part = s.Step / (1 + horizons*min(h.Steps, s.Episode.Len))
		}
		if _, ok := numbers[key]; !ok {
			numbers[key] = len(numbers)
		}
		s.cluster = numbers[key]
		halves[s.cluster%2] = append(halves[s.cluster%2], s)
	}
	return halves, len(numbers)
}

// effectError returns by how much the effects overshoot a sample's advantage.
func effectError(s *sample, effects []float64) float64 {
	return effects[s.action.option] - floats.Dot(s.behaviour, effects) - s.advantage
}

// effectLoss is half the square of [effectError].
func effectLoss(s *sample, effects, slopes []float64) {
	residual := effectError(s, effects)
	floats.AddScaled(slopes, -residual, s.behaviour)
	slopes[s.action.option] += residual
}

// choose returns the best option, and how much better it is than the next.
func choose(behaviour, effects []float64) (best int, stake float64) {
	best = floats.MaxIdx(behaviour)
	for i, p := range behaviour {
		if p >= leastProbability && effects[i] > effects[best] {
			best = i
		}
	}
	stake = math.Inf(1)
	for i, p := range behaviour {
		if p >= leastProbability && i != best {
			stake = min(stake, effects[best]-effects[i])
		}
	}
	if math.IsInf(stake, 1) {
		return best, 0
	}
	return best, stake
}

// estimateGain checks each model of the effects on the half that it has not seen.
func (t *Teacher) estimateGain(halves [2][]*sample, clusters int) {
	gains, sizes := make([]float64, clusters), make([]float64, clusters)
	count := float64(len(halves[0]) + len(halves[1]))
	for i, half := range halves {
		learn.Predict(t.effects[1-i].Learner, half, func(s *sample, effects, _ []float64) {
			best, stake := choose(s.behaviour, effects)
			usual := floats.MaxIdx(s.behaviour)
			gain := effects[best] - effects[usual]
			correction := -effectError(s, effects) / s.behaviour[s.action.option]
			if s.action.option == best {
				gain += correction
			}
			if s.action.option == usual {
				gain -= correction
			}
			gains[s.cluster] += gain
			sizes[s.cluster]++
			t.meanStake += stake / count
		})
	}
	t.Gain = floats.Sum(gains) / count
	// The clusters are independent, so the error comes from how far each is from the mean gain.
	floats.AddScaled(gains, -t.Gain, sizes)
	t.StandardError = floats.Norm(gains, 2) / count
}

// Improves reports whether the teacher's gain is beyond chance.
func (t *Teacher) Improves() bool {
	const deviations = 3 // pure noise passes about once in 700 times, and its model is far worse than the heuristic
	return t.Gain > deviations*t.StandardError
}

// Advice is what to learn from one row.
type Advice struct {
	Decision float64
	// Weight is about 1 on average, and larger where the decision matters more.
	Weight float64
}

// Advise returns the teacher's decision for each of some rows. It keeps the logged one where there is no choice.
func (t *Teacher) Advise(rows [][]byte) []Advice {
	decisions, advice := make([]episode.Decision, len(rows)), make([]Advice, len(rows))
	for i, row := range rows {
		decisions[i] = episode.Decision{Step: i, Row: row}
		advice[i] = Advice{Decision: t.layout.schema.Label.Value(row), Weight: 1}
	}
	samples := t.behaviour.encode(decisions, t.options)
	effects := make([][]float64, len(rows))
	learn.Predict(t.behaviour.Learner, samples, func(s *sample, scores, _ []float64) {
		s.behaviour = probabilities(scores)
		effects[s.Step] = make([]float64, len(scores))
	})
	for _, model := range t.effects {
		learn.Predict(model.Learner, samples, func(s *sample, scores, _ []float64) {
			floats.AddScaled(effects[s.Step], 1/float64(len(t.effects)), scores)
		})
	}
	for _, s := range samples {
		const leastWeight, mostWeight = 0.25, 10
		best, stake := choose(s.behaviour, effects[s.Step])
		a := &advice[s.Step]
		a.Weight = min(leastWeight+(1-leastWeight)*stake/max(t.meanStake, math.SmallestNonzeroFloat32), mostWeight)
		legal := t.layout.legal(s.Row)
		switch {
		case best == s.action.option, len(legal) > learn.Batch:
		case t.options.values == nil:
			a.Decision = float64(legal[best])
		default:
			a.Decision = t.options.values[best]
		}
	}
	return advice
}
