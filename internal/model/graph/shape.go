package graph

// This file has the arithmetic of shapes: their limits, their strides, and how NumPy broadcasts them.

import (
	"iter"
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// Product returns the number of elements in a shape.
func Product(shape []int) int { return spec.Spec{Shape: shape}.Len() }

// CheckShape fails unless a tensor may have this shape.
func CheckShape(shape []int) {
	if len(shape) > MaxRank {
		Failf("a tensor has %d axes, and the limit is %d", len(shape), MaxRank)
	}
	n := 1
	for _, dim := range shape {
		if dim < 0 {
			Failf("shape %v has a negative dimension", shape)
		}
		if dim > MaxElements/n {
			Failf("shape %v is past the limit of %d elements", shape, MaxElements)
		}
		n *= max(dim, 1)
	}
}

// Axis returns axis as an index into a shape of this rank. A negative axis counts from the end.
func Axis(axis, rank int) int {
	if axis < -rank || axis >= rank {
		Failf("a tensor of %d axes has no axis %d", rank, axis)
	}
	return (axis + rank) % rank
}

// Strides returns the row-major strides of a shape, in elements.
func Strides(shape []int) []int { return tensor.RowMajor(shape...).Strides }

// BroadcastShape returns the shape to which NumPy would stretch both a and b.
func BroadcastShape(a, b []int) []int {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape := slices.Clone(a)
	tail := shape[len(a)-len(b):]
	for i, dim := range b {
		if tail[i] == 1 {
			tail[i] = dim
		} else if dim != 1 && dim != tail[i] {
			Failf("shapes %v and %v do not broadcast", a, b)
		}
	}
	return shape
}

// BroadcastStrides returns the strides that stretch a tensor of shape from to shape to.
func BroadcastStrides(from, to []int) []int {
	strides := make([]int, len(to))
	for i, stride := range Strides(from) {
		if from[i] != 1 {
			strides[len(to)-len(from)+i] = stride
		}
	}
	return strides
}

// Walk yields, for each element of a shape in row-major order,
// its index and its position under the given offset and strides.
func Walk(shape []int, offset int, strides []int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		var coord [MaxRank]int
		at := offset
		for i := range Product(shape) {
			if !yield(i, at) {
				return
			}
			for axis := len(shape) - 1; axis >= 0; axis-- {
				at += strides[axis]
				coord[axis]++
				if coord[axis] < shape[axis] {
					break
				}
				at -= strides[axis] * shape[axis]
				coord[axis] = 0
			}
		}
	}
}
