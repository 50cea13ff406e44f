package environment

// This file says how each of the compiler's decision points is learned. Every point is a yes or no whose
// worth package reward works out, so all that differs is where that worth comes from, and when to ask for it.

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/outline"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/classify"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/gooutline"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A learner trains the model of one point.
type learner struct {
	// baseline returns the model of the very first build, and start the one that the first round explores around.
	baseline, start func() *graph.Graph
	// improve returns the next model, or nil if the point needs none. It may add to the lesson's figures.
	improve func(*trainer, context.Context, train.Step, *train.Lesson) (*graph.Graph, error)
}

// learners has an entry for each point of the registry.
var learners = map[*point.Point]learner{
	inline.Point:  {baseline: NeverRule, start: SimpleRule, improve: (*trainer).improveInlining},
	shape.Point:   {baseline: compactRule, start: compactRule, improve: (*trainer).improveShape},
	outline.Point: {baseline: inPlaceRule, start: inPlaceRule, improve: (*trainer).improveOutlining},
}

// improveInlining trains the critic on all the builds so far, and then a model on what it says each call is worth.
func (t *trainer) improveInlining(ctx context.Context, step train.Step, lesson *train.Lesson) (model *graph.Graph, err error) {
	rows := t.experience.Rows
	if len(rows) == 0 {
		return nil, errors.New("the packages have no calls to decide")
	}
	step.Status("learning what each call is worth")
	explained, err := t.experience.Assess(ctx, learn.Steps(step.Passes, len(rows)), step.Random)
	if err != nil {
		return nil, err
	}
	lesson.Figures = append(lesson.Figures, explained)
	if len(t.trade.Workloads) > 0 {
		lesson.Figures = append(lesson.Figures, t.meanSlowdown(step.Builds-1))
	}

	step.Status("learning " + goinline.Point.Title)
	problem := classify.Problem{
		Point:      goinline.Point,
		Rows:       len(rows),
		Row:        func(i int) []byte { return spec.AppendInt64s(nil, rows[i]...) },
		Advantages: func(yes []float64) []float64 { return t.experience.Advantages(t.trade, yes) },
		Initial:    t.initial,
		Hidden:     t.hidden,
	}
	model, lesson.Ranges, err = problem.Fit(ctx, step.Passes, step.Random)
	return model, err
}

// meanSlowdown predicts how many more instructions a build runs than a stock one, in percent.
func (t *trainer) meanSlowdown(build int) (percent float64) {
	for _, w := range t.trade.Workloads {
		percent += 100 * t.experience.Slowdown(build, w) / float64(len(t.trade.Workloads))
	}
	return percent
}

// improveShape learns a model from the last build of all. Until then every function is compact,
// so that a difference in size between two builds comes from inlining alone.
func (t *trainer) improveShape(ctx context.Context, step train.Step, _ *train.Lesson) (*graph.Graph, error) {
	if !step.IsLast {
		return compactRule(), nil
	}
	rows, advantages := reward.ShapeAdvantages(t.latest, t.trade)
	return fitSmallModel(ctx, step, goshape.Point, rows, advantages)
}

// improveOutlining also learns from the last build of all. Until then nothing is outlined, for the same reason.
func (t *trainer) improveOutlining(ctx context.Context, step train.Step, _ *train.Lesson) (*graph.Graph, error) {
	if !step.IsLast {
		return inPlaceRule(), nil
	}
	rows, advantages := reward.OutlineAdvantages(t.latest, t.trade)
	return fitSmallModel(ctx, step, gooutline.Point, rows, advantages)
}

// fitSmallModel learns a new model from advantages that do not depend on it.
// It returns nil if no two questions differ, as on a target where the point decides nothing.
func fitSmallModel(ctx context.Context, step train.Step, point *policies.Point, rows [][]byte, advantages []float64) (*graph.Graph, error) {
	differs := func(row []byte) bool { return !bytes.Equal(row, rows[0]) }
	if !slices.ContainsFunc(rows, differs) {
		return nil, nil
	}
	step.Status("learning " + point.Title)
	problem := classify.Problem{
		Point:      point,
		Rows:       len(rows),
		Row:        func(i int) []byte { return rows[i] },
		Advantages: func([]float64) []float64 { return advantages },
		Hidden:     []int{32, 16},
	}
	const passes = 2
	model, _, err := problem.Fit(ctx, passes, step.Random)
	return model, err
}
