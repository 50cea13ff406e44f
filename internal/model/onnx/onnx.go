// Package onnx lowers an ONNX model to the graph.
//
// The import parses the file's graphs, then walks the main one in order. For each node, the table
// in operators.go gives a function that builds the same result from the graph's primitives.
// Functions are expanded in place and loops are unrolled, so the result has no control flow.
// Whatever we do not understand is refused: an operator, an opset, an input or an attribute.
package onnx

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Detect reports whether data starts as an ONNX file does: with the tag of its IR version.
func Detect(data []byte) bool { return len(data) > 0 && data[0] == 1<<3 }

// An importer lowers one model.
type importer struct {
	*nn.Builder
	main      *body
	functions map[string]*body
	nodes     []*node         // of every graph and function
	locations map[string]bool // of external files

	files     map[string][]byte
	sequences map[*graph.Node][]*graph.Node
	hasUint8  bool // if not, every Uint8 so far is a boolean
}

func parse(data []byte) *importer {
	im := &importer{
		Builder: nn.NewBuilder(len(data)), functions: make(map[string]*body),
		locations: make(map[string]bool), sequences: make(map[*graph.Node][]*graph.Node),
	}
	im.parseModel(data)
	return im
}

// ExternalFiles returns the files in which the model keeps weights, relative to its own, in order.
func ExternalFiles(data []byte) (_ []string, err error) {
	defer graph.Recover(&err)
	if !bytes.Contains(data, []byte("location")) {
		return nil, nil
	}
	return slices.Sorted(maps.Keys(parse(data).locations)), nil
}

// Import returns the model's graph, given the contents of its [ExternalFiles].
// An input is named for the feature that feeds it, and an output for its tensor.
func Import(data []byte, files map[string][]byte) (_ *graph.Graph, err error) {
	defer graph.Recover(&err)
	return parse(data).lower(files), nil
}

func (im *importer) lower(files map[string][]byte) *graph.Graph {
	g := &graph.Graph{Operators: make(map[string]int)}
	unsupported := make(nn.Unsupported)
	for _, n := range im.nodes {
		g.Operators[n.operator]++
		if operators[n.operator].lower == nil && im.functions[n.operator] == nil {
			unsupported[n.operator] = append(unsupported[n.operator], n.String())
		}
	}
	unsupported.Refuse()
	im.files = files
	for _, file := range files {
		im.AddFile(len(file))
	}

	args := make([]*graph.Node, len(im.main.inputs))
	for i, name := range im.main.inputs {
		nn.Within(func() string { return fmt.Sprintf("input %q", name) }, func() {
			g.Inputs = append(g.Inputs, im.input(name))
		})
		args[i] = g.Inputs[i].Node
	}
	for i, result := range im.run(im.main, &scope{}, args) {
		name := im.main.outputs[i]
		if im.isSequence(result) {
			graph.Failf("output %q is a sequence, which is not supported", name)
		}
		g.Outputs = append(g.Outputs, nn.NewPort(name, 0, result))
	}
	im.Finish(g)
	return g
}

// input returns the port of one of the model's inputs.
func (im *importer) input(name string) graph.Port {
	typ := im.main.types[name].Message(typeTensor)
	if typ.Message(typeShape) == nil {
		graph.Failf("only tensors of known rank are supported")
	}
	im.Step(len(typ))
	var sizes []int64
	for dim := range typ.Message(typeShape).Messages(shapeDims) {
		size := dim.Int(dimValue)
		if dim.Ints(dimValue) == nil { // it has a name, or nothing at all
			size = nn.UnknownSize
		}
		sizes = append(sizes, max(size, nn.UnknownSize))
	}
	port := nn.NewInput(spec.Spec{Name: name, Type: im.elementType(typ.Int(typeElement)), Shape: nn.Saturate(sizes)}, "")
	im.Admit(port.Node)
	return port
}

// A scope holds the values in one run of a body.
type scope struct {
	outer      *scope                       // of the graph around a branch or a loop
	attributes func(name string) *attribute // of the call, within a function
	body       *body
	values     map[string]*graph.Node
}

// lookUp returns the value of a tensor, or nil for an argument of a function that was left out.
func (im *importer) lookUp(s *scope, name string) *graph.Node {
	for ; s != nil; s = s.outer {
		if n, ok := s.values[name]; ok {
			return n
		}
		if t, ok := s.body.constants[name]; ok {
			return im.constant(t)
		}
	}
	graph.Failf("nothing defines tensor %q before it is used", name)
	return nil
}

// run lowers a body in a new scope. An optional argument of a function is nil if it is left out.
func (im *importer) run(b *body, s *scope, args []*graph.Node) []*graph.Node {
	defer im.Nest()()
	if len(args) != len(b.inputs) {
		graph.Failf("a graph of %d inputs is given %d", len(b.inputs), len(args))
	}
	im.Step(len(b.inputs) + len(b.outputs))
	s.body, s.values = b, make(map[string]*graph.Node)
	for i, name := range b.inputs {
		s.values[name] = args[i]
	}
	for _, n := range b.nodes {
		nn.Within(func() string { return fmt.Sprintf("%v (%s)", n, n.operator) }, func() { im.runNode(n, s) })
	}
	results := make([]*graph.Node, len(b.outputs))
	for i, name := range b.outputs {
		results[i] = im.lookUp(s, name)
		if results[i] == nil {
			graph.Failf("output %q is an input that was left out", name)
		}
	}
	return results
}

// runNode lowers a node, and adds its outputs to the scope. An empty name stands for one that is left out.
func (im *importer) runNode(n *node, s *scope) {
	im.Step(1 + len(n.inputs) + len(n.outputs))
	o := &op{importer: im, node: n, scope: s, Call: nn.Call{Args: make([]*graph.Node, len(n.inputs))}}
	for i, name := range n.inputs {
		if name != "" {
			o.Args[i] = im.lookUp(s, name)
		}
	}
	results := o.evaluate()
	for i, name := range n.outputs {
		if name == "" {
			continue
		}
		if i >= len(results) {
			graph.Failf("its output %d is not supported", i)
		}
		im.Admit(results[i])
		s.values[name] = results[i]
	}
}
