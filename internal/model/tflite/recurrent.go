package tflite

// The fused recurrent layers multiply all the steps of their input by the weights at once,
// then unroll a cell over time. The weights of an LSTM's gates are joined into one matrix.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

// The inputs of an LSTM. Those that each gate has come in the order of nn's gates.
const (
	lstmWeights, lstmRecurrent, lstmPeepholes, lstmBiases = 1, 5, 9, 12
	lstmProjection, lstmProjectionBias                    = 16, 17
	lstmOutputState, lstmCellState, lstmNormalization     = 18, 19, 20
)

// The options of an LSTM.
const lstmActivation, lstmCellClip, lstmProjectionClip, lstmTimeMajor, lstmAsymmetric, lstmDiagonal field = 0, 1, 2, 3, 4, 5

// tanhActivation is the one fused activation that is not a clamp.
const tanhActivation = 4

// cellActivation returns the activation of a recurrent cell, which may also be tanh.
func (o *op) cellActivation(f field) nn.Func {
	if o.options.enum(f) == tanhActivation {
		return nn.Tanh
	}
	return o.activation(f).clamp
}

// scan runs a cell over x, of shape [batch, time, features] or with time first.
func (o *op) scan(cell nn.Cell, x *graph.Node, timeMajor field, state ...*graph.Node) *graph.Node {
	time := 1
	if o.options.bool(timeMajor) {
		time = 0
	}
	if x.Rank() != 3 {
		graph.Failf("shape %v is not a batch of sequences", x.Shape)
	}
	x = graph.MoveAxis(x, time, 0)
	for i, s := range state {
		state[i] = nn.Reshape(s, x.Dim(1), -1)
	}
	y, _ := o.Scan(cell, x, state, false, nil)
	return graph.MoveAxis(y, 0, time)
}

func rnn(o *op) *graph.Node {
	const timeMajor, activation, asymmetric field = 0, 1, 2
	const weights, recurrent, bias, state = 1, 2, 3, 4
	if o.in(0).quantized() {
		graph.Failf("only its weights may be quantised")
	}
	product := func(x *graph.Node, i int) *graph.Node { return o.dense(x, i, o.options.bool(asymmetric)).inFloats() }
	cell := func(sums *graph.Node, state []*graph.Node) []*graph.Node {
		return []*graph.Node{o.cellActivation(activation)(graph.Add(sums, product(state[0], recurrent)))}
	}
	return o.scan(cell, graph.Add(product(o.Arg(0), weights), o.Arg(bias)), timeMajor, o.Arg(state))
}

// gates lists the gates of an LSTM. Where it has no input gate, that is 1 less the forget gate.
func (o *op) gates() []int {
	gates := []int{nn.InputGate, nn.ForgetGate, nn.CellGate, nn.OutputGate}
	if o.Optional(lstmWeights+nn.InputGate) == nil {
		return gates[1:]
	}
	return gates
}

// joined returns the inputs from first on, one for each gate, as one along their first axis.
func (o *op) joined(first int) *graph.Node {
	var parts []*graph.Node
	for _, gate := range o.gates() {
		parts = append(parts, o.Arg(first+gate))
	}
	return graph.Concat(0, parts...)
}

// allGates returns a layer that multiplies by the weights of every gate at once, but has no input yet.
func (o *op) allGates(first int) linear {
	l := o.dense(nil, first+nn.OutputGate, o.options.bool(lstmAsymmetric))
	l.weights = o.Transposed(o.joined(first))
	if l.weighting.quantized() {
		// Each gate has one scale, which becomes that of all its channels.
		weighting := *l.weighting
		weighting.scales = nil
		l.weighting = &weighting
		for _, gate := range o.gates() {
			weighting.scales = append(weighting.scales, slices.Repeat([]float32{o.in(first + gate).scale()}, o.Arg(first+gate).Dim(0))...)
		}
	}
	return l
}

// byGate splits the sums that allGates gives.
func (o *op) byGate(sums *graph.Node) (split [4]*graph.Node) {
	gates := o.gates()
	copy(split[gates[0]:], nn.SplitEvenly(sums, -1, len(gates)))
	return split
}

// clip returns the limit that an option sets, if it is positive.
func (o *op) clip(f field) bounds {
	limit := float64(o.options.float(f))
	if limit > 0 {
		return bounds{-limit, limit}
	}
	return unbounded
}

// peephole returns a gate's peephole weights, or nil.
func (o *op) peephole(gate int) *graph.Node {
	i := lstmPeepholes + min(gate, nn.CellGate)
	if gate == nn.CellGate || o.Optional(i) == nil {
		return nil
	}
	if o.in(i).quantized() {
		return o.in(i).real(o.Arg(i))
	}
	return o.Arg(i)
}

func lstm(o *op) *graph.Node {
	if o.options.bool(lstmDiagonal) {
		graph.Failf("diagonal recurrent weights are not supported")
	}
	if o.in(0).quantized() {
		return integerLSTM(o)
	}
	input, recurrent := o.allGates(lstmWeights), o.allGates(lstmRecurrent)
	input.x = o.Arg(0)
	sums, normalized := input.inFloats(), o.Optional(lstmNormalization+nn.OutputGate) != nil
	if !normalized {
		sums = graph.Add(sums, o.joined(lstmBiases))
	}
	kind := nn.LSTM{Limit: o.clip(lstmCellClip).clamp, Output: o.cellActivation(lstmActivation)}
	for _, gate := range o.gates() {
		activate := nn.Sigmoid
		if gate == nn.CellGate {
			activate = kind.Output
		}
		kind.Gates[gate] = activate
		kind.Peepholes[gate] = o.peephole(gate)
		if normalized {
			const epsilon = 1e-8
			kind.Gates[gate] = func(x *graph.Node) *graph.Node {
				x, _, _ = nn.Standardize(x, -1, epsilon)
				return activate(graph.Add(graph.Mul(x, o.Arg(lstmNormalization+gate)), o.Arg(lstmBiases+gate)))
			}
		}
	}
	cell := func(sums *graph.Node, state []*graph.Node) []*graph.Node {
		recurrent.x = state[0]
		h, c := kind.Step(o.byGate(graph.Add(sums, recurrent.inFloats())), state[1])
		if o.Optional(lstmProjection) != nil {
			h = o.dense(h, lstmProjection, o.options.bool(lstmAsymmetric)).inFloats()
			h = o.clip(lstmProjectionClip).clamp(nn.Plus(h, o.Optional(lstmProjectionBias)))
		}
		return []*graph.Node{h, c}
	}
	return o.scan(cell, sums, lstmTimeMajor, o.Arg(lstmOutputState), o.Arg(lstmCellState))
}

// integerLSTM has 8-bit inputs and outputs, and 16-bit gates and cell state.
func integerLSTM(o *op) *graph.Node {
	const (
		fractionBits             = 15 // of an activation's result
		gateIntBits              = 3  // of its argument
		gateScale                = 1.0 / (1 << (fractionBits - gateIntBits))
		hiddenIntermediate       = 4       // the tensor that has the output's scale
		finestCell, coarsestCell = -15, -9 // exponents of the cell state's scale
	)
	if o.options.enum(lstmActivation) != tanhActivation {
		graph.Failf("in full int8, an activation other than tanh is not supported")
	}
	for _, i := range []int{lstmPeepholes + nn.ForgetGate, lstmProjection, lstmNormalization + nn.OutputGate} {
		if o.Optional(i) != nil {
			graph.Failf("peepholes, projection and layer normalisation are not supported in full int8")
		}
	}
	_, cellExponent := math.Frexp(float64(o.in(lstmCellState).scale()))
	cellExponent--
	if len(o.intermediates) <= hiddenIntermediate || cellExponent < finestCell || cellExponent > coarsestCell {
		graph.Failf("its state is not quantised as TFLite requires")
	}
	hidden, int16s := o.intermediates[hiddenIntermediate], bounds{math.MinInt16, math.MaxInt16}
	// sums returns the function that multiplies by the weights of every gate, in the scale of the gates.
	sums := func(first int, from *tensor, bias *graph.Node) nn.Func {
		l := o.allGates(first)
		var ms []multiplier
		for _, scale := range l.weighting.scales {
			ms = append(ms, newMultiplier(float64(scale*from.scale()/gateScale)))
		}
		if ms == nil {
			graph.Failf("its weights are not quantised, but its input is")
		}
		return func(x *graph.Node) *graph.Node {
			return apply(graph.Add(wide(nn.ExactMatMul(-math.MinInt8)(from.centred(x), l.weights)), wide(bias)), ms...)
		}
	}
	recurrent := sums(lstmRecurrent, o.in(lstmOutputState), whole(0))
	sigmoid := o.table16("logistic", logistic16, gateIntBits)
	gateTanh := o.table16("tanh", tanh16, gateIntBits)
	cellTanh := o.table16("tanh", tanh16, fractionBits+cellExponent)
	product := func(a, b *graph.Node, shift int) *graph.Node {
		return timesPow2(graph.Mul(a, b), -shift)
	}
	clip := o.clip(lstmCellClip)
	limit := math.Trunc(math.Ldexp(clip.hi, -cellExponent))
	clip = bounds{max(-min(limit, int16s.hi), int16s.lo), min(limit, int16s.hi)}
	if math.IsInf(limit, 0) {
		clip = int16s
	}
	cell := func(x *graph.Node, state []*graph.Node) []*graph.Node {
		gates := o.byGate(int16s.clamp(graph.Add(x, recurrent(state[0]))))
		forget := sigmoid(gates[nn.ForgetGate])
		input := graph.Sub(whole(math.MaxInt16), forget)
		if gates[nn.InputGate] != nil {
			input = sigmoid(gates[nn.InputGate])
		}
		kept := product(forget, state[1], fractionBits)
		added := product(input, gateTanh(gates[nn.CellGate]), 2*fractionBits+cellExponent)
		c := clip.clamp(graph.Add(kept, added))
		h := times(graph.Mul(sigmoid(gates[nn.OutputGate]), cellTanh(c)), float64(1.0/(1<<(2*fractionBits))/hidden.scale()))
		return []*graph.Node{hidden.element(h, unbounded), c}
	}
	x := int16s.clamp(sums(lstmWeights, o.in(0), o.joined(lstmBiases))(o.Arg(0)))
	return o.scan(cell, x, lstmTimeMajor, o.Arg(lstmOutputState), wide(o.Arg(lstmCellState)))
}
