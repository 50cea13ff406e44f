package optimize

// This file turns the optimized graph into a list of kernel calls. It starts from the outputs and asks for
// each value's buffer, which first writes the calls that compute it. So the calls come out in an order that
// can be run. Fused nodes are lowered in lowermap.go and lowernetwork.go, and trees in forest.go.

import (
	"fmt"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A lowering writes the kernel calls that compute a legalized graph.
type lowering struct {
	*fusion
	program   *interp.Program
	memory    memory
	buffers   map[*graph.Node]kernels.Buffer
	converted map[kernels.Buffer]kernels.Buffer // to int64
}

func lower(g *graph.Graph) *interp.Program {
	l := &lowering{
		fusion:    fuse(g),
		program:   new(interp.Program),
		buffers:   make(map[*graph.Node]kernels.Buffer),
		converted: make(map[kernels.Buffer]kernels.Buffer),
	}
	l.program.Converts = g.Converts
	for _, in := range g.Inputs {
		l.buffers[in.Node] = l.memory.input(in.Node.Type, in.Node.Len())
		l.program.Inputs = append(l.program.Inputs, in.Named)
	}
	for _, out := range g.Outputs {
		b := l.buffer(out.Node)
		if !l.memory.output(b) {
			l.memory.output(l.convert(b, b.Type, out.Node.Shape))
		}
		l.program.Outputs = append(l.program.Outputs, out.Named)
	}
	l.memory.pack(l.program)
	return l.program
}

// buffer returns the place of n's value, after writing the calls that compute it.
func (l *lowering) buffer(n *graph.Node) kernels.Buffer {
	n = bare(n)
	b, ok := l.buffers[n]
	if !ok {
		b = l.compute(n)
		l.buffers[n] = b
	}
	return b
}

func (l *lowering) call(step kernels.Step, result kernels.Buffer, shape []int, text string) kernels.Buffer {
	l.program.Calls = append(l.program.Calls, interp.Call{Step: step, Text: text, Result: result, Shape: shape})
	return result
}

func (l *lowering) compute(n *graph.Node) kernels.Buffer {
	switch {
	case l.networks[n] != nil:
		return l.network(n, l.networks[n])
	case isMapped(n):
		return l.elementwise(n)
	case n.Op == graph.OpConst:
		return l.constant(n)
	case n.Op == graph.OpCast:
		return l.convert(l.buffer(n.Args[0]), n.Type, n.Shape)
	case n.Op == graph.OpCheck:
		indices := l.buffer(n.Args[0])
		step := &kernels.Check{Indices: l.int64s(n.Args[0]), Rows: int32(n.Limit), Name: n.Name}
		return l.call(step, indices, n.Shape, fmt.Sprintf("check that each index is under %d", n.Limit))
	case n.Op == graph.OpForest:
		return l.forest(n)
	case n.Op == graph.OpConcat && l.joinsAdjacentInputs(n):
		return part(l.buffer(n.Args[0]), 0, n.Len())
	case n.Op == graph.OpView && isRun(n):
		return part(l.buffer(n.Args[0]), n.Offset, n.Len())
	}
	dst := l.memory.temporary(n.Type, n.Len())
	return l.call(l.step(n, dst), dst, n.Shape, n.Op.String())
}

// joinsAdjacentInputs reports whether a concatenation is of single features that lie in its order already.
func (l *lowering) joinsAdjacentInputs(n *graph.Node) bool {
	for i, arg := range mapNodes(n.Args, bare) {
		if arg.Op != graph.OpInput || arg.Len() != 1 || l.buffer(arg) != part(l.buffer(n.Args[0]), i, 1) {
			return false
		}
	}
	return true
}

// part returns n elements of b, from start on.
func part(b kernels.Buffer, start, n int) kernels.Buffer {
	return kernels.Buffer{Offset: b.Offset + int32(start*b.Type.Size()), Len: int32(n), Type: b.Type}
}

// step returns the call of an operator that has a kernel to itself.
func (l *lowering) step(n *graph.Node, dst kernels.Buffer) kernels.Step {
	switch n.Op {
	case graph.OpRandom:
		l.program.Random = true
		return &kernels.Random{Dst: dst}
	case graph.OpView:
		return &kernels.Window{Dst: dst, Src: l.buffer(n.Args[0]), Start: int32(n.Offset), Axes: axesOf(n)}
	case graph.OpConcat:
		join := &kernels.Join{Dst: dst, Rows: int32(graph.Product(n.Shape[:n.Axis]))}
		for _, arg := range n.Args {
			if arg.Len() > 0 {
				join.Parts = append(join.Parts, kernels.Part{Src: l.buffer(arg), Width: int32(arg.Len()) / join.Rows})
			}
		}
		return join
	case graph.OpGather:
		gather := &kernels.Gather{Dst: dst, Indices: l.int64s(n.Args[1]), Rows: int32(n.Args[0].Dim(0))}
		if table := n.Args[0]; isConst(table) && table.Type == spec.Float32 {
			gather.Table = float32s(table)
		} else {
			gather.Src = l.buffer(table)
		}
		return gather
	case graph.OpSum, graph.OpLargest, graph.OpArgMax:
		x := n.Args[0]
		if n.Op == graph.OpArgMax && x.Type == spec.Float32 && x.Len() == 2 && n.Len() == 1 {
			return &kernels.Choose{Dst: dst, Src: l.buffer(x)}
		}
		return &kernels.Reduce{Op: kernelOps[n.Op], Dst: dst, Src: l.buffer(x), Width: int32(x.Dim(-1))}
	case graph.OpMatMul:
		a, b := n.Args[0], n.Args[1]
		matrices := b.Len() / (b.Dim(-2) * b.Dim(-1))
		return &kernels.MatMul{
			Dst: dst, A: l.buffer(a), B: l.buffer(b),
			M: int32(n.Len() / n.Dim(-1) / matrices), K: int32(b.Dim(-2)), N: int32(b.Dim(-1)),
		}
	case graph.OpBucketize:
		return &kernels.Bucketize{Dst: dst, Src: l.buffer(n.Args[0]), Buckets: kernels.NewBuckets(float32s(n.Args[1]))}
	}
	panic("optimize: cannot lower " + n.String())
}

// axesOf returns a view's axes, with those that continue each other made one.
func axesOf(view *graph.Node) []kernels.Axis {
	axes := []kernels.Axis{{Count: 1}}
	for i, count := range view.Shape {
		axis, outer := kernels.Axis{Count: int32(count), Stride: int32(view.Strides[i])}, &axes[len(axes)-1]
		if outer.Count == 1 || outer.Stride == axis.Count*axis.Stride {
			*outer = kernels.Axis{Count: outer.Count * axis.Count, Stride: axis.Stride}
		} else if count > 1 {
			axes = append(axes, axis)
		}
	}
	return axes
}

func (l *lowering) constant(n *graph.Node) kernels.Buffer {
	fill := kernels.Fill{Dst: l.memory.constant(n.Type, n.Len()), Bits: slices.Clone(n.Value.Ints)}
	if n.Type == spec.Float32 {
		fill.Floats = float32s(n)
	} else {
		for _, x := range n.Value.Floats {
			fill.Bits = append(fill.Bits, int64(math.Float64bits(x)))
		}
	}
	l.program.Constants = append(l.program.Constants, fill)
	return fill.Dst
}

func (l *lowering) convert(src kernels.Buffer, to spec.Type, shape []int) kernels.Buffer {
	dst := l.memory.temporary(to, int(src.Len))
	return l.call(&kernels.Convert{Dst: dst, Src: src}, dst, shape, "convert "+src.Type.String())
}

// int64s returns the place of integer n in the form in which kernels take indices and masks.
func (l *lowering) int64s(n *graph.Node) kernels.Buffer {
	b := l.buffer(n)
	if b.Type == spec.Int64 {
		return b
	}
	if _, ok := l.converted[b]; !ok {
		l.converted[b] = l.convert(b, spec.Int64, n.Shape)
	}
	return l.converted[b]
}
