package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

// An op is one run of a node.
type op struct {
	*importer
	*node
	nn.Call
	scope *scope
}

// A lowering returns the output of an op. For more than one, see [nn.Call.Several].
type lowering func(o *op) *graph.Node

// evaluate returns the outputs of the op.
func (o *op) evaluate() []*graph.Node {
	function := o.functions[o.operator]
	if function != nil {
		return o.callFunction(function)
	}
	row := operators[o.operator]
	o.checkOpset()
	o.checkOperands(row.inputs, func(name string) bool { return slices.Contains(strings.Fields(row.attributes), name) })
	return o.Results(row.lower(o))
}

// checkOpset fails unless we know what the operator means in the node's opset.
func (o *op) checkOpset() {
	oldest, newest := max(oldestOpsets[o.operator], 1), newestOpsets[o.domain]
	switch {
	case o.opset == 0:
		graph.Failf("the model does not say which opset of %s it uses", cmp.Or(o.domain, "ai.onnx"))
	case o.opset < oldest || o.opset > newest:
		graph.Failf("opset %d is not supported: export the model with one from %d to %d", o.opset, oldest, newest)
	}
}

// checkOperands fails if the node has an input or an attribute that would be ignored.
func (o *op) checkOperands(inputs int, known func(attribute string) bool) {
	for i := inputs; i < len(o.Args); i++ {
		if o.Args[i] != nil {
			graph.Failf("its input %d is not supported", i)
		}
	}
	o.Step(len(o.attributes))
	for _, name := range slices.Sorted(maps.Keys(o.attributes)) {
		switch {
		case known(name) || o.attribute(name) == nil:
		case o.opset == 0:
			graph.Failf("attribute %q is not supported", name)
		default:
			graph.Failf("attribute %q is not supported (the model has opset %d)", name, o.opset)
		}
	}
}

// callFunction lowers a function of the model's own in place.
func (o *op) callFunction(f *body) []*graph.Node {
	o.checkOperands(len(f.inputs), func(name string) bool {
		_, declared := f.attributes[name]
		return declared
	})
	o.Step(len(f.inputs))
	args := make([]*graph.Node, len(f.inputs))
	copy(args, o.Args)
	attributes := func(name string) *attribute { return cmp.Or(o.attribute(name), f.attributes[name]) }
	return o.run(f, &scope{attributes: attributes}, args)
}

// tableName returns what to call input i when an index is outside it.
func (o *op) tableName(i int) string {
	o.Arg(i)
	return fmt.Sprintf("tensor %q", o.inputs[i])
}

// call runs the graph in an attribute.
func (o *op) call(name string, args ...*graph.Node) []*graph.Node {
	a := o.attribute(name)
	if a == nil || a.body == nil {
		graph.Failf("it has no %s", name)
	}
	return o.run(a.body, &scope{outer: o.scope, attributes: o.scope.attributes}, args)
}
