package nn

import (
	"slices"
	"strings"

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

// ExactMatMul returns a product of whole float32s, at most 255 and largest in size, that is exact.
// It has type int32 if its sums could pass 2^23, and float32 if not.
func ExactMatMul(largest float64) BinaryFunc {
	return func(a, b *graph.Node) *graph.Node {
		depth, chunk := a.Dim(-1), int(1<<23/(256*largest))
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

// A term is an operand of [Einsum], with one label for each axis.
type term struct {
	labels string
	*graph.Node
}

// Einsum evaluates an equation in Einstein's notation, as NumPy's einsum does.
func Einsum(equation string, operands ...*graph.Node) *graph.Node {
	left, result, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	subscripts := strings.Split(left, ",")
	if len(subscripts) != len(operands) || len(equation) > 256 || strings.Trim(equation, alphabet+" ,.->") != "" {
		graph.Failf("%.256q is not an equation of %d operands", equation, len(operands))
	}
	// The axes under an ellipsis get labels of their own, lined up from the right.
	const unnamed = "0123456789#$"
	terms, elided := make([]term, len(operands)), 0
	for i, x := range operands {
		labels := subscripts[i]
		n := x.Rank() - len(labels) + 3
		if strings.Contains(labels, "...") && n >= 0 {
			labels, elided = strings.Replace(labels, "...", unnamed[len(unnamed)-n:], 1), max(elided, n)
		}
		if len(labels) != x.Rank() {
			graph.Failf("subscripts %q do not fit shape %v", subscripts[i], x.Shape)
		}
		terms[i] = diagonal(term{labels, x})
	}
	if !explicit {
		result = "..." + filter(alphabet, func(label rune) bool { return strings.Count(left, string(label)) == 1 })
	}
	result = strings.Replace(result, "...", unnamed[len(unnamed)-elided:], 1)

	x := terms[0]
	for i, y := range terms[1:] {
		needed := result
		for _, later := range terms[i+2:] {
			needed += later.labels
		}
		x = contract(x.sumAllBut(needed+y.labels), y.sumAllBut(needed+x.labels), needed)
	}
	return x.sumAllBut(result).arrange(result)
}

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func filter(labels string, keep func(rune) bool) string {
	return string(slices.DeleteFunc([]rune(labels), func(label rune) bool { return !keep(label) }))
}

func within(labels, set string) string {
	return filter(labels, func(label rune) bool { return strings.ContainsRune(set, label) })
}

func without(labels, set string) string {
	return filter(labels, func(label rune) bool { return !strings.ContainsRune(set, label) })
}

// diagonal merges the axes of t that have one label.
func diagonal(t term) term {
	var labels []byte
	var shape, strides []int
	for axis, stride := range graph.Strides(t.Shape) {
		i := slices.Index(labels, t.labels[axis])
		switch {
		case i < 0:
			labels, shape, strides = append(labels, t.labels[axis]), append(shape, t.Shape[axis]), append(strides, stride)
		case shape[i] == t.Shape[axis]:
			strides[i] += stride
		default:
			graph.Failf("subscripts %q do not fit shape %v", t.labels, t.Shape)
		}
	}
	if len(labels) == t.Rank() {
		return t
	}
	return term{string(labels), graph.View(t.Node, shape, 0, strides)}
}

func (t term) axes(labels string) []int {
	axes := make([]int, len(labels))
	for i := range axes {
		axes[i] = strings.IndexByte(t.labels, labels[i])
		if axes[i] < 0 {
			graph.Failf("no operand has the subscript %q", labels[i])
		}
	}
	return axes
}

func (t term) arrange(labels string) *graph.Node { return graph.Transpose(t.Node, t.axes(labels)...) }

func (t term) sumAllBut(kept string) term {
	summed := without(t.labels, kept)
	if summed != "" {
		return term{within(t.labels, kept), Reduce(Sum, t.Node, t.axes(summed), false)}
	}
	return t
}

// contract multiplies two terms, and sums over the labels that they share and that are not needed.
func contract(a, b term, needed string) term {
	shared := within(a.labels, b.labels)
	batch, inner := within(shared, needed), without(shared, needed)
	rows, columns := without(a.labels, shared), without(b.labels, shared)
	x, y := a.arrange(batch+rows+inner), b.arrange(batch+inner+columns)
	xBatch, rowShape, xInner := x.Shape[:len(batch)], x.Shape[len(batch):][:len(rows)], x.Shape[len(batch+rows):]
	yBatch, yInner, columnShape := y.Shape[:len(batch)], y.Shape[len(batch):][:len(inner)], y.Shape[len(batch+inner):]
	innerShape := graph.BroadcastShape(xInner, yInner)
	matrices := func(x *graph.Node, batch, rows, columns []int) *graph.Node {
		x = graph.Broadcast(x, slices.Concat(batch, rows, columns)...)
		return graph.Reshape(x, slices.Concat(batch, []int{graph.Product(rows), graph.Product(columns)})...)
	}
	z := MatMul(matrices(x, xBatch, rowShape, innerShape), matrices(y, yBatch, innerShape, columnShape))
	return term{batch + rows + columns, graph.Reshape(z, slices.Concat(z.Shape[:len(batch)], rowShape, columnShape)...)}
}
