// Package optimize turns a graph into a program of kernel calls.
//
// First the passes below rewrite the graph, chiefly to move work from run time into tables. Then fuse.go
// decides which nodes share a call, lower.go writes the calls, and memory.go gives each value its place.
// Last, activity.go arranges each dense layer so that the kernel can pass over its usual zeros.
package optimize

import (
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A pass rewrites a graph one node at a time, arguments first.
// It keeps every integer result, and floats but for the order of a sum.
type pass struct {
	name string
	rule func() rule // a rule may remember what it has seen of one graph
}

type rule = func(*graph.Node) *graph.Node

func stateless(r rule) func() rule { return func() rule { return r } }

// Nodes that no output depends on vanish with every pass.
var passes = []pass{
	{"fold", stateless(fold)},
	{"simplify", stateless(simplify)},
	{"prune", prune}, // removes the index checks that stand between a bucket and its table
	{"share", share}, // lookups must have one index node to be tabulated together
	{"tabulate", stateless(tabulate)},
	{"prune", prune}, // tables have tighter ranges than the arithmetic that filled them
	{"simplify", stateless(simplify)},
	{"fold columns", stateless(foldColumns)},
	{"batch columns", batchColumns}, // only the columns that folding left
	{"legalize", stateless(legalize)},
	{"fold", stateless(fold)}, // the broadcasts of constants that legalize spelled out
	{"share", share},
}

// Compile optimizes g. The program is the same on every machine.
func Compile(g *graph.Graph) (_ *interp.Program, err error) {
	defer graph.Recover(&err)
	original := g
	for _, p := range passes {
		checkCost(g)
		g = g.Rewrite(p.rule())
	}
	work := checkCost(g)
	program := lower(g)
	if work <= maxSampledWork {
		favourUsualRows(program, original)
	}
	return program, nil
}

// Limits on one evaluation. They bound the optimizer's own work too, since it folds constants.
// The largest real policies compute 70,000 elements with 600,000 multiplications.
const (
	maxElements        = 1 << 24 // in all inputs and results together,
	elementsPerWeight  = 16      // and this many more for each constant
	maxMultiplications = 1 << 31
)

// checkCost returns the elements and multiplications of one evaluation, unless they are past the limits.
func checkCost(g *graph.Graph) int64 {
	var elements, weights, multiplications int64
	for _, in := range g.Inputs {
		elements += int64(in.Node.Len())
	}
	for _, n := range g.Nodes() {
		switch n.Op {
		case graph.OpConst:
			weights += int64(n.Len())
		case graph.OpInput, graph.OpReshape:
		case graph.OpMatMul:
			multiplications += int64(n.Len()) * int64(n.Args[0].Dim(-1))
			fallthrough
		default:
			elements += int64(n.Len())
		}
	}
	if limit := maxElements + elementsPerWeight*weights; elements > limit {
		graph.Failf("the model computes %d elements for each decision, and the limit is %d", elements, limit)
	}
	if multiplications > maxMultiplications {
		graph.Failf("the model multiplies %d times for each decision, and the limit is %d", multiplications, int64(maxMultiplications))
	}
	return elements + multiplications
}
