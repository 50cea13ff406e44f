package rl

// This file judges each decision by its return: the rewards from its own up to a horizon. Its advantage is
// how much that exceeds what was to be expected, whatever the decision. Two things say what to expect:
//
//   - The siblings' returns from the same step. They take out how large or how hot a function happens to be.
//   - A learned baseline, which predicts the rest from the features.
//
// Neither depends on the decision, so they reduce the noise in a gradient and do not bias it.
//
// A horizon that is too short makes a policy greedy. One that is too long buries each decision in the luck of
// all those after it. So the horizon starts at nothing, and grows when the episodes show that decisions matter later.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Horizon says which later rewards count toward a decision. The zero Horizon counts none.
type Horizon struct {
	// Steps is how many of the next decisions' rewards count, and Final whether the episode's last does too.
	Steps int  `json:"steps"`
	Final bool `json:"final"`
	// Evidence has an entry for each of the bands of later rewards, and then one for the final reward.
	Evidence [len(bands) + 1]evidence `json:"evidence"`
}

// A band is a range of distances from a decision. If rewards there depend on the decision,
// the horizon goes somewhat beyond it, because effects that fade are found last.
type band struct{ from, to, horizon int }

const wholeEpisode = 1 << 30

var bands = [...]band{
	{from: 1, to: 2, horizon: 2},
	{from: 2, to: 5, horizon: 8},
	{from: 5, to: 17, horizon: 32},
	{from: 17, to: 65, horizon: 128},
	{from: 65, to: wholeEpisode, horizon: wholeEpisode},
}

// evidence tests whether some rewards depend on decisions. It sums the gradient that they
// would give to each weight of a linear policy. If they do not, each sum is a random walk.
type evidence struct {
	Sums    []float64 `json:"sums"`
	Squares []float64 `json:"squares"`
}

func (e *evidence) add(gradient []float64, reward float64) {
	if len(e.Sums) != len(gradient) || len(e.Squares) != len(gradient) {
		e.Sums, e.Squares = make([]float64, len(gradient)), make([]float64, len(gradient))
	}
	for i, g := range gradient {
		e.Sums[i] += g * reward
		e.Squares[i] += g * reward * g * reward
	}
}

func (e *evidence) isSignificant() bool {
	const deviations = 5 // high, since there are many sums and they are looked at many times
	for i := range min(len(e.Sums), len(e.Squares)) {
		if math.Abs(e.Sums[i]) > deviations*math.Sqrt(e.Squares[i]) {
			return true
		}
	}
	return false
}

// laterRewards returns the rewards that each of a Horizon's tests is about, less those of the siblings.
func laterRewards(d episode.Decision) (rewards [len(bands) + 1]float64) {
	e := d.Episode
	for i, b := range bands {
		own, siblings := e.Between(d.Step+b.from, d.Step+b.to)
		rewards[i] = own - siblings
	}
	if d.Step < e.Len-1 {
		own, siblings := e.Final()
		rewards[len(bands)] = own - siblings
	}
	return rewards
}

// extend adds the evidence of some samples. LogProb sets slopes to the gradient
// of the log probability of a sample's action, under the policy that took it.
func (h *Horizon) extend(set *episode.Set, samples []*sample, policy *network, logProb loss) {
	if !set.Dense {
		h.Final = h.Final || set.Rewarded // there is no other reward
		return
	}
	// Without siblings, at least take out the mean.
	var means [len(bands) + 1]float64
	for _, s := range samples {
		for i, reward := range laterRewards(s.Decision) {
			means[i] += reward / float64(len(samples))
		}
	}
	inputs, outputs := len(policy.Inputs), len(policy.Outputs)
	gradient := make([]float64, (inputs+1)*outputs)
	learn.Predict(policy.Learner, samples, func(s *sample, scores, slopes []float64) {
		logProb(s, scores, slopes)
		clear(gradient)
		for i, slope := range slopes {
			weights := gradient[i%outputs*(inputs+1):]
			for j, x := range s.Encoded[i/outputs*inputs:][:inputs] {
				weights[j] += slope * float64(x)
			}
			if s.slots == 1 { // a bias that all the candidates share has no gradient but rounding errors
				weights[inputs] = slope
			}
		}
		for i, reward := range laterRewards(s.Decision) {
			h.Evidence[i].add(gradient, reward-means[i])
		}
	})
	for i, b := range bands {
		if h.Evidence[i].isSignificant() {
			h.Steps = max(h.Steps, b.horizon)
		}
	}
	h.Final = h.Final || h.Evidence[len(bands)].isSignificant()
}

// returns gives a decision's return, and the mean of its siblings' from the same step.
func (h *Horizon) returns(d episode.Decision) (own, siblings float64) {
	e := d.Episode
	end := d.Step + 1 + h.Steps
	own, siblings = e.Between(d.Step, end)
	if h.Final || end >= e.Len {
		ownFinal, siblingsFinal := e.Final()
		own += ownFinal
		siblings += siblingsFinal
	}
	return own, siblings
}

// compareWithSiblings sets each sample's advantage to its return, less as much of its siblings' as predicts it.
// That is all of it where steps match one for one, and none where siblings soon go their own ways.
// The advantages end with a mean of 0 and a deviation of 1. It returns their former deviation.
func (h *Horizon) compareWithSiblings(samples []*sample) float64 {
	own, siblings := make([]float64, len(samples)), make([]float64, len(samples))
	compared := make([]float64, len(samples)) // 1 or 0, as a weight
	for i, s := range samples {
		own[i], siblings[i] = h.returns(s.Decision)
		compared[i] = float64(spec.Bit(s.Episode.HasSiblings()))
	}
	usual := stat.Mean(own, nil)
	intercept, slope := usual, 0.0
	if slices.Contains(compared, 1) {
		a, b := stat.LinearRegression(siblings, own, compared, false)
		if b > 0 { // and not NaN
			intercept, slope = a, b
		}
	}
	for i, s := range samples {
		s.advantage = own[i] - usual
		if compared[i] == 1 {
			s.advantage = own[i] - intercept - slope*siblings[i]
		}
	}
	return standardize(samples)
}

// standardize gives the advantages a mean of 0 and a deviation of 1, unless all are equal.
// It returns their former deviation.
func standardize(samples []*sample) float64 {
	advantages := make([]float64, len(samples))
	for i, s := range samples {
		advantages[i] = s.advantage
	}
	mean, deviation := stat.PopMeanStdDev(advantages, nil)
	for _, s := range samples {
		s.advantage -= mean
		if deviation > 0 {
			s.advantage /= deviation
		}
	}
	return deviation
}

// baselineLoss is the squared error of a baseline, whose prediction is the mean score of a sample's slots.
func baselineLoss(s *sample, scores, slopes []float64) {
	residual := stat.Mean(scores, nil) - s.advantage
	for i := range slopes {
		slopes[i] = residual / float64(len(slopes))
	}
}

// subtractBaseline takes a baseline's prediction from a sample's advantage.
func subtractBaseline(s *sample, scores, _ []float64) { s.advantage -= stat.Mean(scores, nil) }
