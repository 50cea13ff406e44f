// Package environment lets package train learn policies for a stock clang, from the user's own projects.
// This file reads the projects, and inliner.go and registers.go each train one kind of policy on them.
package environment

import (
	"context"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/regalloc"
	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

// Options configure [Train].
type Options struct {
	train.Options
	Point     string   // the name of the decision point
	Databases []string // a compile_commands.json for each project
	HeldOut   []string // more of them, which are only measured
}

// Train learns a policy for one of clang's decision points, and writes its folder.
func Train(ctx context.Context, o Options) (*train.Record, error) {
	c, err := readCorpus(o)
	if err != nil {
		return nil, err
	}
	formula := regalloc.Formulas[o.Point]
	if formula != nil {
		return trainRegisters(ctx, o, c, formula)
	}
	return trainInliner(ctx, o, c)
}

// A corpus is the projects of one run.
type corpus struct {
	projects, heldOut []rollout.Project
	lines             []string // which describe them and their compilers
}

func readCorpus(o Options) (c *corpus, err error) {
	c = new(corpus)
	c.projects, err = readProjects(o.Databases)
	if err != nil {
		return nil, err
	}
	c.heldOut, err = readProjects(o.HeldOut)
	if err != nil {
		return nil, err
	}
	for _, heldOut := range c.heldOut {
		if slices.ContainsFunc(c.projects, func(p rollout.Project) bool { return p.Sources[0].Path == heldOut.Sources[0].Path }) {
			return nil, fmt.Errorf("%s cannot be both trained on and held out", heldOut.Name)
		}
	}
	c.lines, err = checkCompilers(slices.Concat(c.projects, c.heldOut))
	for _, p := range c.projects {
		c.lines = append(c.lines, fmt.Sprintf("%s, with %d source(s)", p.Name, len(p.Sources)))
	}
	return c, err
}

// projectsFor returns the projects that a rollout builds.
func (c *corpus) projectsFor(r train.Rollout) []rollout.Project {
	if r.Purpose == train.Measure && len(c.heldOut) > 0 {
		return c.heldOut
	}
	return c.projects
}

// measuredKind says what the projects in the table of results are.
func (c *corpus) measuredKind() string {
	if len(c.heldOut) > 0 {
		return "held-out project"
	}
	return "training project"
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
