package rl

// This file improves a policy by a policy gradient: it lets the policy decide at random, and makes the decisions
// likelier that earned more than expected. The method is proximal policy optimization (Schulman et al., 2017),
// in its form with a penalty. Each round takes some steps up
//
//	ratio·advantage - proximityWeight·KL(new, old) - barrierWeight·KL(uniform, new)
//
// where ratio is how much likelier an action has become since it was taken. The form with clipping
// would treat a rare large gain like a common small one, and a compiler's rewards are full of those.
//
// The last term stands where a bonus for entropy usually does. That lets an option which is bad on average
// die out before the network has found the few cases where it is good. Under this log barrier
// (Agarwal et al., 2021), an option is tried in inverse proportion to how much it loses.

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// Advantages have a deviation of 1, so these suit rewards of any scale.
// They were chosen on the passes in ../testdata.
const (
	proximityWeight = 0.1
	barrierWeight   = 0.15 // at first; it falls to 0
	maxRatio        = 4
	learningRate    = 0.002

	minibatch     = 256
	stepsPerRound = 64 // unless that takes less than one epoch, or more than mostEpochs
	mostEpochs    = 8
	leastBatches  = 4 // in an epoch, or a slow command's small rounds would hardly move the policy

	// A round with fewer of either gives too noisy a gradient for a full step.
	enoughDecisions = 8192
	enoughRewards   = 256
)

// Sufficiency returns the size of a set, as a share of what one round of learning should have.
func Sufficiency(set *episode.Set) float64 {
	share := float64(set.Usable) / enoughDecisions
	if !set.Dense {
		share = min(share, float64(len(set.Episodes))/enoughRewards)
	}
	return share
}

// Exploring returns the policy as a model that draws its decisions at random.
// Progress, from 0 to 1, is how much of training is done.
func (a *Agent) Exploring(progress float64, random *rand.Rand) *graph.Graph {
	return a.policy.model(func(scores *graph.Node) *graph.Node {
		return a.actions.decide(a.actions.perturb(scores, uniform(scores, random), progress))
	})
}

// uniform returns a random number between 0 and 1 for each score.
//
// Every evaluator starts with the same stream, and a pass need not seed it. So the model scrambles the stream:
// by constants of its own, so that siblings differ, and by the scores, for a pass that opens the model anew
// for each function. Multiplying by an integer and adding, both modulo 1, keep a uniform number uniform.
func uniform(scores *graph.Node, random *rand.Rand) *graph.Node {
	const (
		mostFactor = 64 // each doubling costs one of a float32's 24 bits
		scoreLimit = 64
		scoreScale = 997
		margin     = 0x1p-20 // keeps the logarithms finite
	)
	fraction := func(x *graph.Node) *graph.Node { return graph.Sub(x, graph.Unary(graph.OpFloor, x)) }
	factors, offsets := make([]float32, scores.Len()), make([]float32, scores.Len())
	for i := range factors {
		factors[i], offsets[i] = float32(1+random.IntN(mostFactor)), random.Float32()
	}
	stream := graph.Mul(graph.Random(scores.Shape...), graph.ConstOf(factors, scores.Shape...))
	state := fraction(graph.Mul(graph.Clamp(scores, -scoreLimit, scoreLimit), scores.Scalar(scoreScale)))
	sum := graph.Add(graph.Add(stream, state), graph.ConstOf(offsets, scores.Shape...))
	return graph.Clamp(fraction(sum), margin, 1-margin)
}

// Improve learns from the episodes of the models that [Agent.Exploring] gave for the same progress.
func (a *Agent) Improve(ctx context.Context, set *episode.Set, progress float64, random *rand.Rand) error {
	samples := a.policy.encode(set.Decisions, a.actions)
	if len(samples) == 0 {
		return nil
	}
	learn.Shuffle(samples, random)
	logProb := func(s *sample, scores, slopes []float64) {
		s.logProb = a.actions.logProb(scores, s.action, progress, slopes)
	}
	learn.Predict(a.policy.Learner, samples, logProb)
	const enoughEvidence = 4096 // samples in a round
	a.Horizon.extend(set, samples[:min(len(samples), enoughEvidence)], a.policy, logProb)
	if a.Horizon.compareWithSiblings(samples) == 0 {
		return nil
	}

	// The baseline predicts for each sample before it learns from it, and so cannot have memorized its luck.
	baseline := a.baseline.descent(func(s *sample, scores, slopes []float64) {
		baselineLoss(s, scores, slopes)
		subtractBaseline(s, scores, nil)
	})
	for batch := range slices.Chunk(samples, minibatch) {
		if err := baseline.Step(ctx, batch, learningRate); err != nil {
			return err
		}
	}
	standardize(samples)

	return a.ascend(ctx, samples, progress, random)
}

// ascend takes a round's steps up the objective.
func (a *Agent) ascend(ctx context.Context, samples []*sample, progress float64, random *rand.Rand) error {
	remaining := 1 - progress
	sharers := a.Horizon.sharers(samples)
	barrier := barrierWeight * remaining * remaining / math.Sqrt(sharers)
	objective := func(s *sample, scores, slopes []float64) {
		logRatio := a.actions.logProb(scores, s.action, progress, slopes) - s.logProb
		weight := min(math.Exp(logRatio), maxRatio) * (s.advantage - proximityWeight*logRatio)
		for i := range slopes {
			slopes[i] *= -weight
		}
		a.actions.addBarrier(scores, barrier, slopes)
	}
	const leastRateShare = 0.05
	rate := learningRate * max(remaining, leastRateShare)
	rewards := float64(len(samples)) / sharers
	rate *= math.Sqrt(min(1, rewards/enoughRewards))
	batchSize := min(minibatch, 1+len(samples)/leastBatches)
	epochs := max(1, min(stepsPerRound*batchSize/len(samples), mostEpochs))
	for range epochs {
		learn.Shuffle(samples, random)
		for batch := range slices.Chunk(samples, batchSize) {
			if err := a.policy.descent(objective).Step(ctx, batch, rate); err != nil {
				return err
			}
		}
	}
	return nil
}

// sharers returns how many decisions share a reward, on average. Each has that much less say in it.
func (h *Horizon) sharers(samples []*sample) float64 {
	total := 0.0
	for _, s := range samples {
		if h.Final {
			total += float64(s.Episode.Len)
		} else {
			total += float64(min(s.Episode.Len, 1+h.Steps))
		}
	}
	return total / float64(len(samples))
}
