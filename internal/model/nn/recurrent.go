package nn

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A Cell takes a recurrent layer one step on: from that step's slice of the input and
// the state, to the next state. The first tensor of a state is the layer's output.
type Cell func(x *graph.Node, state []*graph.Node) []*graph.Node

// Scan unrolls a cell over the first axis of x. It returns the outputs, stacked in x's order,
// and the last state. If lengths is not nil, each sequence of the batch has only so many steps:
// at the others its output is zero and its state stays.
func (b *Builder) Scan(cell Cell, x *graph.Node, state []*graph.Node, backward bool, lengths *graph.Node) (*graph.Node, []*graph.Node) {
	outputs := make([]*graph.Node, Unroll(x.Dim(0)))
	for t := range outputs {
		if backward {
			t = len(outputs) - 1 - t
		}
		next := cell(Index(x, 0, t), state)
		outputs[t] = next[0]
		if lengths != nil {
			active := Unsqueeze(graph.Less(lengths.Scalar(float64(t)), lengths), 1)
			outputs[t] = graph.Select(active, next[0], next[0].Scalar(0))
			for i := range next {
				next[i] = graph.Select(active, next[i], state[i])
			}
		}
		state = next
		b.Admit(outputs[t])
	}
	return Stack(0, outputs...), state
}

// The gates of an LSTM.
const (
	InputGate = iota
	ForgetGate
	CellGate
	OutputGate
)

// An LSTM is what varies between the kinds of long short-term memory.
type LSTM struct {
	Gates     [4]Func        // activations; if the input or the forget gate has none, it is 1 less the other
	Peepholes [4]*graph.Node // the weights with which the cell state enters a gate, if it does
	Limit     Func           // applied to the new cell state
	Output    Func           // applied to the cell state on its way out
}

// Step returns the output and the new cell state, given each gate's weighted sum.
func (l *LSTM) Step(sums [4]*graph.Node, c *graph.Node) (h, next *graph.Node) {
	gate := func(i int, c *graph.Node) *graph.Node {
		if l.Peepholes[i] != nil {
			return l.Gates[i](graph.Add(sums[i], graph.Mul(l.Peepholes[i], c)))
		}
		return l.Gates[i](sums[i])
	}
	var input, forget *graph.Node
	switch {
	case l.Gates[InputGate] == nil:
		forget = gate(ForgetGate, c)
		input = graph.Sub(c.Scalar(1), forget)
	case l.Gates[ForgetGate] == nil:
		input = gate(InputGate, c)
		forget = graph.Sub(c.Scalar(1), input)
	default:
		input, forget = gate(InputGate, c), gate(ForgetGate, c)
	}
	next = l.Limit(graph.Add(graph.Mul(forget, c), graph.Mul(input, gate(CellGate, c))))
	return graph.Mul(gate(OutputGate, next), l.Output(next)), next
}

// Branch returns the results of the branch that the boolean cond chooses.
// Unless cond is constant, both are computed.
func (b *Builder) Branch(cond *graph.Node, then, otherwise func() []*graph.Node) []*graph.Node {
	if b.Admit(cond) {
		if b.Float(cond, "the condition") != 0 {
			return then()
		}
		return otherwise()
	}
	yes, no := then(), otherwise()
	if len(yes) != len(no) {
		graph.Failf("one branch has %d results, and the other %d", len(yes), len(no))
	}
	for i := range yes {
		if !slices.Equal(yes[i].Shape, no[i].Shape) {
			graph.Failf("one branch gives shape %v, and the other %v", yes[i].Shape, no[i].Shape)
		}
		yes[i] = Where(graph.Reshape(cond), yes[i], no[i])
	}
	return yes
}
