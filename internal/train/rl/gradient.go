package rl

// The policy gradient is that of proximal policy optimization (Schulman et al., 2017), in its form with
// a penalty. Each round takes some steps up
//
//	ratio·advantage - klWeight·KL(new, old) + entropyWeight·entropy
//
// where ratio is how much likelier an action has become since it was taken. The form with clipping
// would treat a rare large gain like a common small one, and a compiler's rewards are full of those.

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
)

var (
	klWeight      = Knob("KL", 0.1)
	entropyWeight = Knob("ENT", 0.1)
	policyRate    = Knob("LR", 0.002)
	baselineRate  = Knob("BLR", 0.002)
	minibatch     = int(Knob("MB", 256))
	stepsPerRound = int(Knob("STEPS", 64))
	mostEpochs    = int(Knob("EPOCHS", 8))
)

const maxRatio = 4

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
	samples, err := a.policy.encode(set, a.actions)
	if err != nil || len(samples) == 0 {
		return err
	}
	shuffle := func() {
		random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	}
	shuffle()
	logProb := func(s *sample, scores, slopes []float64) {
		s.logProb = a.actions.logProb(scores, s.action, progress, slopes)
	}
	a.policy.forward(samples, logProb)
	const enoughEvidence = 4096 // samples in a round
	a.Horizon.extend(set, samples[:min(len(samples), enoughEvidence)], a.policy, logProb)
	if a.Horizon.compareWithSiblings(samples) == 0 {
		return nil
	}

	// The baseline predicts for each sample before it learns from it, and so cannot have memorized its luck.
	for batch := range slices.Chunk(samples, minibatch) {
		a.baseline.step(batch, func(s *sample, scores, slopes []float64) {
			baselineLoss(s, scores, slopes)
			subtractBaseline(s, scores, nil)
		}, baselineRate)
	}
	standardize(samples)

	remaining := 1 - progress
	entropy := entropyWeight * remaining * remaining / math.Sqrt(a.Horizon.sharers(samples))
	objective := func(s *sample, scores, slopes []float64) {
		logRatio := a.actions.logProb(scores, s.action, progress, slopes) - s.logProb
		weight := min(math.Exp(logRatio), maxRatio) * (s.advantage - klWeight*logRatio)
		for i := range slopes {
			slopes[i] *= -weight
		}
		a.actions.addEntropy(scores, -entropy, slopes)
	}
	const leastRateShare = 0.05
	rate := policyRate * max(remaining, leastRateShare)
	epochs := max(1, min(stepsPerRound*minibatch/len(samples), mostEpochs))
	for range epochs {
		shuffle()
		for batch := range slices.Chunk(samples, minibatch) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			a.policy.step(batch, objective, rate)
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
