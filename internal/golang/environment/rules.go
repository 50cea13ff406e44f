package environment

// This file writes a few simple policies by hand, as models that the compiler runs like any other.
// The first builds of a run use them, before anything has been learned.

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/gooutline"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// NeverRule declines every call that the safety rules let it.
func NeverRule() *graph.Graph {
	g := new(graph.Graph)
	cost := addFeature(g, "callee_cost")
	learn.AddOutput(g, goinline.Point.Decision.Name, graph.Sub(cost, cost)) // zero, from a model that has an input
	return g
}

// compactRule is a model of code shape that makes everything compact.
func compactRule() *graph.Graph {
	g := new(graph.Graph)
	saved := addFeature(g, goshape.PartBytes)
	learn.AddOutput(g, goshape.Point.Decision.Name, graph.Equal(saved, saved))
	return g
}

// inPlaceRule is a model of outlining that refuses every block. A build under it still records what each would save.
func inPlaceRule() *graph.Graph {
	g := new(graph.Graph)
	saving := addFeature(g, "block_saving")
	learn.AddOutput(g, gooutline.Point.Decision.Name, graph.Sub(saving, saving))
	return g
}

// SimpleRule inlines where stock would and the body costs little more than the call,
// and wherever an unexported function has its only use. Training starts from it.
func SimpleRule() *graph.Graph {
	// What a call itself costs, in the units of the stock inliner's budget.
	const perCall, perArgWord, perConstArg = 8, 3, 6

	g := new(graph.Graph)
	cost := addFeature(g, "callee_cost")
	number := cost.Scalar
	argsCost := graph.Mul(number(perArgWord), addFeature(g, "arg_words"))
	constsCost := graph.Mul(number(perConstArg), addFeature(g, "const_args"))
	callCost := graph.Add(number(perCall), graph.Add(argsCost, constsCost))

	// With truth as 1 and 0, Mul is "and" and Max is "or".
	isCheap := graph.Sub(number(1), graph.Less(callCost, cost))
	isSmall := graph.Mul(addFeature(g, goinline.Point.Default), isCheap)
	hasOneUse := graph.Equal(addFeature(g, "callee_uses"), number(1))
	isPrivate := graph.Equal(addFeature(g, "callee_reach"), number(float64(callsite.Private)))
	isLocal := graph.Equal(addFeature(g, "callee_imported"), number(0))
	isOnlyUse := graph.Mul(graph.Mul(hasOneUse, isPrivate), isLocal)
	learn.AddOutput(g, goinline.Point.Decision.Name, graph.Max(isSmall, isOnlyUse))
	return g
}

// addFeature makes a feature an input of g.
func addFeature(g *graph.Graph, name string) *graph.Node {
	return learn.AddInput(g, spec.Of[int64](name, 1))
}
