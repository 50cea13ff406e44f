package onnx

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A body is a graph or a function.
type body struct {
	inputs, outputs []string
	types           map[string]message // of a graph's inputs
	constants       map[string]*tensor
	nodes           []*node
	defaults        map[string]*attribute // of a function
}

// A node is one use of an operator or a function.
type node struct {
	name, operator  string // outside the standard domain, the operator's name has its own before it
	inputs, outputs []string
	attributes      map[string]*attribute
}

// An attribute has a value of one kind. A scalar is a list of one.
type attribute struct {
	ints      []int64
	floats    []float64
	strings   []string
	tensor    *tensor
	body      *body
	reference string // the attribute of the enclosing function's call that stands in for it
}

// The cost of an item against the limit on operators and operands, which so bounds memory too.
const nameCost, structCost = 1, 8

// maxName is the length in bytes of the longest name.
const maxName = 4096

func qualified(domain, name, overload string) string {
	if overload != "" {
		name += ":" + overload
	}
	if domain == "" || domain == "ai.onnx" {
		return name
	}
	return domain + "." + name
}

func (im *importer) name(m message) string {
	if im.Step(nameCost); len(m) > maxName {
		graph.Failf("a name is past the limit of %d bytes", maxName)
	}
	return string(m)
}

func (im *importer) names(m message, f field) (names []string) {
	for name := range m.Messages(f) {
		names = append(names, im.name(name))
	}
	return names
}

func (im *importer) parseModel(m message) {
	for opset := range m.Messages(modelOpsets) {
		if qualified(opset.String(opsetDomain), "", "") == "" {
			im.opset = opset.Int(opsetVersion)
		}
	}
	if m.Message(modelGraph) == nil || m.Message(modelOpsets) == nil {
		graph.Failf(corrupt)
	}
	im.main = im.parseGraph(m.Message(modelGraph))
	for f := range m.Messages(modelFunctions) {
		im.functions[qualified(f.String(functionDomain), f.String(functionName), f.String(functionOverload))] = &body{
			inputs: im.names(f, functionInputs), outputs: im.names(f, functionOutputs),
			nodes: im.parseNodes(f, functionNodes), defaults: im.parseAttributes(f, functionDefaults),
		}
	}
}

func (im *importer) parseGraph(m message) *body {
	defer im.Nest()()
	if m.Message(graphSparse) != nil {
		graph.Failf("sparse tensors are not supported")
	}
	b := &body{types: make(map[string]message), constants: make(map[string]*tensor), nodes: im.parseNodes(m, graphNodes)}
	for source := range m.Messages(graphInitializers) {
		t := im.parseTensor(source)
		b.constants[t.name] = t
	}
	for input := range m.Messages(graphInputs) {
		// An input that has an initializer is a weight.
		if name := im.name(input.Message(valueName)); b.constants[name] == nil {
			b.inputs, b.types[name] = append(b.inputs, name), input.Message(valueType)
		}
	}
	for output := range m.Messages(graphOutputs) {
		b.outputs = append(b.outputs, im.name(output.Message(valueName)))
	}
	return b
}

func (im *importer) parseNodes(m message, f field) (nodes []*node) {
	im.Step(structCost)
	for source := range m.Messages(f) {
		im.Step(structCost)
		n := &node{
			name:     im.name(source.Message(nodeName)),
			operator: qualified(im.name(source.Message(nodeDomain)), im.name(source.Message(nodeType)), im.name(source.Message(nodeOverload))),
			inputs:   im.names(source, nodeInputs), outputs: im.names(source, nodeOutputs),
			attributes: im.parseAttributes(source, nodeAttributes),
		}
		im.census[n.operator]++
		nodes = append(nodes, n)
	}
	return nodes
}

func (im *importer) parseAttributes(m message, f field) (attributes map[string]*attribute) {
	for source := range m.Messages(f) {
		im.Step(structCost)
		a := &attribute{
			ints:      append(source.Ints(attributeInts), source.Ints(attributeInt)...),
			floats:    append(source.Floats(attributeFloats, spec.Float32), source.Floats(attributeFloat, spec.Float32)...),
			strings:   append(im.names(source, attributeStrings), im.names(source, attributeString)...),
			reference: im.name(source.Message(attributeReference)),
		}
		if t := source.Message(attributeTensor); t != nil {
			a.tensor = im.parseTensor(t)
		}
		if g := source.Message(attributeGraph); g != nil {
			a.body = im.parseGraph(g)
		}
		if attributes == nil {
			attributes = make(map[string]*attribute)
		}
		attributes[im.name(source.Message(attributeName))] = a
	}
	return attributes
}
