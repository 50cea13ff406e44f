package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// An op is one run of a node.
type op struct {
	*importer
	*node
	scope         *scope
	args, results []*graph.Node // an input that is left out is nil
}

// A lowering returns the output of an op. For more than one, see [op.several].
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
	result := row.lower(o)
	if result == nil {
		return o.results
	}
	return []*graph.Node{result}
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
	for i := inputs; i < len(o.args); i++ {
		if o.args[i] != nil {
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
	copy(args, o.args)
	attributes := func(name string) *attribute { return cmp.Or(o.attribute(name), f.attributes[name]) }
	return o.run(f, &scope{attributes: attributes}, args)
}

// several is what a lowering returns when it has more than one output. The node may use fewer.
func (o *op) several(results ...*graph.Node) *graph.Node {
	o.results = results
	return nil
}

// optional returns input i, or nil if it is left out.
func (o *op) optional(i int) *graph.Node {
	if i >= len(o.args) {
		return nil
	}
	return o.args[i]
}

// arg returns input i.
func (o *op) arg(i int) *graph.Node {
	if o.optional(i) == nil {
		graph.Failf("input %d is missing", i)
	}
	return o.args[i]
}

// from returns the inputs from first on.
func (o *op) from(first int) []*graph.Node {
	for i := first; i < len(o.args); i++ {
		o.arg(i)
	}
	return o.args[min(first, len(o.args)):]
}

// tableName returns what to call input i when an index is outside it.
func (o *op) tableName(i int) string {
	o.arg(i)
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
