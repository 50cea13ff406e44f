// Package learn builds networks and fits weights. What to fit them to is its callers' business.
//
// A [Sampler] looks at rows of features, and an [Architecture] builds a network that suits their values.
// A [Learner] takes that graph, or any that a user brings, and finds its weights. A [Descent] moves them
// down the gradient of a loss. Where there is no gradient, an [Evolution] moves them by trial.
package learn

// This file finds the weights behind a model's decision, and holds the optimizer that changes them, which is
// Adam (Kingma and Ba, 2015) with weight decay.

import (
	"fmt"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/internal/train/autodiff"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Batch is the most examples that go through a [Learner] at once.
const Batch = 256

// A Learner holds the weights behind a model's decision while they are trained. It is not safe for concurrent use.
//
// It splits the model in two. The encoder runs the part that no weight affects, once for each example.
// The tape runs the rest, forward and backward, at each step of a [Descent].
type Learner struct {
	*Encoder
	*autodiff.Tape
	// Regression is set if the tape's output is the decision itself. Otherwise it has a score for each choice.
	Regression bool

	graph *graph.Graph
	adam  adam
	rates []float32 // a factor of the learning rate for each weight
}

// New returns a learner for the decision of g, whose examples are packed rows of the given features.
// It refuses a model that could not be saved, now and not after the training.
func New(g *graph.Graph, features []spec.Spec) (_ *Learner, err error) {
	defer graph.Recover(&err)
	g = autodiff.Fold(g)
	must(tflite.Encode(g))
	decision := g.Outputs[0].Node
	if decision.Len() != 1 {
		return nil, fmt.Errorf("a decision is one number, but the model's first output is %v", decision)
	}
	target := scores(decision)
	if target != nil {
		return NewFor(g, target, features), nil
	}
	// Rounding to an integer has no gradient, so learn the amount before it.
	for slices.Contains([]graph.Op{graph.OpReshape, graph.OpCast, graph.OpRound}, decision.Op) {
		decision = decision.Args[0]
	}
	l := NewFor(g, decision, features)
	l.Regression = true
	return l, nil
}

// NewFor returns a learner for any node of a graph whose weights are plain constants.
// It fails as the functions of package graph do.
func NewFor(g *graph.Graph, target *graph.Node, features []spec.Spec) *Learner {
	l := &Learner{graph: g, Tape: must(autodiff.New(target, Batch))}
	if len(l.Frontier) == 0 {
		graph.Failf("the model's decision does not depend on its inputs")
	}
	l.Encoder = NewEncoder(g, features, l.Frontier...)
	l.adam = adam{Mean: make([]float32, len(l.Weights)), Square: make([]float32, len(l.Weights))}
	l.rates = slices.Repeat([]float32{1}, len(l.Weights))
	return l
}

// scores returns the values whose largest the decision picks, or nil if it is no such choice.
// It looks through what exporters put after the choice: casts, clamps and the like.
func scores(decision *graph.Node) *graph.Node {
	isLearned := func(n *graph.Node) bool {
		return slices.ContainsFunc(graph.Sort(n), func(n *graph.Node) bool { return n.Op == graph.OpMatMul })
	}
	pair := func(no, yes *graph.Node) *graph.Node {
		return graph.Concat(0, graph.Reshape(no, 1), graph.Reshape(yes, 1))
	}
	for n := decision; n.Len() == 1; {
		i := slices.IndexFunc(n.Args, isLearned)
		switch {
		case i < 0, n.Op == graph.OpMatMul, n.Op == graph.OpSelect && isLearned(n.Args[2]):
			return nil
		case n.Op == graph.OpArgMax:
			return n.Args[0]
		case n.Op == graph.OpLess && n.Type == spec.Float32:
			return pair(n.Args[0], n.Args[1])
		default:
			n = n.Args[i]
		}
	}
	return nil
}

// Graph returns the model with its present weights.
func (l *Learner) Graph() *graph.Graph { return l.Update(l.graph) }

// A State is all that a learner has learned, in a form fit for JSON.
type State struct {
	Weights []float32 `json:"weights"`
	Adam    adam      `json:"adam"`
}

// State returns what the learner has learned so far. It shares the learner's memory.
func (l *Learner) State() State { return State{l.Weights, l.adam} }

// Restore goes back to a state of the same model.
func (l *Learner) Restore(s State) error {
	n := len(l.Weights)
	if len(s.Weights) != n || len(s.Adam.Mean) != n || len(s.Adam.Square) != n || s.Adam.Steps < 0 {
		return fmt.Errorf("it does not fit a model of %d weights", n)
	}
	copy(l.Weights, s.Weights)
	l.adam = s.Adam
	return nil
}

// adam is the state of the optimizer: for each weight, a running mean of its gradient and of that gradient's square.
// A step is their ratio, so every weight moves at about the learning rate, however steep the loss is.
type adam struct {
	Steps  int       `json:"steps"`
	Mean   []float32 `json:"mean"`
	Square []float32 `json:"square"`
}

// ScaleRate makes the weights in a constant learn so many times faster than the others.
func (l *Learner) ScaleRate(weights *graph.Node, factor float32) {
	start := l.Offset(weights)
	for i := range weights.Len() {
		l.rates[start+i] = factor
	}
}

// update moves the weights against Grad, shrinks them by rate·decay, and clears Grad.
// A gradient that has overflowed is dropped.
func (l *Learner) update(rate, decay float64) {
	defer clear(l.Grad)
	if slices.ContainsFunc(l.Grad, func(g float32) bool { return !(g*g < math.MaxFloat32) }) {
		return
	}
	const meanDecay, squareDecay, epsilon = 0.9, 0.999, 1e-8
	a := &l.adam
	a.Steps++
	// Both averages start at 0, and so fall short by these factors.
	meanBias := 1 - math.Pow(meanDecay, float64(a.Steps))
	squareBias := 1 - math.Pow(squareDecay, float64(a.Steps))
	step := float32(rate * math.Sqrt(squareBias) / meanBias)
	keep := float32(1 - rate*decay)
	for i, g := range l.Grad {
		a.Mean[i] = flush(meanDecay*a.Mean[i] + (1-meanDecay)*g)
		a.Square[i] = flush(squareDecay*a.Square[i] + (1-squareDecay)*g*g)
		l.Weights[i] = flush(keep*l.Weights[i] - l.rates[i]*step*a.Mean[i]/(float32(math.Sqrt(float64(a.Square[i])))+epsilon))
	}
}

// flush rounds to zero what is on its way to a subnormal number, whose arithmetic is slow.
func flush(x float32) float32 {
	const tiny = 1e-30
	if -tiny < x && x < tiny {
		return 0
	}
	return x
}
