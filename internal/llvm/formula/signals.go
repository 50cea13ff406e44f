package formula

// This file lists the signals that the formula's weights multiply.
//
// A signal is a feature, or a few, brought to a size of about 1. Signals are written as
// parts of a graph, so that the model and the trainer work them out in the same way.

import (
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A signal has its first weights, and a function that builds its value from the features.
type signal struct {
	start start
	value func(*inputs) *graph.Node
}

// start holds a signal's first weight in each term that it has a part in.
type start map[int]float64

// The order of the signals is that of the weights in a saved model.
// None of them changes when more is inlined into the callee. So one build shows them for every policy.
var signals = []signal{
	{start{growth: 1.5, perCall: -1.5, overhead: 0}, (*inputs).one},
	{start{growth: 0, overhead: 0}, func(in *inputs) *graph.Node { return not(in.has("is_cxx")) }},

	// The call.
	{start{growth: 0, overhead: 0}, (*inputs).arguments},
	{start{growth: 0, overhead: 0}, func(in *inputs) *graph.Node { return in.has("constant_args") }},
	{start{growth: 0}, func(in *inputs) *graph.Node { return in.log("constant_offset_ptr_args") }},

	// Exceptions.
	{start{growth: 0, perCall: 0, overhead: 0}, func(in *inputs) *graph.Node { return in.shareOfCalls("callee_invokes") }},
	{start{growth: 0, overhead: 0}, func(in *inputs) *graph.Node { return in.has("callee_nounwind") }},
	{start{growth: 0, perCall: 0, overhead: 0}, func(in *inputs) *graph.Node { return in.has("callee_personality") }},

	// Who else can use the callee. No rollout has an unknown one, as LTO does, so that weight stays as it is.
	// It is cautious, since the linker drops most such functions anyway: at -0.45 one program grew by 4.5%.
	{start{elsewhere: 0.3}, func(in *inputs) *graph.Node { return in.linkage(ir.Declared) }},
	{start{elsewhere: -3.5, overhead: 0}, (*inputs).isInternal},
	{start{elsewhere: -0.45}, func(in *inputs) *graph.Node { return in.linkage(ir.LinkOnce) }},
	{start{elsewhere: 1}, func(in *inputs) *graph.Node { return in.linkage(ir.External) }},
	{start{elsewhere: 1.5, growth: 0}, func(in *inputs) *graph.Node { return in.has("is_callee_avail_external") }},
	{start{elsewhere: 2}, func(in *inputs) *graph.Node { return in.has("callee_references") }},

	// How likely other modules are to have the same template or inline function.
	{start{elsewhere: -1, overhead: 0}, ifLinkOnce((*inputs).isInner)},
	{start{elsewhere: 0}, ifLinkOnce(func(in *inputs) *graph.Node { return in.has("callee_standard") })},
	{start{elsewhere: 0}, ifLinkOnce(func(in *inputs) *graph.Node { return in.has("callee_template") })},
	{start{elsewhere: 0}, ifLinkOnce(func(in *inputs) *graph.Node { return in.has("callee_constructor") })},
	{start{elsewhere: 0}, ifLinkOnce(func(in *inputs) *graph.Node { return in.has("callee_destructor") })},
	{start{elsewhere: 0}, ifLinkOnce(func(in *inputs) *graph.Node { return in.has("callee_types") })},
	{start{elsewhere: 0}, ifLinkOnce((*inputs).nameLength)},
	{start{elsewhere: 0}, ifLinkOnce(func(in *inputs) *graph.Node { return times(in.log("caller_users"), 0.5) })},
}

// inputs makes features the inputs of a graph as they are asked for.
type inputs struct {
	graph    *graph.Graph
	features map[string]*graph.Node
}

func newInputs() *inputs {
	return &inputs{graph: new(graph.Graph), features: make(map[string]*graph.Node)}
}

func (in *inputs) feature(name string) *graph.Node {
	if in.features[name] == nil {
		in.features[name] = graph.Cast(learn.AddInput(in.graph, spec.Of[int64](name, 1)), spec.Float32)
	}
	return in.features[name]
}

// signals returns them all, as one row.
func (in *inputs) signals() *graph.Node {
	values := make([]*graph.Node, len(signals))
	for i, s := range signals {
		values[i] = s.value(in)
	}
	return graph.Reshape(graph.Concat(0, values...), 1, len(signals))
}

// With truth as 1 and 0, Mul is "and" and Max is "or".
func not(x *graph.Node) *graph.Node              { return graph.Sub(x.Scalar(1), x) }
func plus(x *graph.Node, y float64) *graph.Node  { return graph.Add(x, x.Scalar(y)) }
func times(x *graph.Node, y float64) *graph.Node { return graph.Mul(x, x.Scalar(y)) }
func atLeastOne(x *graph.Node) *graph.Node       { return graph.Max(x, x.Scalar(1)) }

func (in *inputs) one() *graph.Node { return graph.ConstOf([]float32{1}, 1) }

func (in *inputs) has(name string) *graph.Node { return graph.Clamp(in.feature(name), 0, 1) }

func (in *inputs) log(name string) *graph.Node {
	return graph.Unary(graph.OpLog, atLeastOne(plus(in.feature(name), 1)))
}

func (in *inputs) shareOfCalls(name string) *graph.Node {
	return graph.Div(in.feature(name), atLeastOne(in.feature("callee_calls")))
}

func (in *inputs) linkage(linkage ir.Linkage) *graph.Node {
	actual := in.feature("callee_linkage")
	return graph.Equal(actual, actual.Scalar(float64(linkage)))
}

// isInternal also knows a static function by its last call, for where the linkage is unknown.
func (in *inputs) isInternal() *graph.Node {
	return graph.Max(in.linkage(ir.Internal), in.has("last_call_to_static_bonus"))
}

// isInner is 1 if only other linkonce functions call the callee. A module that has it then most likely has them too.
func (in *inputs) isInner() *graph.Node {
	return graph.Equal(in.feature("callee_linkonce_calls"), in.feature("callee_calls"))
}

// arguments grows with the cost of passing them, up to that of about a dozen.
func (in *inputs) arguments() *graph.Node {
	const usualCost, costOfTwo, most = 40, 10, 5
	cost := times(in.feature("callsite_cost"), -1) // LLVM counts it as a saving
	return graph.Clamp(times(plus(cost, -usualCost), 1.0/costOfTwo), -1, most)
}

// nameLength stands for how particular a template's arguments are.
func (in *inputs) nameLength() *graph.Node {
	const usualLog = 4
	return plus(in.log("callee_name_length"), -usualLog)
}

func ifLinkOnce(value func(*inputs) *graph.Node) func(*inputs) *graph.Node {
	return func(in *inputs) *graph.Node { return graph.Mul(in.linkage(ir.LinkOnce), value(in)) }
}

// calls counts the callee's uses in the module. LLVM adds one for the other modules unless it is static.
func (in *inputs) calls() *graph.Node {
	return atLeastOne(graph.Sub(in.feature("callee_users"), not(in.isInternal())))
}

// Signals are what a policy's weights multiply.
type Signals []float32

// NewReader returns a function that works out what the formula needs from a call's features, which are those
// of [llvm.InlineCallee]: its signals, and the number of calls that [Terms.Inlines] takes. It is not safe for concurrent use.
func NewReader() func(features []int32) (_ Signals, calls float64) {
	in := newInputs()
	encoder := learn.NewEncoder(in.graph, llvm.InlineCallee.Features, in.signals(), in.calls())
	return func(features []int32) (Signals, float64) {
		values := encoder.Encode(spec.AppendInt64s(nil, features...))
		return Signals(values[:len(signals)]), float64(values[len(signals)])
	}
}
