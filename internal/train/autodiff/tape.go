// Package autodiff runs the part of a graph that depends on its weights, forwards and backwards,
// on a batch of examples. Each primitive has one derivative, so no layer is defined here.
//
// Every element of a tensor is a [Lane]: its values across the batch. Arithmetic therefore runs over
// long vectors whatever the model's shapes, and operators that only move elements share lanes.
package autodiff

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// maxBytes bounds the memory of a tape's lanes.
const maxBytes = 1 << 30

// A Lane holds one element of a tensor for each example of a batch.
type Lane struct {
	Value []float32
	Grad  []float32 // nil where no weight lies behind the element
}

// A Tape computes a node and its gradient with respect to the weights. It is not safe for concurrent use.
type Tape struct {
	// Frontier lists the nodes that the tape reads but does not compute: no weight affects them.
	Frontier []*graph.Node
	// Inputs has a lane for each element of Frontier, and Outputs one for each element of the target.
	Inputs, Outputs []Lane
	// Weights holds every trainable constant, and Grad their gradient after [Tape.Backward].
	Weights, Grad []float32

	batch   int
	bytes   int
	offsets map[*graph.Node]int // of each trainable constant in Weights
	lanes   map[*graph.Node][]Lane
	grads   [][]float32
	steps   []step
}

type step struct{ forward, backward func() }

// New returns a tape for target, which must come from a graph that has been through [Fold].
func New(target *graph.Node, batch int) (_ *Tape, err error) {
	defer graph.Recover(&err)
	t := &Tape{batch: batch, offsets: make(map[*graph.Node]int), lanes: make(map[*graph.Node][]Lane)}
	var learned []*graph.Node
	depends := make(map[*graph.Node]bool)
	for _, n := range graph.Sort(target) {
		downstream := slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { return depends[arg] })
		for i, arg := range n.Args {
			if isWeight(n, i, downstream) {
				t.addWeight(arg)
				depends[n] = true
			}
		}
		if depends[n] || downstream {
			depends[n] = true
			learned = append(learned, n)
		}
	}
	if len(learned) == 0 {
		graph.Failf("the model has no float32 weights to train")
	}
	t.Grad = make([]float32, len(t.Weights))
	for _, n := range learned {
		if n.Type != spec.Float32 {
			graph.Failf("a gradient cannot pass through %v: only float32 models can be trained", n)
		}
		t.lanes[n] = t.record(n)
	}
	t.Outputs = t.lanes[target]
	return t, nil
}

// isWeight tells weights from the constants of preprocessing and of activations' formulas.
func isWeight(n *graph.Node, i int, downstream bool) bool {
	arg := n.Args[i]
	if arg.Op != graph.OpConst || arg.Type != spec.Float32 {
		return false
	}
	switch n.Op {
	case graph.OpMatMul, graph.OpGather:
		return true
	case graph.OpAdd, graph.OpMul:
		isBias := n.Op == graph.OpAdd && n.Args[1-i].Op == graph.OpMatMul
		return downstream && (isBias || arg.Len() > 1)
	}
	return false
}

func (t *Tape) addWeight(n *graph.Node) {
	if _, ok := t.offsets[n]; !ok {
		t.offsets[n] = len(t.Weights)
		for _, w := range n.Value.Floats {
			t.Weights = append(t.Weights, float32(w))
		}
	}
}

// weights returns the elements of n and their gradients, if it is a trainable constant.
func (t *Tape) weights(n *graph.Node) (w, grad []float32, ok bool) {
	at, ok := t.offsets[n]
	if !ok {
		return nil, nil, false
	}
	return t.Weights[at:][:n.Len()], t.Grad[at:][:n.Len()], true
}

// Offset returns where in Weights a trainable constant starts.
func (t *Tape) Offset(n *graph.Node) int { return t.offsets[n] }

func (t *Tape) newLanes(count int, differentiable bool) []Lane {
	const floatBytes, valueAndGrad = 4, 2
	t.bytes += valueAndGrad * floatBytes * count * t.batch
	if t.bytes > maxBytes {
		graph.Failf("the model is too large to train: a batch needs over %d MiB", maxBytes>>20)
	}
	lanes := make([]Lane, count)
	values := make([]float32, count*t.batch)
	for i := range lanes {
		lanes[i].Value = values[i*t.batch:][:t.batch]
	}
	if differentiable {
		grads := make([]float32, count*t.batch)
		t.grads = append(t.grads, grads)
		for i := range lanes {
			lanes[i].Grad = grads[i*t.batch:][:t.batch]
		}
	}
	return lanes
}

// lanesOf returns the lanes of an argument: a result on the tape, a constant, or a new part of the frontier.
func (t *Tape) lanesOf(n *graph.Node) []Lane {
	if lanes, ok := t.lanes[n]; ok {
		return lanes
	}
	w, grad, trainable := t.weights(n)
	lanes := t.newLanes(n.Len(), trainable)
	t.lanes[n] = lanes
	switch {
	case trainable:
		t.add(func() {
			for i, lane := range lanes {
				fill(lane.Value, w[i])
			}
		}, func() {
			for i, lane := range lanes {
				sum := grad[i]
				for _, g := range lane.Grad {
					sum += g
				}
				grad[i] = sum
			}
		})
	case n.Op == graph.OpConst:
		for i, lane := range lanes {
			fill(lane.Value, float32(n.Value.Float(i)))
		}
	default:
		t.Frontier = append(t.Frontier, n)
		t.Inputs = append(t.Inputs, lanes...)
	}
	return lanes
}

func fill(lane []float32, x float32) {
	for i := range lane {
		lane[i] = x
	}
}

func (t *Tape) add(forward, backward func()) { t.steps = append(t.steps, step{forward, backward}) }

// Forward computes the values of Outputs from those of Inputs, and clears every gradient but Grad.
func (t *Tape) Forward() {
	for _, s := range t.steps {
		s.forward()
	}
	for _, g := range t.grads {
		clear(g)
	}
}

// Backward adds to Grad the gradient of a loss, given its gradient in Outputs.
func (t *Tape) Backward() {
	for _, s := range slices.Backward(t.steps) {
		s.backward()
	}
}

// Update returns g, the target's graph, with the tape's present weights.
func (t *Tape) Update(g *graph.Graph) *graph.Graph {
	return g.Rewrite(func(n *graph.Node) *graph.Node {
		if w, _, ok := t.weights(n); ok {
			return graph.ConstOf(w, n.Shape...)
		}
		return n
	})
}

// Fold replaces what g computes from constants alone, such as a transposed matrix, with a constant.
func Fold(g *graph.Graph) *graph.Graph {
	return g.Rewrite(func(n *graph.Node) *graph.Node {
		if len(n.Args) == 0 {
			return n
		}
		args := make([]graph.Value, len(n.Args))
		for i, arg := range n.Args {
			if arg.Op != graph.OpConst {
				return n
			}
			args[i] = arg.Value
		}
		v, err := n.Apply(args)
		if err != nil {
			return n // the evaluator reports it
		}
		return graph.Const(n.Type, v, n.Shape...)
	})
}
