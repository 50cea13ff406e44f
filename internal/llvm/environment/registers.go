package environment

// This file trains the register allocator. Each rollout is a generation of evolution strategies
// over the weights of package regalloc, and taking it in is one step.

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/llvm/regalloc"
	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// RegisterRounds is how many rounds suit the register allocator, where each is one small step.
const RegisterRounds = 30

type registerTrainer struct {
	*corpus
	formula *regalloc.Formula
	steps   int // how many the whole run takes

	weights       []float64
	evolution     learn.Evolution
	taken         int
	first, latest rollout.Generation
}

func trainRegisters(ctx context.Context, o Options, c *corpus, formula *regalloc.Formula) (*train.Record, error) {
	t := &registerTrainer{corpus: c, formula: formula, weights: formula.Start(), steps: (o.Rounds + 1) * o.Rollouts}
	t.evolution = learn.Evolution{Momentum: 0.5, Memory: 0.8}
	if o.Init.Graph != nil {
		t.weights = formula.Weights(o.Init.Graph)
	}
	if t.weights == nil {
		return nil, fmt.Errorf("--init %s was not made by train --point %s, so it has other weights: leave out --init", o.Init.Name, o.Point)
	}
	start := train.NewPolicy(formula.Graph(t.weights))
	builds := &train.Builds[rollout.Generation]{
		Job:      t.job,
		Identity: []any{c.projects, c.heldOut, c.lines, o.Point, slices.Clone(t.weights)},
		Corpus:   c.lines,
		Baseline: start,
		Start:    start,
		Observe:  t.observe,
		Improve:  t.lesson,
		Figures:  []string{"score while exploring, against the start %", "of all that evict, against the heuristic %"},
		Results:  []string{c.measuredKind(), "change %", "heuristic's score", "policy's score"},
	}
	return builds.Train(ctx, o.Options)
}

func (t *registerTrainer) job(r train.Rollout) train.Job {
	return &rollout.RegisterJob{Projects: t.projectsFor(r), Point: t.formula.Point.Name, Explore: r.Purpose == train.Explore, Seed: r.Seed}
}

// observe takes a step. The steps shrink, so that the last weights owe little to the luck of the last trials.
func (t *registerTrainer) observe(generation rollout.Generation) error {
	t.latest = generation
	if len(generation.Trials) == 0 {
		t.first = generation
		return nil
	}
	const firstRate = 0.9 // as a share of a trial's change
	rate := firstRate * (1 - float64(t.taken)/float64(t.steps))
	floats.AddScaled(t.weights, rate, t.evolution.Step(generation.Trials))
	t.taken++
	return nil
}

func (t *registerTrainer) lesson(context.Context, train.Step) (*train.Lesson, error) {
	matching := 100 * float64(t.first.Matches) / float64(t.first.Functions)
	return &train.Lesson{
		Policy:  train.NewPolicy(t.formula.Graph(t.weights)),
		Figures: []float64{t.latest.Change},
		Summary: fmt.Sprintf("The model decides for clang's register allocator, for the fewest loads, stores and copies: use it with `%s`. "+
			"It learned in %d steps from %d functions that evict. At its starting weights, %.0f%% of them had exactly the heuristic's score, "+
			"and the mean was %+.2f%% from it.", t.formula.Point.Use, t.taken, t.first.Functions, matching, t.first.Change),
	}, nil
}
