package tflite

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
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

	nn.Call
}

// A lowering returns the output of an op. For any other number of outputs, see [nn.Call.Several].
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

// all returns every input, of which there must be at least one.
func (o *op) all() []*graph.Node {
	o.Arg(0)
	return o.From(0)
}

// in returns what the file says of input i.
func (o *op) in(i int) *tensor {
	o.Arg(i)
	return o.inputs[i]
}

// out returns what the file says of the first output.
func (o *op) out() *tensor {
	if len(o.outputs) == 0 {
		graph.Failf("it has no output")
	}
	return o.outputs[0]
}

// ints returns the constant input i, which an error calls what.
func (o *op) ints(i int, what string) []int { return o.Ints(o.Arg(i), what) }

func (o *op) int(i int, what string) int { return o.Int(o.Arg(i), what) }

func (o *op) optionInts(f field) []int {
	o.Step(o.options.count(f))
	return o.options.ints(f)
}

// tableName returns what to call input i when an index is outside it.
func (o *op) tableName(i int) string { return fmt.Sprintf("tensor %q", o.in(i).name()) }

// memo works something out once for an op, however many trips its loop makes.
func memo[T any](o *op, what string, build func() T) T {
	return nn.Memo(o.Builder, o.out(), what, build)
}
