package train

import (
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// rule returns a formula over the Go inliner's features as a model.
func rule(decide func(feature func(name string) *graph.Node) *graph.Node) *graph.Graph {
	g := new(graph.Graph)
	learn.AddOutput(g, goinline.DecisionName, decide(func(name string) *graph.Node {
		x := graph.Input(name, spec.Int64, 1)
		g.Inputs = append(g.Inputs, graph.Port{Named: spec.Named{Name: name, Spec: spec.Of[int64](name, 1)}, Node: x})
		return x
	}))
	return g
}

// NeverRule declines every call that the safety rules let it.
func NeverRule() *graph.Graph {
	return rule(func(feature func(string) *graph.Node) *graph.Node {
		cost := feature("callee_cost")
		return graph.Sub(cost, cost)
	})
}

// SimpleRule inlines where stock would and the body costs little more than the call,
// and wherever an unexported function has its only use. Training starts from it.
func SimpleRule() *graph.Graph {
	return rule(func(feature func(string) *graph.Node) *graph.Node {
		cost := feature("callee_cost")
		n := cost.Scalar
		limit := graph.Add(n(8), graph.Add(graph.Mul(n(3), feature("arg_words")), graph.Mul(n(6), feature("const_args"))))
		small := graph.Mul(feature(goinline.Point.Default), graph.Sub(n(1), graph.Less(limit, cost)))
		sole := graph.Mul(graph.Equal(feature("callee_uses"), n(1)), graph.Equal(feature("callee_reach"), n(float64(callsite.Private))))
		return graph.Max(small, graph.Mul(sole, graph.Equal(feature("callee_imported"), n(0))))
	})
}

// WriteRollout makes dir a rollout of a job under a model, which is nil for the stock decisions.
func WriteRollout(dir string, job rollout.Job, model *graph.Graph) error {
	if model != nil {
		if err := WriteModel(filepath.Join(dir, ModelDir), model); err != nil {
			return err
		}
	}
	return job.Write(dir)
}
