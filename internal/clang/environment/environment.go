// Package environment lets package train learn a policy for clang's inliner, on a stock clang.
//
// Each rollout builds and links the user's projects with some of the policy's decisions reversed (package rollout).
// From the sizes of the functions in all those builds, package reward works out what each call is worth.
package environment

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/clang"
	"github.com/mlpolicy/mlpolicy/internal/clang/reward"
	"github.com/mlpolicy/mlpolicy/internal/clang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Options configure [Train].
type Options struct {
	train.CriticOptions
	Databases []string // a compile_commands.json for each project
	HeldOut   []string // more of them, which are only measured
}

// The shares of the decisions that a rollout reverses. The first round knows least, so it strays most.
const (
	firstExploreRate = 0.2
	laterExploreRate = 0.08
)

// An environment is a [train.Critic].
type environment struct {
	task              train.Task
	projects, heldOut []rollout.Project
	fineTunes         bool

	experience       reward.Experience
	builds           int
	baseline, latest []rollout.Program // under clang's heuristic, and of the last build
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
	e := &environment{fineTunes: o.Init != ""}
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
		Figures:  []string{"size while exploring, against clang's heuristic %", "critic's R²"},
		Start:    startingRule(),
	}
	return e, nil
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
	job := rollout.Job{Projects: e.projects, Heuristic: r.Model == nil, Seed: r.Seed}
	switch {
	case r.Purpose == train.Measure && len(e.heldOut) > 0:
		job.Projects = e.heldOut
	case r.Purpose == train.Explore && r.Round == 0:
		job.ExploreRate = firstExploreRate
	case r.Purpose == train.Explore:
		job.ExploreRate = laterExploreRate
	}
	return job.Write(r.Dir)
}

func (e *environment) Run(ctx context.Context, dir string) error { return rollout.Run(ctx, dir) }

// These features mostly tell which module a call is in. The critic would learn its corpus by heart from them.
var moduleFeatures = []int{rollout.Feature("node_count"), rollout.Feature("edge_count")}

func (e *environment) Observe(r train.Rollout) error {
	programs, err := rollout.Read(r.Dir)
	if err != nil {
		return err
	}
	e.builds++
	e.latest = programs
	if r.Purpose == train.Baseline {
		e.baseline = programs
		return nil
	}
	if !e.fineTunes {
		for _, program := range programs {
			hideModuleFeatures(program)
		}
	}
	return e.experience.Add(programs)
}

// hideModuleFeatures makes them constant, which keeps them out of a new network.
func hideModuleFeatures(program rollout.Program) {
	for _, module := range program.Modules {
		for _, call := range module.Calls {
			for _, feature := range moduleFeatures {
				call.Features[feature] = 0
			}
		}
	}
}

func (e *environment) Assess(ctx context.Context, passes int, random *rand.Rand) (*train.Credit, error) {
	if e.experience.Rows() == 0 {
		return nil, errors.New("the sources have no calls to decide")
	}
	explained, err := e.experience.Assess(ctx, passes, random)
	if err != nil {
		return nil, err
	}
	v := newView(&e.experience, e.fineTunes)
	return &train.Credit{
		Rows:       len(v.rows),
		Row:        func(i int) []byte { return v.rows[i] },
		Advantages: func([]float64) []float64 { return v.advantages },
		Figures:    []float64{meanChange(e.baseline, e.latest), explained},
	}, nil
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
	for i, p := range before {
		results.Add(p.Name, meanChange(before[i:i+1], after[i:i+1]), float64(p.Bytes), float64(after[i].Bytes))
	}
	if len(before) > 1 {
		results.Add("geometric mean", meanChange(before, after))
	}
	summary = fmt.Sprintf("The model decides for clang's inliner, for the smallest linked program: use it with `mlpolicy cc --inline`. "+
		"It learned from %d builds, which showed %d different calls.", e.builds, e.experience.Rows())
	return results, summary, nil
}

// meanChange returns the geometric mean of the changes in size, in percent.
func meanChange(before, after []rollout.Program) float64 {
	sum := 0.0
	for i := range before {
		sum += math.Log(float64(after[i].Bytes) / float64(before[i].Bytes))
	}
	return 100 * math.Expm1(sum/float64(len(before)))
}
