package graph

// This file has a constructor for each primitive. Each checks its arguments' types and shapes and works out
// those of its result, so that no later stage has to check a graph again.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
)

func node(op Op, t spec.Type, shape []int, args ...*Node) *Node {
	CheckShape(shape)
	return &Node{Op: op, Type: t, Shape: shape, Args: args}
}

// Input returns a tensor that the caller supplies.
func Input(name string, t spec.Type, shape ...int) *Node {
	n := node(OpInput, t, shape)
	n.Name = name
	return n
}

// Const returns a constant. The elements of v must be values of type t.
func Const(t spec.Type, v Value, shape ...int) *Node {
	n := node(OpConst, t, shape)
	if v.Len() != n.Len() {
		Failf("a constant of shape %v has %d elements", shape, v.Len())
	}
	n.Value = v
	if v.Len() == 0 {
		n.Value = NewValue(t, 0)
	}
	return n
}

// ConstOf returns a constant that holds a copy of elems.
func ConstOf[T spec.Element](elems []T, shape ...int) *Node {
	t := spec.TypeOf[T]()
	v := NewValue(t, len(elems))
	for i, x := range elems {
		if t.IsFloat() {
			v.Floats[i] = float64(x)
		} else {
			v.Ints[i] = int64(x)
		}
	}
	return Const(t, v, shape...)
}

// Ints returns a constant vector of integer type t, which must hold the elements.
func Ints(t spec.Type, elems ...int) *Node {
	v := NewValue(t, len(elems))
	for i, x := range elems {
		v.Ints[i] = int64(x)
	}
	return Const(t, v, len(elems))
}

// Scalar returns x as a constant of type t with no axes.
func Scalar(t spec.Type, x float64) *Node {
	return Const(t, cast(spec.Float64, t, Value{Floats: []float64{x}}))
}

// Random returns uniform float32s in (0, 1), drawn afresh by each evaluation.
func Random(shape ...int) *Node { return node(OpRandom, spec.Float32, shape) }

// Cast converts x to type t.
func Cast(x *Node, t spec.Type) *Node {
	if x.Type == t {
		return x
	}
	return node(OpCast, t, x.Shape, x)
}

// Unary applies an operator from OpAbs to OpErf.
func Unary(op Op, x *Node) *Node {
	if op != OpAbs && !x.Type.IsFloat() || op >= OpExp && x.Type != spec.Float32 {
		Failf("%v is not supported on %v", op, x.Type)
	}
	return node(op, x.Type, x.Shape, x)
}

// Binary applies an operator from OpAdd to OpShiftRight.
func Binary(op Op, a, b *Node) *Node {
	sameType(op, a, b)
	if op == OpShiftRight && a.Type.IsFloat() {
		Failf("%v is not supported on %v", op, a.Type)
	}
	return node(op, a.Type, BroadcastShape(a.Shape, b.Shape), a, b)
}

func sameType(op Op, a, b *Node) {
	if a.Type != b.Type {
		Failf("%v mixes %v and %v", op, a.Type, b.Type)
	}
}

// Select returns yes where cond is not zero, and no elsewhere.
func Select(cond, yes, no *Node) *Node {
	sameType(OpSelect, yes, no)
	return node(OpSelect, yes.Type, BroadcastShape(cond.Shape, BroadcastShape(yes.Shape, no.Shape)), cond, yes, no)
}

// Reshape returns the elements of x in another shape.
func Reshape(x *Node, shape ...int) *Node {
	if slices.Equal(x.Shape, shape) {
		return x
	}
	CheckShape(shape)
	if Product(shape) != x.Len() {
		Failf("cannot reshape %v to %v", x.Shape, shape)
	}
	if x.Op == OpReshape {
		return Reshape(x.Args[0], shape...)
	}
	return node(OpReshape, x.Type, shape, x)
}

// View returns the tensor whose element at coordinate c is element offset + c·strides of x.
// Slices, transposes, broadcasts, reversals and sliding windows are all views.
func View(x *Node, shape []int, offset int, strides []int) *Node {
	n := node(OpView, x.Type, shape, x)
	n.Offset, n.Strides = offset, slices.Clone(strides)
	first, last := int64(offset), int64(offset)
	for i, dim := range shape {
		if dim <= 1 {
			n.Strides[i] = 0
		}
		span := int64(dim-1) * int64(max(-MaxElements, min(n.Strides[i], MaxElements)))
		first, last = first+min(span, 0), last+max(span, 0)
	}
	if n.Len() > 0 && (first < 0 || first > last || last >= int64(x.Len())) {
		Failf("a view of shape %v reaches outside a tensor of shape %v", shape, x.Shape)
	}
	return n
}

// Concat joins tensors along an axis.
func Concat(axis int, parts ...*Node) *Node {
	if len(parts) == 0 {
		Failf("there is nothing to concatenate")
	}
	axis = Axis(axis, parts[0].Rank())
	shape := slices.Clone(parts[0].Shape)
	for _, p := range parts[1:] {
		sameType(OpConcat, parts[0], p)
		if p.Rank() != len(shape) || !slices.Equal(p.Shape[:axis], shape[:axis]) || !slices.Equal(p.Shape[axis+1:], shape[axis+1:]) {
			Failf("cannot concatenate shapes %v and %v along axis %d", parts[0].Shape, p.Shape, axis)
		}
		shape[axis] += p.Shape[axis]
		CheckShape(shape)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	n := node(OpConcat, parts[0].Type, shape, parts...)
	n.Axis = axis
	return n
}

// Gather returns the rows of table that indices choose. An index outside the table
// takes the nearest row; see [Take] for a lookup that fails instead.
func Gather(table, indices *Node) *Node {
	if indices.Type.IsFloat() || table.Dim(0) == 0 {
		Failf("cannot index a table of shape %v with %v", table.Shape, indices.Type)
	}
	return node(OpGather, table.Type, slices.Concat(indices.Shape, table.Shape[1:]), table, indices)
}

// Check returns indices, and makes evaluation fail unless they are all in [0, limit).
// The error calls what they index name.
func Check(indices *Node, limit int, name string) *Node {
	if indices.Type.IsFloat() {
		Failf("cannot index %s with %v", name, indices.Type)
	}
	n := node(OpCheck, indices.Type, indices.Shape, indices)
	n.Limit, n.Name = limit, name
	return n
}

// Reduce applies OpSum, OpLargest or OpArgMax to the last axis of x, and drops that axis.
func Reduce(op Op, x *Node) *Node {
	if x.Dim(-1) == 0 && op != OpSum {
		Failf("cannot take the %v of no elements", op)
	}
	t := x.Type
	if op == OpArgMax {
		t = spec.Int64
	}
	return node(op, t, slices.Clone(x.Shape[:x.Rank()-1]), x)
}

// MatMul multiplies each [m, k] matrix in a by b, which is one [k, n] matrix or one for each of a's.
// A vector counts as one row of a.
func MatMul(a, b *Node) *Node {
	sameType(OpMatMul, a, b)
	batched := b.Rank() > 2
	if a.Dim(-1) != b.Dim(-2) || batched && (a.Rank() != b.Rank() || !slices.Equal(a.Shape[:a.Rank()-2], b.Shape[:b.Rank()-2])) {
		Failf("cannot multiply shapes %v and %v", a.Shape, b.Shape)
	}
	return node(OpMatMul, a.Type, append(slices.Clone(a.Shape[:a.Rank()-1]), b.Dim(-1)), a, b)
}

// Bucketize returns, for each element of x as a float32, how many boundaries are not above it.
func Bucketize(x *Node, boundaries []float32) *Node {
	for i, b := range boundaries {
		if b != b || i > 0 && b < boundaries[i-1] {
			Failf("bucket boundaries are not sorted")
		}
	}
	return node(OpBucketize, spec.Int32, x.Shape, Cast(x, spec.Float32), ConstOf(boundaries, len(boundaries)))
}
