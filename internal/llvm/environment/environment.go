// Package environment lets package train learn a policy for clang's inliner, on a stock clang.
//
// Each rollout builds and links the user's projects with some of the policy's decisions reversed (package rollout).
// From the sizes of the functions in those builds, package simulator learns to predict the linked size under
// any policy, and searches for the best weights of package formula.
package environment

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/formula"
	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/llvm/simulator"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Options configure [Train].
type Options struct {
	train.CriticOptions
	Databases []string // a compile_commands.json for each project
	HeldOut   []string // more of them, which are only measured
}

// exploreRate is the share of the callees whose calls a rollout decides the other way.
const exploreRate = 0.06

// An environment is a [train.Critic].
type environment struct {
	task              train.Task
	projects, heldOut []rollout.Project
	start             formula.Weights

	simulator       *simulator.Simulator
	builds          int
	sparing, latest []rollout.Program // of the first build and of the last
}

// Train learns a policy for clang's inliner, and writes its folder.
func Train(ctx context.Context, o Options) (*train.Record, error) {
	e, err := newEnvironment(&o)
	if err != nil {
		return nil, err
	}
	return train.WithCritic(ctx, e, o.CriticOptions)
}

func newEnvironment(o *Options) (*environment, error) {
	initialHash, err := o.InitialHash()
	if err != nil {
		return nil, err
	}
	e := new(environment)
	e.start, err = startingWeights(o)
	if err != nil {
		return nil, err
	}
	e.projects, err = readProjects(o.Databases)
	if err != nil {
		return nil, err
	}
	e.heldOut, err = readProjects(o.HeldOut)
	if err != nil {
		return nil, err
	}
	for _, heldOut := range e.heldOut {
		if slices.ContainsFunc(e.projects, func(p rollout.Project) bool { return p.Sources[0].Path == heldOut.Sources[0].Path }) {
			return nil, fmt.Errorf("%s cannot be both trained on and held out", heldOut.Name)
		}
	}
	corpus, err := checkCompilers(slices.Concat(e.projects, e.heldOut))
	if err != nil {
		return nil, err
	}
	for _, p := range e.projects {
		corpus = append(corpus, fmt.Sprintf("%s, with %d source(s)", p.Name, len(p.Sources)))
	}
	e.task = train.Task{
		Identity: []any{e.projects, e.heldOut, corpus, llvm.InlineCallee.Features, initialHash},
		Corpus:   corpus,
		Noun:     "builds",
		CPUs:     runtime.GOMAXPROCS(0),
		Point:    llvm.InlineCallee,
		Figures:  []string{"size while exploring, against the sparing build %", "R² of the functions' sizes"},
		Start:    e.start.Graph(),
		Baseline: formula.Sparing(),
	}
	return e, nil
}

// startingWeights returns those of the model to start from, if it has any.
func startingWeights(o *Options) (formula.Weights, error) {
	if o.Init == "" {
		return formula.Start(), nil
	}
	m, err := model.Load(o.Init)
	if err != nil {
		return nil, err
	}
	g, err := m.Graph()
	if err != nil {
		return nil, err
	}
	weights := formula.FromGraph(g)
	if weights == nil {
		return nil, fmt.Errorf("--init %s was not made by train --compile-commands, as clang-size was, so it has other weights: leave out --init", o.Init)
	}
	return weights, nil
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

func (e *environment) Task() *train.Task { return &e.task }

func (e *environment) Prepare(r train.Rollout) error {
	job := rollout.Job{Projects: e.projects, Heuristic: r.Model == nil, Record: r.Purpose != train.Measure, Seed: r.Seed}
	if r.Purpose == train.Measure && len(e.heldOut) > 0 {
		job.Projects = e.heldOut
	}
	if r.Purpose == train.Explore {
		job.ExploreRate = exploreRate
	}
	return job.Write(r.Dir)
}

func (e *environment) Run(ctx context.Context, dir string) error { return rollout.Run(ctx, dir) }

func (e *environment) Observe(r train.Rollout) error {
	programs, err := rollout.Read(r.Dir)
	if err != nil {
		return err
	}
	e.builds++
	e.latest = programs
	if r.Purpose == train.Baseline {
		e.sparing = programs
		e.simulator, err = simulator.New(programs)
		return err
	}
	return e.simulator.Add(programs)
}

// Assess searches afresh each time, so the rollouts are all that it takes to resume.
func (e *environment) Assess(ctx context.Context, passes int, random *rand.Rand) (*train.Credit, error) {
	const stepsPerPass = 100
	explained, err := e.simulator.Fit()
	if err != nil {
		return nil, err
	}
	weights, err := e.simulator.Search(ctx, e.start, passes*stepsPerPass, random)
	if err != nil {
		return nil, err
	}
	policy := weights.Graph()
	if !slices.ContainsFunc(e.projects, hasC) {
		formula.LeaveCToClang(policy) // it has learned nothing of C
	}
	rows := e.simulator.Rows()
	return &train.Credit{
		Rows:    len(rows),
		Row:     func(i int) []byte { return rollout.Pack(rows[i]) },
		Policy:  policy,
		Figures: []float64{train.MeanChange(sizes(e.sparing), sizes(e.latest)), explained},
	}, nil
}

func hasC(p rollout.Project) bool {
	return slices.ContainsFunc(p.Sources, func(s rollout.Source) bool { return !s.IsCxx })
}

func (e *environment) Report(heuristic, policy train.Rollout) (results train.Table, summary string, err error) {
	before, err := rollout.Read(heuristic.Dir)
	if err != nil {
		return results, "", err
	}
	after, err := rollout.Read(policy.Dir)
	if err != nil {
		return results, "", err
	}
	results.Columns = []string{"training project", "change %", "heuristic's bytes", "policy's bytes"}
	if len(e.heldOut) > 0 {
		results.Columns[0] = "held-out project"
	}
	results.AddSizes(sizes(before), sizes(after))
	summary = fmt.Sprintf("The model decides for clang's inliner, for the smallest linked program: use it with `mlpolicy cc --inline`. "+
		"It learned from %d builds, which showed %d calls whose inlining is in doubt.", e.builds, e.simulator.Calls())
	return results, summary, nil
}

func sizes(programs []rollout.Program) (list []train.Size) {
	for _, p := range programs {
		list = append(list, train.Size{Program: p.Name, Bytes: p.Bytes})
	}
	return list
}
