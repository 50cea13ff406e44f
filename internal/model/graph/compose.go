package graph

// Shorthands for single primitives, and the rearrangements that are one view or one lookup.

import "slices"

// Add returns a + b.
func Add(a, b *Node) *Node { return Binary(OpAdd, a, b) }

// Sub returns a - b.
func Sub(a, b *Node) *Node { return Binary(OpSub, a, b) }

// Mul returns a * b.
func Mul(a, b *Node) *Node { return Binary(OpMul, a, b) }

// Div returns a / b.
func Div(a, b *Node) *Node { return Binary(OpDiv, a, b) }

// Min returns b where it is below a, and a elsewhere.
func Min(a, b *Node) *Node { return Binary(OpMin, a, b) }

// Max returns b where it is above a, and a elsewhere.
func Max(a, b *Node) *Node { return Binary(OpMax, a, b) }

// Less returns 1 where a < b, and 0 elsewhere.
func Less(a, b *Node) *Node { return Binary(OpLess, a, b) }

// Equal returns 1 where a == b, and 0 elsewhere.
func Equal(a, b *Node) *Node { return Binary(OpEqual, a, b) }

// Scalar returns x as a constant of n's type.
func (n *Node) Scalar(x float64) *Node { return Scalar(n.Type, x) }

// Clamp limits x to [lo, hi]. NaN stays NaN.
func Clamp(x *Node, lo, hi float64) *Node { return Min(Max(x, x.Scalar(lo)), x.Scalar(hi)) }

// Broadcast stretches x to shape.
func Broadcast(x *Node, shape ...int) *Node {
	if !slices.Equal(BroadcastShape(x.Shape, shape), shape) {
		Failf("cannot broadcast shape %v to %v", x.Shape, shape)
	}
	CheckShape(shape)
	if Product(shape) == x.Len() {
		return Reshape(x, shape...)
	}
	return View(x, shape, 0, BroadcastStrides(x.Shape, shape))
}

// Transpose returns the tensor whose axis i is axis order[i] of x.
func Transpose(x *Node, order ...int) *Node {
	from := Strides(x.Shape)
	shape, strides := make([]int, len(order)), make([]int, len(order))
	seen := make([]bool, x.Rank())
	for i, axis := range order {
		axis = Axis(axis, x.Rank())
		shape[i] = x.Shape[axis]
		strides[i] = from[axis]
		seen[axis] = true
	}
	if len(order) != x.Rank() || slices.Contains(seen, false) {
		Failf("%v is not an order of the axes of shape %v", order, x.Shape)
	}
	return View(x, shape, 0, strides)
}

// MoveAxis returns x with one axis moved to another place.
func MoveAxis(x *Node, from, to int) *Node {
	from, to = Axis(from, x.Rank()), Axis(to, x.Rank())
	if from == to {
		return x
	}
	var order []int
	for axis := range x.Shape {
		if axis != from {
			order = append(order, axis)
		}
	}
	return Transpose(x, slices.Insert(order, to, from)...)
}

// Slice returns count elements along an axis of x, from start on and step apart.
func Slice(x *Node, axis, start, count, step int) *Node {
	axis = Axis(axis, x.Rank())
	dim := int64(x.Shape[axis])
	step = max(-MaxElements, min(step, MaxElements))
	last := int64(start) + int64(min(count, MaxElements)-1)*int64(step)
	if count > 0 && (start < 0 || int64(start) >= dim || last < 0 || last >= dim) {
		Failf("%d elements from %d on do not fit axis %d of shape %v", count, start, axis, x.Shape)
	}
	shape, strides := slices.Clone(x.Shape), Strides(x.Shape)
	offset := start * strides[axis]
	shape[axis] = count
	strides[axis] *= step
	return View(x, shape, offset, strides)
}

// Take returns the slices of table along an axis that indices choose.
// An index outside the table fails the evaluation, with an error that calls the table name.
func Take(table, indices *Node, axis int, name string) *Node {
	axis = Axis(axis, table.Rank())
	x := Gather(MoveAxis(table, axis, 0), Check(indices, table.Shape[axis], name))
	for i := range axis {
		x = MoveAxis(x, indices.Rank()+i, i)
	}
	return x
}
