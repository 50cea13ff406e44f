package onnx

// RNN, GRU and LSTM share one frame: multiply all the steps of the input by the weights at once,
// then unroll a cell over time, for each direction. Only the cells differ.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

// The inputs of a recurrent layer.
const (
	weightsInput = 1 + iota
	recurrentInput
	biasInput
	lengthsInput
	stateInput // followed, in an LSTM, by the cell state
	_
	peepholeInput
)

// A direction is a recurrent layer's parameters for one way through time.
type direction struct {
	*op
	index       int
	activations []nn.Func
	recurrent   *graph.Node // [hidden, gates·hidden]
	bias        *graph.Node // of the recurrent product, if the cell adds it
}

// parameter returns the direction's part of input i, or nil.
func (d *direction) parameter(i int) *graph.Node {
	if d.Optional(i) == nil {
		return nil
	}
	return d.Once(d.Arg(i), fmt.Sprint("direction ", d.index), func(x *graph.Node) *graph.Node { return nn.Index(x, 0, d.index) })
}

// clipped applies the layer's clip before an activation.
func (d *direction) clipped(f nn.Func) nn.Func {
	limit := d.float("clip", 0)
	if limit <= 0 {
		return f
	}
	return func(x *graph.Node) *graph.Node { return f(graph.Clamp(x, -limit, limit)) }
}

// cellActivations returns the activations of every direction. Each takes from the lists only the parameters that it has.
func (o *op) cellActivations(defaults []string) []nn.Func {
	names := o.strings("activations")
	if len(names) < len(defaults) {
		names = slices.Concat(names, defaults[len(names):])
	}
	unused := [][]float64{o.floats("activation_alpha"), o.floats("activation_beta")}
	var funcs []nn.Func
	for _, name := range names[:len(defaults)] {
		a, ok := activations[name]
		if !ok {
			graph.Failf("activation %.100q is not supported", name)
		}
		parameters := make([]float64, len(a.defaults))
		for i, absent := range a.defaults {
			parameters[i] = float64(absent)
			if len(unused[i]) > 0 {
				parameters[i], unused[i] = unused[i][0], unused[i][1:]
			}
		}
		funcs = append(funcs, func(x *graph.Node) *graph.Node { return a.apply(x, parameters) })
	}
	return funcs
}

// recur lowers a layer whose cell has so many tensors of state, and these activations by default.
// The cell's input has been multiplied by the weights, for all steps at once.
func (o *op) recur(newCell func(*direction) nn.Cell, states int, defaults ...string) *graph.Node {
	backward := choice(o, "direction", "forward", map[string][]bool{
		"forward": {false}, "reverse": {true}, "bidirectional": {false, true},
	})
	funcs := o.cellActivations(slices.Repeat(defaults, len(backward)))
	batchAxis := 1
	if o.bool("layout") {
		batchAxis = 0
	}
	x := graph.MoveAxis(o.Arg(0), batchAxis, 1)
	o.Arg(weightsInput) // fails if it is missing
	hidden := o.Arg(recurrentInput).Dim(-1)
	o.confirm("hidden_size", hidden)
	results := make([][]*graph.Node, 1+states) // the outputs and each tensor of the last state, by direction
	for i := range backward {
		d := &direction{op: o, index: i, activations: funcs[i*len(defaults):]}
		d.recurrent = o.Transposed(d.parameter(recurrentInput))
		sums := graph.MatMul(x, o.Transposed(d.parameter(weightsInput)))
		bias := d.parameter(biasInput)
		if bias != nil {
			halves := nn.SplitEvenly(bias, 0, 2)
			if o.bool("linear_before_reset") {
				sums, d.bias = graph.Add(sums, halves[0]), halves[1]
			} else {
				sums = graph.Add(sums, graph.Add(halves[0], halves[1]))
			}
		}
		state := make([]*graph.Node, states)
		for j := range state {
			state[j] = nn.Fill(x.Type, 0, x.Dim(1), hidden)
			if o.Optional(stateInput+j) != nil {
				state[j] = nn.Index(o.Arg(stateInput+j), 1-batchAxis, i)
			}
		}
		y, last := o.Scan(newCell(d), sums, state, backward[i], o.Optional(lengthsInput))
		for j, result := range append([]*graph.Node{y}, last...) {
			results[j] = append(results[j], result)
		}
	}
	outputs := make([]*graph.Node, len(results))
	for j, byDirection := range results {
		outputs[j] = nn.Stack(-3, byDirection...)
		if batchAxis == 0 {
			outputs[j] = graph.MoveAxis(outputs[j], -2, 0)
		}
	}
	return o.Several(outputs...)
}

func rnn(o *op) *graph.Node {
	return o.recur(func(d *direction) nn.Cell {
		return func(x *graph.Node, state []*graph.Node) []*graph.Node {
			return []*graph.Node{d.clipped(d.activations[0])(graph.Add(x, graph.MatMul(state[0], d.recurrent)))}
		}
	}, 1, "Tanh")
}

func gru(o *op) *graph.Node {
	return o.recur(func(d *direction) nn.Cell {
		hidden := d.recurrent.Dim(0)
		apart := func(x *graph.Node) (gates, candidate *graph.Node) {
			parts := nn.Split(x, -1, 2*hidden, hidden)
			return parts[0], parts[1]
		}
		gateWeights, candidateWeights := apart(d.recurrent)
		return func(x *graph.Node, state []*graph.Node) []*graph.Node {
			h, resetAfter := state[0], o.bool("linear_before_reset")
			xGates, xCandidate := apart(x)
			var hGates, hCandidate *graph.Node
			if resetAfter {
				hGates, hCandidate = apart(nn.Plus(graph.MatMul(h, d.recurrent), d.bias))
			} else {
				hGates = graph.MatMul(h, gateWeights)
			}
			gates := nn.SplitEvenly(d.clipped(d.activations[0])(graph.Add(xGates, hGates)), -1, 2)
			update, reset := gates[0], gates[1]
			if resetAfter {
				hCandidate = graph.Mul(reset, hCandidate)
			} else {
				hCandidate = graph.MatMul(graph.Mul(reset, h), candidateWeights)
			}
			candidate := d.clipped(d.activations[1])(graph.Add(xCandidate, hCandidate))
			return []*graph.Node{graph.Add(graph.Mul(graph.Sub(h.Scalar(1), update), candidate), graph.Mul(update, h))}
		}
	}, 1, "Sigmoid", "Tanh")
}

func lstm(o *op) *graph.Node {
	order := []int{nn.InputGate, nn.OutputGate, nn.ForgetGate, nn.CellGate}
	byGate := func(x *graph.Node, n int) (gates [4]*graph.Node) {
		for i, part := range nn.SplitEvenly(x, -1, n) {
			gates[order[i]] = part
		}
		return gates
	}
	return o.recur(func(d *direction) nn.Cell {
		gate := d.clipped(d.activations[0])
		kind := nn.LSTM{Gates: [4]nn.Func{gate, gate, gate, gate}, Limit: nn.Identity, Output: d.activations[2]}
		kind.Gates[nn.CellGate] = d.clipped(d.activations[1])
		if o.bool("input_forget") {
			kind.Gates[nn.ForgetGate] = nil
		}
		p := d.parameter(peepholeInput)
		if p != nil {
			kind.Peepholes = byGate(p, 3)
		}
		return func(x *graph.Node, state []*graph.Node) []*graph.Node {
			h, c := kind.Step(byGate(graph.Add(x, graph.MatMul(state[0], d.recurrent)), 4), state[1])
			return []*graph.Node{h, c}
		}
	}, 2, "Sigmoid", "Tanh", "Tanh")
}
