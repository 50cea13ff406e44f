// Package formula is the form of the inlining policies that training makes for clang.
//
// A corpus has only a few thousand functions on which much depends, and a network learns those by heart. So a
// policy is the break-even rule of inlining, with some thirty weights. Inlining all n calls of a function pays if
//
//	growth * (n - 1 + n*elsewhere) < overhead
//
// Growth is what one copy adds to its caller: LLVM's cost, corrected to stand for size. The first copy is free,
// since the function itself goes away, and so does its overhead: its prologue and its tables for unwinding.
// But other modules may have calls too, which one compilation cannot see. Elsewhere is the number of those
// to expect for each call here.
//
// The corrections and the other two terms come from weighted sums of [Signals]. The formula is written twice:
// in Go for the simulator, which tries it millions of times, and as a graph for the saved model. A test compares them.
package formula

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// The terms of the formula.
const (
	growth  = iota
	perCall // a part of the growth, for each call in the callee
	elsewhere
	overhead
	termCount
)

// These make a step of any weight matter about as much as one of any other.
// Sizes are in units of LLVM's inlining cost, of which an instruction has 5.
const (
	growthScale    = 10
	perCallScale   = 0.3
	elsewhereScale = 2
	overheadScale  = 0.5
	usualOverhead  = 100
)

// Weights are a policy. There is one for each term that each signal has a part in.
type Weights []float64

// A place says which signal a weight multiplies, and which term the product goes to.
type place struct{ signal, term int }

// places has an element for each of the weights.
var places = func() (places []place) {
	for i, s := range signals {
		for term := range termCount {
			_, hasPart := s.start[term]
			if hasPart {
				places = append(places, place{i, term})
			}
		}
	}
	return places
}()

// Start returns the policy from which training starts.
func Start() Weights {
	w := make(Weights, len(places))
	for i, p := range places {
		w[i] = signals[p.signal].start[p.term]
	}
	return w
}

// Bearing returns a number for each weight: 1 if it makes a difference to calls with the given signals, and 0 if not.
func Bearing(calls []Signals) (bearing []float64) {
	for _, p := range places {
		matters := slices.ContainsFunc(calls, func(s Signals) bool { return s[p.signal] != 0 })
		bearing = append(bearing, float64(spec.Bit(matters)))
	}
	return bearing
}

// Terms are a policy's estimates for one call.
type Terms struct{ extraGrowth, perCall, elsewhere, overhead float64 }

// Terms returns the estimates for a call with the given signals.
func (w Weights) Terms(s Signals) Terms {
	var sums [termCount]float64
	for i, p := range places {
		sums[p.term] += w[i] * float64(s[p.signal])
	}
	return Terms{
		extraGrowth: growthScale * sums[growth],
		perCall:     perCallScale * sums[perCall],
		elsewhere:   math.Exp(elsewhereScale * sums[elsewhere]),
		overhead:    usualOverhead * math.Exp(overheadScale*sums[overhead]),
	}
}

// A Cost is LLVM's for a call. It changes with what has been inlined into the callee.
type Cost struct {
	Sum         float64
	CallPenalty float64 // the part of that for the callee's own calls, which is about their time and not their size
}

// Inlines decides a call, as [Weights.Graph] does. Calls counts its callee's uses that are left.
// If one of the module's calls has stayed, so will the callee, and only a copy that is smaller than its call is worth making.
func (t Terms) Inlines(cost Cost, calls float64, hasStayed bool) bool {
	grows := cost.Sum + t.extraGrowth + t.perCall*cost.CallPenalty
	if hasStayed {
		return grows < 0
	}
	return grows*(calls-1+calls*t.elsewhere) < t.overhead
}

// Graph returns the policy as a model.
func (w Weights) Graph() *graph.Graph {
	matrix := make([]float32, len(signals)*termCount)
	for i, p := range places {
		matrix[p.signal*termCount+p.term] = float32(w[i])
	}
	in := newInputs()
	sums := graph.MatMul(in.signals(), graph.ConstOf(matrix, len(signals), termCount))
	scaled := func(term int, scale float64) *graph.Node {
		return times(graph.Reshape(graph.Slice(sums, 1, term, 1, 1), 1), scale)
	}
	grows := graph.Add(in.feature("cost_sum"), scaled(growth, growthScale))
	grows = graph.Add(grows, graph.Mul(scaled(perCall, perCallScale), in.feature("call_penalty")))
	others := graph.Unary(graph.OpExp, scaled(elsewhere, elsewhereScale))
	saves := times(graph.Unary(graph.OpExp, scaled(overhead, overheadScale)), usualOverhead)

	calls := in.calls()
	copies := graph.Add(plus(calls, -1), graph.Mul(calls, others))
	hasStayed := in.has("callee_declined")
	copies = graph.Max(copies, hasStayed) // never 0, so that the sign of the growth decides
	saves = graph.Mul(saves, not(hasStayed))
	inlines := graph.Less(graph.Mul(grows, copies), saves)
	learn.AddOutput(in.graph, llvm.Inline.Decision.Name, graph.Cast(inlines, spec.Int64))
	return in.graph
}

// FromGraph returns the weights of a model that [Weights.Graph] made, or nil for any other.
func FromGraph(g *graph.Graph) Weights {
	matrix := learn.Matrix(g, len(signals), termCount)
	if matrix == nil {
		return nil
	}
	w := make(Weights, len(places))
	for i, p := range places {
		w[i] = matrix[p.signal*termCount+p.term]
	}
	return w
}

// Sparing returns the policy that inlines only where a copy is plainly smaller than its call.
// It leaves nearly every function whose fate is in doubt in the objects, where it can be measured.
func Sparing() *graph.Graph {
	in := newInputs()
	cost := in.feature("cost_sum")
	inlines := graph.Less(cost, cost.Scalar(0))
	learn.AddOutput(in.graph, llvm.Inline.Decision.Name, graph.Cast(inlines, spec.Int64))
	return in.graph
}

// Declare adds an output such as [llvm.CxxOnly], by which a model tells `mlpolicy cc` what not to ask it about.
func Declare(g *graph.Graph, limit string) {
	decision := g.Outputs[0].Node
	learn.AddOutput(g, limit, graph.Max(decision, decision.Scalar(1)))
}
