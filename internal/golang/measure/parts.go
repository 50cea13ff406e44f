// This file makes the policies that measure what a compact form costs in time. They inline as the stock
// compiler does, have no profile, and make some parts compact in every function and the others in none.

package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// partsPolicy returns the folder of such a policy, given the names of its parts with "+" between them.
func (e *experiment) partsPolicy(list string) string {
	var names []string
	for part := range goshape.Part(goshape.Parts) {
		names = append(names, part.String())
	}

	g := new(graph.Graph)
	part := learn.AddInput(g, goshape.Point.Features[goshape.PartFeature])
	saved := learn.AddInput(g, spec.Of[int64](goshape.PartBytes, 1))
	compact := graph.Less(saved, saved) // false, from a model that is asked about every part
	for name := range strings.SplitSeq(list, "+") {
		i := slices.Index(names, name)
		if i < 0 {
			log.Fatalf("%q is none of the parts %v", name, names)
		}
		compact = graph.Max(compact, graph.Equal(part, part.Scalar(float64(i))))
	}
	learn.AddOutput(g, goshape.DecisionName, compact)

	dir := e.path("parts", list)
	exitOn(os.RemoveAll(dir))
	exitOn(train.WriteModel(dir, stockInliner()))
	exitOn(train.WriteModel(filepath.Join(dir, shape.Point.Folder), g))
	return dir
}

// stockInliner returns a model that gives the stock compiler's answer.
func stockInliner() *graph.Graph {
	g := new(graph.Graph)
	stockAnswer := learn.AddInput(g, spec.Of[int64](goinline.Point.Default, 1))
	learn.AddOutput(g, goinline.Point.Decision.Name, stockAnswer)
	return g
}
