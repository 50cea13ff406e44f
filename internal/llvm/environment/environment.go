// Package environment lets package train learn a policy for clang's inliner, on a stock clang.
//
// Each rollout builds and links the user's projects with some of the policy's decisions reversed (package rollout).
// From the sizes of the functions in those builds, package simulator learns to predict the linked size under
// any policy, and searches for the best weights of package formula.
package environment

import (
	"context"
	"fmt"
	"slices"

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

// Options configure [Train].
type Options struct {
	train.Options
	Databases []string // a compile_commands.json for each project
	HeldOut   []string // more of them, which are only measured
}

// exploreRate is the share of the callees whose calls a rollout decides the other way.
const exploreRate = 0.06

// A trainer holds what the builds of one run have shown, and learns policies from it.
type trainer struct {
	projects, heldOut []rollout.Project
	start             formula.Weights

	simulator simulator.Simulator
}

// Train learns a policy for clang's inliner, and writes its folder.
func Train(ctx context.Context, o Options) (*train.Record, error) {
	t, err := newTrainer(o)
	if err != nil {
		return nil, err
	}
	corpus, err := checkCompilers(slices.Concat(t.projects, t.heldOut))
	if err != nil {
		return nil, err
	}
	for _, p := range t.projects {
		corpus = append(corpus, fmt.Sprintf("%s, with %d source(s)", p.Name, len(p.Sources)))
	}
	measuredKind := "training project"
	if len(t.heldOut) > 0 {
		measuredKind = "held-out project"
	}
	builds := &train.Builds[[]rollout.Program]{
		Job:      t.job,
		Identity: []any{t.projects, t.heldOut, corpus, llvm.InlineCallee.Features, o.Init.Hash},
		Corpus:   corpus,
		Baseline: train.NewPolicy(formula.Sparing()),
		Start:    train.NewPolicy(t.start.Graph()),
		Observe:  t.simulator.Add,
		Improve:  t.improve,
		Figures:  []string{"size while exploring, against the sparing build %", "R² of the functions' sizes"},
		Results:  []string{measuredKind, "change %", "heuristic's bytes", "policy's bytes"},
	}
	return builds.Train(ctx, o.Options)
}

// newTrainer reads the weights and the projects that the options name.
func newTrainer(o Options) (t *trainer, err error) {
	t = &trainer{start: formula.Start()}
	t.projects, err = readProjects(o.Databases)
	if err != nil {
		return nil, err
	}
	if o.Init.Graph != nil && t.allSources(func(s rollout.Source) bool { return s.LTO == clang.FullLTO }) {
		o.Init, err = train.LoadInitial(host.LinkModel(o.Init.Name))
		if err != nil {
			return nil, err
		}
	}
	if o.Init.Graph != nil {
		t.start = formula.FromGraph(o.Init.Graph)
	}
	if t.start == nil {
		return nil, fmt.Errorf("--init %s was not made by train --compile-commands, as clang-size was, so it has other weights: leave out --init", o.Init.Name)
	}
	t.heldOut, err = readProjects(o.HeldOut)
	for _, heldOut := range t.heldOut {
		if slices.ContainsFunc(t.projects, func(p rollout.Project) bool { return p.Sources[0].Path == heldOut.Sources[0].Path }) {
			return nil, fmt.Errorf("%s cannot be both trained on and held out", heldOut.Name)
		}
	}
	return t, err
}

func readProjects(databases []string) (projects []rollout.Project, err error) {
	for _, database := range databases {
		project, err := rollout.ReadProject(database)
		if err != nil {
			return nil, err
		}
		projects = append(projects, project)
	}
	return projects, nil
}

// checkCompilers makes sure that the projects' compilers can be trained, and returns their versions.
func checkCompilers(projects []rollout.Project) (versions []string, err error) {
	checked := make(map[string]bool)
	for _, p := range projects {
		for _, source := range p.Sources {
			key := fmt.Sprint(source.Compiler)
			if checked[key] {
				continue
			}
			checked[key] = true
			version, err := clang.Version(source.Compiler)
			if err != nil {
				return nil, fmt.Errorf("%s has to come from a build with clang 19 to 22: %w", p.Name, err)
			}
			if !slices.Contains(versions, version) {
				versions = append(versions, version)
			}
		}
	}
	return versions, nil
}

// job returns the build that a rollout makes.
func (t *trainer) job(r train.Rollout) train.Job {
	job := &rollout.Job{Projects: t.projects, Record: r.Purpose != train.Measure, Seed: r.Seed}
	if r.Purpose == train.Measure && len(t.heldOut) > 0 {
		job.Projects = t.heldOut
	}
	if r.Purpose == train.Explore {
		job.ExploreRate = exploreRate
	}
	return job
}

// improve is the step of training. It fits the simulator to all the builds so far,
// and searches it afresh from the starting weights.
func (t *trainer) improve(ctx context.Context, step train.Step) (*train.Lesson, error) {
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
func (t *trainer) allSources(holds func(rollout.Source) bool) bool {
	for _, p := range t.projects {
		for _, source := range p.Sources {
			if !holds(source) {
				return false
			}
		}
	}
	return true
}
