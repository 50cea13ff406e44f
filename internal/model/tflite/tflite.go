// Package tflite lowers a TensorFlow Lite model to the graph.
// Where TFLite's kernels differ from each other, its optimized built-in ones are the reference.
//
// The import reads the subgraphs that the model's entry point uses, then walks that one in order.
// For each operator, the table in operators.go gives a function that builds the same result from
// the graph's primitives. Loops are unrolled, so the result has no control flow.
//
// Quantised operators repeat the integer arithmetic of TFLite's kernels, rounding included, because
// a difference of one step can change a decision. See quantize.go and requantize.go.
package tflite

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Detect reports whether data starts as a TFLite file does.
func Detect(data []byte) bool { return len(data) >= 8 && string(data[4:8]) == "TFL3" }

// An importer lowers one model.
type importer struct {
	*nn.Builder
	model     table
	subgraphs map[int]*subgraph
	operators map[string]int // how often those subgraphs use each
	variables []*variable
	handles   map[variableKey]int // indices into variables
	phase     phase
}

func newImporter(data []byte) *importer {
	return &importer{
		Builder:   nn.NewBuilder(len(data)),
		model:     root(data),
		subgraphs: make(map[int]*subgraph),
		operators: make(map[string]int),
		handles:   make(map[variableKey]int),
	}
}

// Import returns the graph of the model's signature "action", or else of its first subgraph.
// An input is named for the feature that feeds it, and an output for its tensor.
func Import(data []byte) (_ *graph.Graph, err error) {
	defer graph.Recover(&err)
	im := newImporter(data)
	signature := im.signature()
	unsupported := make(nn.Unsupported)
	main := im.load(signature.int(signatureSubgraph), unsupported)
	unsupported.Refuse()

	g := &graph.Graph{Operators: im.operators}
	var args []*graph.Node
	for _, t := range main.inputs {
		input := nn.NewInput(t.spec(), signature.string(signatureKey))
		g.Inputs = append(g.Inputs, input)
		args = append(args, graph.Cast(input.Node, t.carrier()))
	}
	for i, result := range im.run(main, args) {
		s := main.outputs[i].spec()
		g.Outputs = append(g.Outputs, nn.NewPort(s.Name, s.Port, graph.Cast(result, s.Type)))
	}
	im.Finish(g)
	return g, nil
}

// spec returns t as the file declares it. TensorFlow ends a tensor's name with its port.
func (t *tensor) spec() spec.Spec {
	if t.kind == "float16" || t.kind == "resource" {
		graph.Failf("tensor %q: an input or output cannot be of type %s", t.name(), t.kind)
	}
	s := spec.Spec{Name: t.name(), Type: t.supportedType(), Shape: t.source.ints(tensorShape)}
	// For an unknown size, the converter writes 1 in a tensor's shape, and -1 in a second shape beside it.
	for axis, size := range t.source.ints(tensorOpenShape) {
		if size == nn.UnknownSize && axis < len(s.Shape) && s.Shape[axis] == 1 {
			s.Shape[axis] = size
		}
	}
	colon := strings.LastIndexByte(s.Name, ':')
	if colon >= 0 {
		port, err := strconv.ParseUint(s.Name[colon+1:], 10, 31)
		if err == nil {
			s.Name, s.Port = s.Name[:colon], int(port)
		}
	}
	return s
}

// A subgraph is a function: the model's own, or the body of a loop or a branch.
type subgraph struct {
	inputs, outputs []*tensor
	ops             []op
}

// load reads a subgraph and those that it calls, and notes the operators that cannot be lowered.
func (im *importer) load(index int, unsupported nn.Unsupported) *subgraph {
	if s, ok := im.subgraphs[index]; ok {
		return s
	}
	defer im.Nest()()
	s, source := new(subgraph), im.model.at(modelSubgraphs, index)
	im.subgraphs[index] = s
	read := make(map[int]*tensor)
	tensors := func(from table, f field, optional bool) []*tensor {
		im.Step(1 + from.count(f))
		list := make([]*tensor, from.count(f))
		for i, id := range from.ints(f) {
			if read[id] == nil && (id != -1 || !optional) {
				read[id] = im.readTensor(source.at(subgraphTensors, id))
			}
			list[i] = read[id]
		}
		return list
	}
	s.inputs, s.outputs = tensors(source, subgraphInputs, false), tensors(source, subgraphOutputs, false)
	for i := range source.count(subgraphOperators) {
		from := source.at(subgraphOperators, i)
		code := im.model.at(modelCodes, from.int(operatorCode))
		o := op{
			importer: im,
			name:     builtinName(code),
			index:    i,
			version:  code.int(codeVersion),
			options:  from.table(operatorOptions),
			inputs:   tensors(from, operatorInputs, true),
			outputs:  tensors(from, operatorOutputs, false),
		}
		o.intermediates = tensors(from, operatorIntermediates, false)
		im.operators[o.name]++
		row := operators[o.name]
		what := o.choose(row)
		if what != "" {
			unsupported[what] = append(unsupported[what], o.place())
		}
		for _, f := range row.calls {
			o.callees = append(o.callees, im.load(o.options.int(f), unsupported))
		}
		s.ops = append(s.ops, o)
	}
	return s
}

// run lowers one call of a subgraph.
func (im *importer) run(s *subgraph, args []*graph.Node) []*graph.Node {
	defer im.Nest()()
	if len(args) != len(s.inputs) {
		graph.Failf("a subgraph of %d inputs is given %d", len(s.inputs), len(args))
	}
	im.Step(len(s.inputs) + len(s.outputs))
	computed := make(values)
	for i, t := range s.inputs {
		computed[t] = args[i]
	}
	for _, o := range s.ops {
		nn.Within(func() string { return fmt.Sprintf("operator %d (%s)", o.index, o.name) }, func() { o.runIn(computed) })
	}
	return im.valuesOf(computed, s.outputs)
}

// values holds the tensors that one call of a subgraph has computed.
type values map[*tensor]*graph.Node

// valuesOf returns the value of each tensor, or nil for one that is left out.
func (im *importer) valuesOf(computed values, tensors []*tensor) []*graph.Node {
	nodes := make([]*graph.Node, len(tensors))
	for i, t := range tensors {
		nodes[i] = computed[t]
		if nodes[i] == nil && t != nil {
			nodes[i] = im.constant(t)
		}
	}
	return nodes
}

// runIn lowers the op, and adds its outputs to those computed.
func (o *op) runIn(computed values) {
	o.Step(1 + len(o.inputs) + len(o.outputs))
	o.Args = o.valuesOf(computed, o.inputs)
	results := o.Results(o.lower(o))
	if len(results) != len(o.outputs) {
		graph.Failf("it gives %d outputs, but the model lists %d", len(results), len(o.outputs))
	}
	for i, t := range o.outputs {
		if results[i].Type != t.carrier() {
			graph.Failf("it gives %v, but tensor %q is of type %s", results[i].Type, t.name(), t.kind)
		}
		o.Admit(results[i])
		computed[t] = results[i]
	}
}
