package nn

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Transposed swaps the last two axes of x, once for all its uses.
func (b *Builder) Transposed(x *graph.Node) *graph.Node {
	return b.Once(x, "transposed", func(x *graph.Node) *graph.Node { return graph.MoveAxis(x, -2, -1) })
}

// MatMul is NumPy's matmul: the leading axes broadcast, and a vector is one row of a or one column of b.
func MatMul(a, b *graph.Node) *graph.Node {
	switch {
	case b.Rank() == 1:
		return Squeeze(MatMul(a, Unsqueeze(b, 1)), -1)
	case b.Rank() <= 2:
		return graph.MatMul(a, b)
	case a.Rank() < 2:
		return Squeeze(MatMul(Unsqueeze(a, 0), b), -2)
	}
	batch := graph.BroadcastShape(a.Shape[:a.Rank()-2], b.Shape[:b.Rank()-2])
	stretch := func(x *graph.Node) *graph.Node {
		return graph.Broadcast(x, slices.Concat(batch, x.Shape[x.Rank()-2:])...)
	}
	if graph.Product(b.Shape[:b.Rank()-2]) == 1 {
		return graph.MatMul(stretch(a), graph.Reshape(b, b.Dim(-2), b.Dim(-1)))
	}
	return graph.MatMul(stretch(a), stretch(b))
}

// ExactMatMul returns an exact product of matrices of whole float32s. The elements of the first
// are at most 255 in size, and those of the second at most largest. If its sums could pass 2^23,
// it takes them in chunks that cannot, adds those as integers and has type int32. If not, float32.
func ExactMatMul(largest float64) BinaryFunc {
	return func(a, b *graph.Node) *graph.Node {
		const exactBelow, byteValues = 1 << 23, 256
		depth, chunk := a.Dim(-1), int(exactBelow/(byteValues*largest))
		if depth <= chunk {
			return MatMul(a, b)
		}
		Unroll(depth / chunk)
		var sum *graph.Node
		for at := 0; at < depth; at += chunk {
			part := MatMul(Slice(a, -1, at, at+chunk, 1), Slice(b, -2, at, at+chunk, 1))
			sum = Plus(graph.Cast(part, spec.Int32), sum)
		}
		return sum
	}
}
