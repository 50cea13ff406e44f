package tflite

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Places in the union BuiltinOptions.
const (
	fullyConnectedOptions, concatenationOptions, addOptions, mulOptions, gatherOptions byte = 8, 10, 11, 21, 23
	reducerOptions, subOptions, divOptions, argMaxOptions                              byte = 27, 28, 29, 40
	batchMatMulOptions, randomOptions, bucketizeOptions                                byte = 101, 114, 115
)

// twins lists the primitives that are one builtin operator with default options.
var twins = map[graph.Op]struct {
	name  string
	union byte
}{
	graph.OpCast: {name: "CAST"}, graph.OpAbs: {name: "ABS"}, graph.OpSqrt: {name: "SQRT"},
	graph.OpFloor: {name: "FLOOR"}, graph.OpRound: {name: "ROUND"}, graph.OpExp: {name: "EXP"},
	graph.OpLog: {name: "LOG"}, graph.OpTanh: {name: "TANH"},
	graph.OpMin: {name: "MINIMUM"}, graph.OpMax: {name: "MAXIMUM"},
	graph.OpAdd: {"ADD", addOptions}, graph.OpSub: {"SUB", subOptions},
	graph.OpMul: {"MUL", mulOptions}, graph.OpDiv: {"DIV", divOptions},
	graph.OpMatMul: {"BATCH_MATMUL", batchMatMulOptions},
}

// id returns the tensor that holds n, and first writes the operators that compute it.
func (w *writer) id(n *graph.Node) int {
	id, ok := w.ids[n]
	if !ok {
		id = w.write(n)
		w.ids[n] = id
	}
	return id
}

// apply writes an operator whose result has the given kind and the shape of n.
func (w *writer) apply(n *graph.Node, kind byte, name string, o options, args ...*graph.Node) int {
	inputs := make([]int, len(args))
	for i, arg := range args {
		inputs[i] = w.id(arg)
	}
	return w.operator(name, o, w.tensor("", kind, n.Shape, 0), inputs...)
}

func (w *writer) write(n *graph.Node) int {
	kind := kindOf(n.Type)
	apply := func(name string, o options, args ...*graph.Node) int { return w.apply(n, kind, name, o, args...) }
	x, weights, bias, activation, ok := denseLayer(n)
	if ok {
		const activationField, keepDimsField = 0, 2
		o := options{fullyConnectedOptions, fields{activationField: activation, keepDimsField: byte(1)}}
		return apply("FULLY_CONNECTED", o, x, weights, bias)
	}
	if n.Op.Elementwise() && n.Op != graph.OpCast && slices.ContainsFunc(n.Args, isByte) {
		return w.id(widened(n))
	}
	switch n.Op {
	case graph.OpConst:
		return w.constant(n)
	case graph.OpRandom:
		return apply("RANDOM_UNIFORM", options{union: randomOptions}, int32s(n.Shape...))
	case graph.OpErf:
		return w.id(erfSeries(n.Args[0]))
	case graph.OpLess, graph.OpEqual:
		name := map[graph.Op]string{graph.OpLess: "LESS", graph.OpEqual: "EQUAL"}[n.Op]
		truth := w.apply(n, kindBool, name, options{}, n.Args...)
		return w.operator("CAST", options{}, w.tensor("", kind, n.Shape, 0), truth)
	case graph.OpSelect:
		cond := n.Args[0]
		truth := w.apply(cond, kindBool, "NOT_EQUAL", options{}, cond, cond.Scalar(0))
		yes, no := w.id(n.Args[1]), w.id(n.Args[2])
		return w.operator("SELECT_V2", options{}, w.tensor("", kind, n.Shape, 0), truth, yes, no)
	case graph.OpReshape:
		return apply("RESHAPE", options{}, n.Args[0], int32s(n.Shape...))
	case graph.OpView:
		x := n.Args[0]
		if isBroadcast(n) {
			return apply("BROADCAST_TO", options{}, x, int32s(n.Shape...))
		}
		var positions []int
		for _, at := range graph.Walk(n.Shape, n.Offset, n.Strides) {
			positions = append(positions, at)
		}
		indices := graph.Const(spec.Int32, int32s(positions...).Value, n.Shape...)
		return apply("GATHER", options{union: gatherOptions}, graph.Reshape(x, x.Len()), indices)
	case graph.OpConcat:
		return apply("CONCATENATION", options{concatenationOptions, fields{0: n.Axis}}, n.Args...)
	case graph.OpGather:
		return apply("GATHER", options{union: gatherOptions}, n.Args[0], gatherIndices(n))
	case graph.OpCheck:
		return w.id(n.Args[0]) // the GATHER that follows checks
	case graph.OpSum:
		return apply("SUM", options{union: reducerOptions}, n.Args[0], int32s(n.Rank()))
	case graph.OpLargest:
		return apply("REDUCE_MAX", options{union: reducerOptions}, n.Args[0], int32s(n.Rank()))
	case graph.OpArgMax:
		return apply("ARG_MAX", options{argMaxOptions, fields{0: kindInt64}}, n.Args[0], int32s(n.Rank()))
	case graph.OpBucketize:
		boundaries := w.vector(n.Args[1].Value.Encode(spec.Float32), 4, 4)
		return apply("BUCKETIZE", options{bucketizeOptions, fields{0: boundaries}}, n.Args[0])
	}
	twin, ok := twins[n.Op]
	if !ok {
		graph.Failf("%v cannot be written as TFLite", n)
	}
	return apply(twin.name, options{union: twin.union}, n.Args...)
}

func isByte(n *graph.Node) bool { return n.Type.Size() == 1 }

// widened computes n on int32s. TFLite takes bytes for quantized numbers, and aborts if they have no scale.
func widened(n *graph.Node) *graph.Node {
	wide := n.With(slices.Clone(n.Args)...)
	for i, arg := range n.Args {
		if isByte(arg) {
			wide.Args[i] = graph.Cast(arg, spec.Int32)
		}
	}
	if isByte(n) {
		wide.Type = spec.Int32
	}
	return graph.Cast(wide, n.Type)
}

// denseLayer matches a product with constant weights, and any bias and activation after it.
func denseLayer(n *graph.Node) (x, weights, bias *graph.Node, activation byte, ok bool) {
	peel := func(op graph.Op, bound float64) bool {
		if n.Op != op || n.Args[1].Op != graph.OpConst || n.Args[1].Rank() != 0 || n.Args[1].Value.Float(0) != bound {
			return false
		}
		n = n.Args[0]
		return true
	}
	// TFLite's kernel clamps to the finite floats by itself.
	peel(graph.OpMin, math.MaxFloat32)
	if !peel(graph.OpMax, -math.MaxFloat32) && peel(graph.OpMax, 0) {
		activation = 1 // RELU
	}
	if n.Op == graph.OpAdd && n.Args[1].Op == graph.OpConst {
		n, bias = n.Args[0], n.Args[1]
	}
	if n.Op != graph.OpMatMul || n.Type != spec.Float32 || n.Args[1].Op != graph.OpConst || n.Args[1].Rank() != 2 {
		return nil, nil, nil, 0, false
	}
	if bias == nil {
		bias = graph.ConstOf(make([]float32, n.Dim(-1)), n.Dim(-1))
	}
	transposed := graph.Transpose(n.Args[1], 1, 0)
	v, _ := transposed.Apply([]graph.Value{n.Args[1].Value}) // only a check can fail
	return n.Args[0], graph.Const(n.Type, v, transposed.Shape...), bias, activation, slices.Equal(bias.Shape, []int{n.Dim(-1)})
}

func isBroadcast(view *graph.Node) bool {
	x := view.Args[0]
	if x.Rank() > view.Rank() {
		return false
	}
	for i, dim := range x.Shape {
		if dim != 1 && dim != view.Shape[view.Rank()-x.Rank()+i] {
			return false
		}
	}
	return view.Offset == 0 && slices.Equal(view.Strides, graph.BroadcastStrides(x.Shape, view.Shape))
}

// gatherIndices clamps as the primitive does, unless the indices are checked or cannot leave the table.
func gatherIndices(gather *graph.Node) *graph.Node {
	rows, indices := gather.Args[0].Dim(0), gather.Args[1]
	if indices.Op == graph.OpCheck || indices.Op == graph.OpBucketize && indices.Args[1].Len() < rows {
		return indices
	}
	return graph.Clamp(graph.Cast(indices, spec.Int64), 0, float64(rows-1))
}

// erfSeries stands in for an operator that TFLite lacks.
// It is formula 7.1.26 of Abramowitz and Stegun, whose error is below 1.5e-7.
func erfSeries(x *graph.Node) *graph.Node {
	t := graph.Div(x.Scalar(1), graph.Add(x.Scalar(1), graph.Mul(graph.Unary(graph.OpAbs, x), x.Scalar(0.3275911))))
	series := x.Scalar(0)
	for _, c := range []float64{1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592} {
		series = graph.Mul(graph.Add(series, x.Scalar(c)), t)
	}
	tail := graph.Mul(series, graph.Unary(graph.OpExp, graph.Sub(x.Scalar(0), graph.Mul(x, x))))
	return graph.Select(graph.Less(x, x.Scalar(0)), graph.Sub(tail, x.Scalar(1)), graph.Sub(x.Scalar(1), tail))
}
