package tflite

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// An op is one use of an operator.
type op struct {
	*importer
	name    string
	index   int // in its subgraph
	version int
	options table
	lower   lowering
	callees []*subgraph

	inputs, outputs, intermediates []*tensor // an input that is left out is nil

	args, results []*graph.Node
}

// A lowering returns the output of an op. For any other number of outputs, see [op.several].
type lowering func(o *op) *graph.Node

// choose sets the lowering of o from its operator's row, or else returns what is unsupported.
func (o *op) choose(row operator) (unsupported string) {
	operands := slices.Concat(o.inputs, o.outputs)
	wide := func(t *tensor) bool { return t.quantized() && t.typ == spec.Int16 }
	switch {
	case row.plain == nil && row.quantized == nil:
		return o.name
	case !knowsVersion(o.name, o.version):
		return fmt.Sprintf("version %d of %s", o.version, o.name)
	case !slices.ContainsFunc(operands, (*tensor).quantized):
		o.lower, unsupported = row.plain, "unquantised "
	case !row.int16 && slices.ContainsFunc(operands, wide):
		unsupported = "16-bit "
	default:
		o.lower, unsupported = row.quantized, "quantised "
	}
	if o.lower != nil {
		return ""
	}
	return unsupported + o.name
}

// place names the op in an error. Only tensors have names.
func (o *op) place() string {
	if len(o.outputs) == 0 {
		return fmt.Sprint("operator ", o.index)
	}
	return fmt.Sprintf("operator %d (which gives %q)", o.index, o.out().name())
}

// evaluate returns the outputs of the op.
func (o *op) evaluate() []*graph.Node {
	result := o.lower(o)
	if result == nil {
		return o.results
	}
	return []*graph.Node{result}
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

// all returns every input.
func (o *op) all() []*graph.Node {
	o.arg(0)
	for i := range o.args {
		o.arg(i)
	}
	return o.args
}

// in returns what the file says of input i.
func (o *op) in(i int) *tensor {
	o.arg(i)
	return o.inputs[i]
}

// out returns what the file says of the first output.
func (o *op) out() *tensor {
	if len(o.outputs) == 0 {
		graph.Failf("it has no output")
	}
	return o.outputs[0]
}

// several is what a lowering returns when it has not exactly one output.
func (o *op) several(results ...*graph.Node) *graph.Node {
	o.results = results
	return nil
}

// ints returns the constant input i, which an error calls what.
func (o *op) ints(i int, what string) []int { return o.Ints(o.arg(i), what) }

func (o *op) int(i int, what string) int { return o.Int(o.arg(i), what) }

func (o *op) optionInts(f field) []int {
	o.Step(o.options.count(f))
	return o.options.ints(f)
}

// tableName returns what to call input i when an index is outside it.
func (o *op) tableName(i int) string { return fmt.Sprintf("tensor %q", o.in(i).name()) }

// A memoKey names something that an op works out once, however many trips its loop makes.
type memoKey struct {
	output *tensor
	what   string
}

func memo[T any](o *op, what string, build func() T) T {
	key := memoKey{o.out(), what}
	if _, ok := o.memos[key]; !ok {
		o.memos[key] = build()
	}
	return o.memos[key].(T)
}
