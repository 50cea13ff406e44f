package onnx

import (
	"cmp"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// attribute returns nil if the node has none of that name.
func (o *op) attribute(name string) *attribute {
	a := o.attributes[name]
	if a == nil || a.reference == "" {
		return a
	}
	if o.scope.attributes == nil {
		graph.Failf("attribute %q refers to one of a function, but the node is in none", name)
	}
	return o.scope.attributes(a.reference)
}

// list returns the values of an attribute, which must be of the kind that get selects.
func list[T any](o *op, name string, get func(*attribute) []T) []T {
	a := cmp.Or(o.attribute(name), new(attribute))
	values := get(a)
	if len(values) != len(a.ints)+len(a.floats)+len(a.strings) || a.tensor != nil || a.body != nil {
		graph.Failf("attribute %q has a value of the wrong type", name)
	}
	o.Spend(int64(len(values)))
	return values
}

func (o *op) int64s(name string) []int64 {
	return list(o, name, func(a *attribute) []int64 { return a.ints })
}

func (o *op) floats(name string) []float64 {
	return list(o, name, func(a *attribute) []float64 { return a.floats })
}

func (o *op) strings(name string) []string {
	return list(o, name, func(a *attribute) []string { return a.strings })
}

// ints is int64s for sizes and positions, which it limits to 32 bits.
func (o *op) ints(name string) []int { return nn.Saturate(o.int64s(name)) }

// single returns the value of a scalar attribute. A writer may leave out one that is zero.
func single[T any](o *op, name string, values []T, absent T) T {
	var zero T
	switch {
	case o.attribute(name) == nil:
		return absent
	case len(values) == 0:
		return zero
	case len(values) > 1:
		graph.Failf("attribute %q must be one value, not %d", name, len(values))
	}
	return values[0]
}

func (o *op) int(name string, absent int) int   { return single(o, name, o.ints(name), absent) }
func (o *op) bool(name string) bool             { return o.int(name, 0) != 0 }
func (o *op) string(name, absent string) string { return single(o, name, o.strings(name), absent) }

// float returns an attribute, which is a float32 even for a tensor of doubles.
func (o *op) float(name string, absent float32) float64 {
	return single(o, name, o.floats(name), float64(absent))
}

// tensorAttribute returns nil if the node has no attribute of that name.
func (o *op) tensorAttribute(name string) *graph.Node {
	a := o.attribute(name)
	if a == nil {
		return nil
	}
	if a.tensor == nil {
		graph.Failf("attribute %q has a value of the wrong type", name)
	}
	return o.constant(a.tensor)
}

// choice returns what a string attribute selects.
func choice[T any](o *op, name, absent string, options map[string]T) T {
	option, ok := options[o.string(name, absent)]
	if !ok {
		graph.Failf("%s %.100q is not supported", name, o.string(name, absent))
	}
	return option
}

// confirm checks an attribute that only repeats what the shapes or the outputs of a node say.
func (o *op) confirm(name string, want ...int) {
	if o.attribute(name) != nil && !slices.Equal(o.ints(name), want) {
		graph.Failf("attribute %q is %d, but its tensors call for %d", name, o.ints(name), want)
	}
}

// setting returns the constant input i, which older opsets have as the attribute of this name.
func (o *op) setting(i int, name string) []int {
	if o.Optional(i) == nil {
		return o.ints(name)
	}
	o.notBoth(i, name)
	return o.Ints(o.Arg(i), "its "+name)
}

// notBoth fails if the node has an attribute as well as the input that replaced it.
func (o *op) notBoth(i int, name string) {
	if o.Optional(i) != nil && o.attribute(name) != nil {
		graph.Failf("it has its %s both as an input and as an attribute", name)
	}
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

// inPrecision returns x as doubles if an attribute asks to compute in those. It never narrows x.
func (o *op) inPrecision(name string, x *graph.Node) *graph.Node {
	if o.typeOr(name, x.Type) == spec.Float64 {
		return graph.Cast(x, spec.Float64)
	}
	return x
}
