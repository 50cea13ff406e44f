package environment

// This file trains the inliner. Each rollout builds and links the user's projects with some of the policy's
// decisions reversed (package rollout). From the sizes of the functions in those builds, package simulator
// learns to predict the linked size under any policy, and searches for the best weights of package formula.

import (
	"context"
	"fmt"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/formula"
	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/llvm/simulator"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// exploreRate is the share of the callees whose calls a rollout decides the other way.
const exploreRate = 0.06

// An inlinerTrainer holds what the builds of one run have shown, and learns policies from it.
type inlinerTrainer struct {
	*corpus
	start     formula.Weights
	simulator simulator.Simulator
}

func trainInliner(ctx context.Context, o Options, c *corpus) (*train.Record, error) {
	t := &inlinerTrainer{corpus: c, start: formula.Start()}
	if err := t.startFrom(o.Init); err != nil {
		return nil, err
	}
	builds := &train.Builds[[]rollout.Program]{
		Job:      t.job,
		Identity: []any{c.projects, c.heldOut, c.lines, llvm.InlineCallee.Features, o.Init.Hash},
		Corpus:   c.lines,
		Baseline: train.NewPolicy(formula.Sparing()),
		Start:    train.NewPolicy(t.start.Graph()),
		Observe:  t.simulator.Add,
		Improve:  t.improve,
		Figures:  []string{"size while exploring, against the sparing build %", "R² of the functions' sizes"},
		Results:  []string{c.measuredKind(), "change %", "heuristic's bytes", "policy's bytes"},
	}
	return builds.Train(ctx, o.Options)
}

// startFrom takes the weights of the initial policy, if there is one.
func (t *inlinerTrainer) startFrom(initial train.Initial) (err error) {
	if initial.Graph == nil {
		return nil
	}
	if t.allSources(func(s rollout.Source) bool { return s.LTO == clang.FullLTO }) {
		initial, err = train.LoadInitial(host.LinkModel(initial.Name))
		if err != nil {
			return err
		}
	}
	t.start = formula.FromGraph(initial.Graph)
	if t.start == nil {
		return fmt.Errorf("--init %s was not made by train --compile-commands, as clang-size was, so it has other weights: leave out --init", initial.Name)
	}
	return nil
}

// job returns the build that a rollout makes.
func (t *inlinerTrainer) job(r train.Rollout) train.Job {
	job := &rollout.Job{Projects: t.projectsFor(r), Record: r.Purpose != train.Measure, Seed: r.Seed}
	if r.Purpose == train.Explore {
		job.ExploreRate = exploreRate
	}
	return job
}

// improve is the step of training. It fits the simulator to all the builds so far,
// and searches it afresh from the starting weights.
func (t *inlinerTrainer) improve(ctx context.Context, step train.Step) (*train.Lesson, error) {
	const stepsPerPass = 100
	step.Status("learning what each call adds")
	explained := t.simulator.Fit()
	step.Status("searching for the best weights")
	weights, err := t.simulator.Search(ctx, t.start, step.Passes*stepsPerPass, step.Random)
	if err != nil {
		return nil, err
	}
	model := weights.Graph()
	// The policy leaves to clang the kinds of code of which it has learned nothing.
	if t.allSources(func(s rollout.Source) bool { return s.IsCxx }) {
		formula.Declare(model, llvm.CxxOnly)
	}
	if t.allSources(func(s rollout.Source) bool { return !s.NoExceptions }) {
		formula.Declare(model, llvm.ExceptionsOnly)
	}

	calls := t.simulator.Features()
	row := func(i int) []byte { return spec.AppendInt64s(nil, calls[i]...) }
	return &train.Lesson{
		Policy:  train.NewPolicy(model),
		Figures: []float64{explained},
		Ranges:  learn.Sample(llvm.InlineCallee.Features, len(calls), row, step.Random).Ranges(),
		Summary: fmt.Sprintf("The model decides for clang's inliner, for the smallest linked program: use it with `mlpolicy cc --inline`. "+
			"It learned from %d builds, which showed %d calls whose inlining is in doubt.", step.Builds, len(calls)),
	}, nil
}

// allSources reports whether something is true of every source that the policy learns from.
func (t *inlinerTrainer) allSources(holds func(rollout.Source) bool) bool {
	for _, p := range t.projects {
		for _, source := range p.Sources {
			if !holds(source) {
				return false
			}
		}
	}
	return true
}
