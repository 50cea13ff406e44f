package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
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

func (o *op) evaluate() []*graph.Node {
	if f := o.functions[o.operator]; f != nil {
		o.Step(len(f.inputs))
		args := make([]*graph.Node, len(f.inputs))
		copy(args, o.args)
		return o.run(f, &scope{attributes: func(name string) *attribute { return cmp.Or(o.attribute(name), f.defaults[name]) }}, args)
	}
	if o.opset < 7 && o.attribute("broadcast") != nil {
		graph.Failf("the broadcasting of opsets before 7 is not supported")
	}
	if result := operators[o.operator].lower(o); result != nil {
		return []*graph.Node{result}
	}
	return o.results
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

// attribute returns nil if there is none of that name.
func (o *op) attribute(name string) *attribute {
	a := o.attributes[name]
	if a != nil && a.reference != "" && o.scope.attributes != nil {
		a = o.scope.attributes(a.reference)
	}
	if a != nil {
		o.Step(len(a.ints) + len(a.floats) + len(a.strings))
	}
	return a
}

// list is attribute, but never nil.
func (o *op) list(name string) *attribute { return cmp.Or(o.attribute(name), new(attribute)) }

// first returns the value of a scalar attribute. A writer may leave out one that is zero.
func first[T any](o *op, name string, values []T, absent T) T {
	if o.attribute(name) == nil {
		return absent
	}
	return append(slices.Clip(values), *new(T))[0]
}

func (o *op) ints(name string) []int            { return nn.Saturate(o.list(name).ints) }
func (o *op) int(name string, absent int) int   { return first(o, name, o.ints(name), absent) }
func (o *op) bool(name string) bool             { return o.int(name, 0) != 0 }
func (o *op) string(name, absent string) string { return first(o, name, o.list(name).strings, absent) }
func (o *op) float(name string, absent float64) float64 {
	return first(o, name, o.list(name).floats, absent)
}

// choice returns what a string attribute selects.
func choice[T any](o *op, name, absent string, options map[string]T) T {
	option, ok := options[o.string(name, absent)]
	if !ok {
		graph.Failf("%s %q is not supported", name, o.string(name, absent))
	}
	return option
}

// setting returns the constant input i, which older opsets have as the attribute of this name.
func (o *op) setting(i int, name string) []int {
	if o.optional(i) == nil {
		return o.ints(name)
	}
	return o.Ints(o.arg(i), "its "+name)
}

// axes is setting for a list that has at most one element for each axis of a tensor.
func (o *op) axes(i int, name string) []int {
	axes := o.setting(i, name)
	graph.CheckShape(make([]int, len(axes)))
	return axes
}

// typeOr returns the element type that an attribute names.
func (o *op) typeOr(name string, absent spec.Type) spec.Type {
	if o.int(name, 0) == 0 {
		return absent
	}
	return o.elementType(int64(o.int(name, 0)))
}

// tableName returns what to call input i when an index is outside it.
func (o *op) tableName(i int) string {
	o.arg(i)
	return fmt.Sprintf("tensor %q", o.inputs[i])
}

// call runs the graph in an attribute.
func (o *op) call(name string, args ...*graph.Node) []*graph.Node {
	b := o.list(name).body
	if b == nil {
		graph.Failf("it has no %s", name)
	}
	return o.run(b, &scope{outer: o.scope, attributes: o.scope.attributes}, args)
}
