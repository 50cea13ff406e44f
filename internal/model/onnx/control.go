package onnx

// Branches, loops and sequences leave no trace in the graph: both sides of a branch are computed,
// a loop is unrolled, and a sequence is a list that exists only during the import.

import (
	"cmp"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// branch lowers an If.
func branch(o *op) *graph.Node {
	side := func(name string) func() []*graph.Node {
		return func() []*graph.Node {
			results := o.call(name)
			if !o.Admit(o.Arg(0)) && slices.ContainsFunc(results, o.isSequence) {
				graph.Failf("a choice between sequences is not supported")
			}
			return results
		}
	}
	return o.Several(o.Branch(o.Arg(0), side("then_branch"), side("else_branch"))...)
}

// loop unrolls a Loop. Its body returns whether to go on, the state, and then values to collect.
func loop(o *op) *graph.Node {
	const tripsInput, conditionInput, firstState = 0, 1, 2
	trips, state := math.MaxInt, o.From(firstState)
	if o.Optional(tripsInput) != nil {
		trips = o.Int(o.Arg(tripsInput), "the number of trips")
	}
	more := cmp.Or(o.Optional(conditionInput), graph.Scalar(nn.Bool, 1))
	collected := make([][]*graph.Node, max(0, len(o.outputs)-len(state)))
	for trip := range trips {
		if o.Float(more, "the number of trips") == 0 {
			if o.Optional(conditionInput) == nil { // the specification goes on, and ONNX Runtime stops
				graph.Failf("a body that ends a loop with no condition is not supported")
			}
			break
		}
		nn.Unroll(trip + 1)
		results := o.call("body", append([]*graph.Node{graph.Scalar(spec.Int64, float64(trip)), more}, state...)...)
		if len(results) < 1+len(state)+len(collected) {
			graph.Failf("its body has only %d results", len(results))
		}
		more, state = results[0], results[1:1+len(state)]
		for i := range collected {
			collected[i] = append(collected[i], results[1+len(state)+i])
		}
	}
	state = slices.Clone(state)
	for _, values := range collected {
		state = append(state, nn.Stack(0, values...))
	}
	return o.Several(state...)
}

const scanAttributes = "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions"

// scan unrolls a Scan. Its inputs are a state, and then tensors of which each step gets one slice.
// Its body returns the next state, and then values to collect.
func scan(o *op) *graph.Node {
	scanned := o.int("num_scan_inputs", 0)
	states := len(o.Args) - scanned
	if scanned < 1 || states < 0 || len(o.outputs) < states {
		graph.Failf("it cannot scan %d of %d inputs for %d outputs", scanned, len(o.Args), len(o.outputs))
	}
	setting := func(name string, n int) []int { return sized(o.ints(name), n, 0, name) }
	state, inputs := o.From(0)[:states], slices.Clone(o.From(states))
	axes, backward := setting("scan_input_axes", scanned), setting("scan_input_directions", scanned)
	for i, x := range inputs {
		inputs[i] = graph.MoveAxis(x, axes[i], 0)
		if backward[i] != 0 {
			inputs[i] = nn.Reverse(inputs[i], 0)
		}
		if inputs[i].Dim(0) != inputs[0].Dim(0) {
			graph.Failf("its inputs have %d and %d steps", inputs[0].Dim(0), inputs[i].Dim(0))
		}
	}

	collected := make([][]*graph.Node, len(o.outputs)-states)
	for step := range nn.Unroll(inputs[0].Dim(0)) {
		args := slices.Clone(state)
		for _, x := range inputs {
			args = append(args, nn.Index(x, 0, step))
		}
		results := o.call("body", args...)
		if len(results) < len(o.outputs) {
			graph.Failf("its body has only %d results", len(results))
		}
		state = results[:states]
		for i := range collected {
			collected[i] = append(collected[i], results[states+i])
		}
	}

	outputs := slices.Clone(state)
	axes, backward = setting("scan_output_axes", len(collected)), setting("scan_output_directions", len(collected))
	for i, values := range collected {
		if backward[i] != 0 {
			slices.Reverse(values)
		}
		outputs = append(outputs, nn.Stack(axes[i], values...))
	}
	return o.Several(outputs...)
}

// newSequence returns an empty tensor that stands for a list of tensors. Lists exist only during the import.
func (o *op) newSequence(tensors []*graph.Node) *graph.Node {
	o.Step(len(tensors))
	for _, t := range tensors {
		o.Admit(t)
	}
	handle := nn.Ints(spec.Int64)
	o.sequences[handle] = tensors
	return handle
}

func (im *importer) isSequence(n *graph.Node) bool {
	_, ok := im.sequences[n]
	return ok
}

// sequence returns the op's first input as a list.
func (o *op) sequence() []*graph.Node {
	if !o.isSequence(o.Arg(0)) {
		graph.Failf("its input is not a sequence")
	}
	return o.sequences[o.Arg(0)]
}

// position returns the constant input i as a position in the sequence, below limit.
func (o *op) position(i, limit int) int {
	n, at := len(o.sequence()), o.Int(o.Arg(i), "the position")
	if at < 0 {
		at += n
	}
	if at < 0 || at >= limit {
		graph.Failf("a sequence of %d tensors has no position %d", n, o.Int(o.Arg(i), "the position"))
	}
	return at
}

func sequenceAt(o *op) *graph.Node { return o.sequence()[o.position(1, len(o.sequence()))] }

func sequenceInsert(o *op) *graph.Node {
	at := len(o.sequence())
	if o.Optional(2) != nil {
		at = o.position(2, at+1)
	}
	return o.newSequence(slices.Insert(slices.Clone(o.sequence()), at, o.Arg(1)))
}

func concatFromSequence(o *op) *graph.Node {
	o.Step(len(o.sequence()))
	if o.bool("new_axis") {
		return nn.Stack(o.int("axis", 0), o.sequence()...)
	}
	return nn.Join(o.int("axis", 0), o.sequence()...)
}

func splitToSequence(o *op) *graph.Node {
	x, axis := o.Arg(0), o.int("axis", 0)
	split := cmp.Or(o.Optional(1), graph.Scalar(spec.Int64, 1))
	sizes := o.Ints(split, "its split")
	if split.Rank() == 0 {
		size := max(sizes[0], 1)
		sizes = chunks(x.Dim(axis), size, nn.Unroll((x.Dim(axis)+size-1)/size))
	}
	nn.Unroll(len(sizes))
	parts := nn.Split(x, axis, sizes...)
	for i := range parts {
		if o.Optional(1) == nil && !o.keepsAxes() {
			parts[i] = nn.Squeeze(parts[i], axis)
		}
	}
	return o.newSequence(parts)
}
