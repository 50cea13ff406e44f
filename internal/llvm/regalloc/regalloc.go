// Package regalloc is the form of the policies that training makes for clang's register allocator.
//
// Clang does not tell its own choices, so there is nothing to imitate. Instead each policy is clang's heuristic,
// written over the features that it sends, with corrections that are weighted sums of some signals.
// At the starting weights it decides as nearly like the heuristic as those features allow.
// There are only a few dozen weights, so evolution strategies can improve them on one project's functions.
package regalloc

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Formula is a family of policies for one decision point. Its weights are a matrix, with a row for each signal
// and a column for each term, and are kept row by row.
type Formula struct {
	Point *policies.Point

	signals []signal
	terms   int
	// decide makes the decision from the terms' sums.
	decide func(in *inputs, sums []*graph.Node) *graph.Node
}

// Formulas holds each under the name of its point.
var Formulas = map[string]*Formula{Evict.Point.Name: Evict, Priority.Point.Name: Priority}

// A signal is a number that describes a live range.
type signal struct {
	value   func(*inputs) *graph.Node
	weights map[int]weight // by term; the others stay 0
}

// A weight has a value to start from, and the size of a change that makes a small but clear difference.
type weight struct{ start, step float64 }

// Start returns the weights that come nearest to clang's heuristic.
func (f *Formula) Start() []float64 { return f.each(func(w weight) float64 { return w.start }) }

// Steps returns the standard deviation of a trial's change to each weight.
func (f *Formula) Steps() []float64 { return f.each(func(w weight) float64 { return w.step }) }

func (f *Formula) each(field func(weight) float64) (values []float64) {
	for _, s := range f.signals {
		for term := range f.terms {
			values = append(values, field(s.weights[term]))
		}
	}
	return values
}

// Graph returns the policy with some weights as a model.
func (f *Formula) Graph(weights []float64) *graph.Graph {
	in := &inputs{point: f.Point, graph: new(graph.Graph), features: make(map[string]*graph.Node)}
	var columns []*graph.Node
	for _, s := range f.signals {
		value := s.value(in)
		columns = append(columns, graph.Reshape(value, value.Len(), 1))
	}
	matrix := make([]float32, len(weights))
	for i, w := range weights {
		matrix[i] = float32(w)
	}
	product := graph.MatMul(graph.Concat(1, columns...), graph.ConstOf(matrix, len(f.signals), f.terms))
	sums := make([]*graph.Node, f.terms)
	for term := range sums {
		sums[term] = graph.Reshape(graph.Slice(product, 1, term, 1, 1), product.Dim(0))
	}
	learn.AddOutput(in.graph, f.Point.Decision.Name, graph.Reshape(f.decide(in, sums), 1))
	return in.graph
}

// Weights returns those of a model that [Formula.Graph] made, or nil for any other.
func (f *Formula) Weights(g *graph.Graph) []float64 {
	if g.Outputs[0].Name != f.Point.Decision.Name {
		return nil
	}
	return learn.Matrix(g, len(f.signals), f.terms)
}

// inputs makes a point's features the inputs of a graph as they are asked for.
type inputs struct {
	point    *policies.Point
	graph    *graph.Graph
	features map[string]*graph.Node
}

// huge stands for infinity and for NaN. Clang sends those for a live range that cannot be spilled.
const huge = 1e9

// feature returns a feature as a vector of finite floats.
func (in *inputs) feature(name string) *graph.Node {
	for _, f := range in.point.Features {
		if f.Name != name || in.features[name] != nil {
			continue
		}
		x := graph.Reshape(graph.Cast(learn.AddInput(in.graph, f), spec.Float32), f.Len())
		if f.Type.IsFloat() {
			x = graph.Select(graph.Less(x, x.Scalar(huge)), x, x.Scalar(huge))
		}
		in.features[name] = x
	}
	return in.features[name]
}

// logOf returns the logarithm of x, with a floor that keeps that of 0 finite.
func logOf(x *graph.Node, floor float64) *graph.Node {
	return graph.Unary(graph.OpLog, graph.Add(x, x.Scalar(floor)))
}

// With truth as 1 and 0, Mul is "and" and Max is "or".
func not(x *graph.Node) *graph.Node                  { return graph.Sub(x.Scalar(1), x) }
func above(x *graph.Node, limit float64) *graph.Node { return graph.Less(x.Scalar(limit), x) }

// The allocator takes a live range through stages. These are LLVM's numbers for some of them.
const (
	stageAssign = 1 // it may only take a register or evict
	stageSplit  = 2 // it has failed once, and waits to be split
	stageSplit2 = 3 // it is a piece of a split range
)
