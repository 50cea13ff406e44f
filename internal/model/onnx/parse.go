package onnx

// This file reads a model's structure: graphs, functions, nodes and attributes.
// The elements of tensors stay in the file until a node needs them.

import (
	"fmt"
	"maps"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/protobuf"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A body is a graph or a function.
type body struct {
	inputs, outputs []string
	types           map[string]message // of a graph's inputs
	constants       map[string]*tensor
	nodes           []*node
	// A function's attributes, each with its default or nil.
	attributes map[string]*attribute
}

// A node is one use of an operator or a function.
type node struct {
	name            string
	operator        string // outside the standard domain, it starts with its own
	domain          string
	opset           int64 // the version of the domain, or 0 if the model does not give one
	inputs, outputs []string
	attributes      map[string]*attribute
}

// String names n in an error. Many exporters leave nodes without names.
func (n *node) String() string {
	if n.name == "" && len(n.outputs) > 0 {
		return fmt.Sprintf("the node that gives %q", n.outputs[0])
	}
	return fmt.Sprintf("node %q", n.name)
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

// opsets maps domains to their versions. A function has its own.
type opsets map[string]int64

// The cost of an item against the limit on operators and operands, which so bounds memory too.
const nameCost, structCost = 1, 8

// maxName is the length in bytes of the longest name.
const maxName = 4096

// domainName returns "" for the standard domain, which has two names.
func domainName(domain string) string {
	if domain == "ai.onnx" {
		return ""
	}
	return domain
}

func qualified(domain, name, overload string) string {
	if overload != "" {
		name += ":" + overload
	}
	if domainName(domain) == "" {
		return name
	}
	return domain + "." + name
}

func (im *importer) name(m message) string {
	im.Step(nameCost)
	if len(m) > maxName {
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
	if m.Message(modelGraph) == nil || m.Message(modelOpsets) == nil {
		graph.Failf(corrupt)
	}
	versions := im.parseOpsets(m, modelOpsets, nil)
	im.main = im.parseGraph(m.Message(modelGraph), versions)
	for f := range m.Messages(modelFunctions) {
		name := qualified(f.String(functionDomain), f.String(functionName), f.String(functionOverload))
		im.functions[name] = im.parseFunction(f, im.parseOpsets(f, functionOpsets, versions))
	}
}

// parseOpsets returns the versions of the domains that we know: those in a field, or else those inherited.
func (im *importer) parseOpsets(m message, f field, inherited opsets) opsets {
	versions := make(opsets)
	maps.Copy(versions, inherited)
	for opset := range m.Messages(f) {
		domain := domainName(im.name(opset.Message(opsetDomain)))
		if _, known := newestOpsets[domain]; known {
			versions[domain] = opset.Int(opsetVersion)
		}
	}
	return versions
}

func (im *importer) parseFunction(m message, versions opsets) *body {
	b := &body{
		inputs:     im.names(m, functionInputs),
		outputs:    im.names(m, functionOutputs),
		nodes:      im.parseNodes(m, functionNodes, versions),
		attributes: make(map[string]*attribute),
	}
	for _, name := range im.names(m, functionAttributes) {
		b.attributes[name] = nil
	}
	maps.Copy(b.attributes, im.parseAttributes(m, functionDefaults, versions))
	return b
}

func (im *importer) parseGraph(m message, versions opsets) *body {
	defer im.Nest()()
	if m.Message(graphSparse) != nil {
		graph.Failf("sparse tensors are not supported")
	}
	b := &body{
		types:     make(map[string]message),
		constants: make(map[string]*tensor),
		nodes:     im.parseNodes(m, graphNodes, versions),
	}
	for source := range m.Messages(graphInitializers) {
		t := im.parseTensor(source)
		b.constants[t.name] = t
	}
	for input := range m.Messages(graphInputs) {
		name := im.name(input.Message(valueName))
		if b.constants[name] == nil { // an input that has an initializer is a weight
			b.inputs = append(b.inputs, name)
			b.types[name] = input.Message(valueType)
		}
	}
	for output := range m.Messages(graphOutputs) {
		b.outputs = append(b.outputs, im.name(output.Message(valueName)))
	}
	return b
}

func (im *importer) parseNodes(m message, f field, versions opsets) (nodes []*node) {
	im.Step(structCost)
	for source := range m.Messages(f) {
		im.Step(structCost)
		domain := domainName(im.name(source.Message(nodeDomain)))
		n := &node{
			name:       im.name(source.Message(nodeName)),
			operator:   qualified(domain, im.name(source.Message(nodeType)), im.name(source.Message(nodeOverload))),
			domain:     domain,
			opset:      versions[domain],
			inputs:     im.names(source, nodeInputs),
			outputs:    im.names(source, nodeOutputs),
			attributes: im.parseAttributes(source, nodeAttributes, versions),
		}
		nodes = append(nodes, n)
		im.nodes = append(im.nodes, n)
	}
	return nodes
}

func (im *importer) parseAttributes(m message, f field, versions opsets) (attributes map[string]*attribute) {
	for source := range m.Messages(f) {
		if attributes == nil {
			attributes = make(map[string]*attribute)
		}
		name, a := im.parseAttribute(source, versions)
		attributes[name] = a
	}
	return attributes
}

// parseAttribute reads m in one pass, because a forest's attributes have a field for each of its nodes.
func (im *importer) parseAttribute(m message, versions opsets) (name string, a *attribute) {
	im.Step(structCost)
	a = new(attribute)
	var floats []byte
	for f, value := range m.Fields() {
		switch f {
		case attributeName:
			name = im.name(value)
		case attributeReference:
			a.reference = im.name(value)
		case attributeInt, attributeInts:
			a.ints = protobuf.AppendInts(a.ints, value)
		case attributeFloat, attributeFloats:
			floats = append(floats, value...)
		case attributeString, attributeStrings:
			a.strings = append(a.strings, string(value))
		case attributeTensor:
			a.tensor = im.parseTensor(value)
		case attributeGraph:
			a.body = im.parseGraph(value, versions)
		}
	}
	a.floats = graph.Decode(spec.Float32, floats).Floats
	return name, a
}
