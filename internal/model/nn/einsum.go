package nn

// An equation such as "bij,bjk->bik" gives each axis of each operand a label. The result has the axes
// whose labels follow the arrow, and the others are summed over. Einsum takes the operands two
// at a time, and arranges each pair so that one batched matrix product does that.

import (
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A term is an operand of [Einsum], with one label for each axis.
type term struct {
	labels string
	*graph.Node
}

// Einsum evaluates an equation in Einstein's notation, as NumPy's einsum does.
func Einsum(equation string, operands ...*graph.Node) *graph.Node {
	left, result, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	subscripts := strings.Split(left, ",")
	if len(subscripts) != len(operands) || len(equation) > longestEquation || strings.Trim(equation, alphabet+" ,.->") != "" {
		graph.Failf("%.*q is not an equation of %d operands", longestEquation, equation, len(operands))
	}
	// The axes under an ellipsis get labels of their own, lined up from the right.
	const unnamed = "0123456789#$"
	terms, elided := make([]term, len(operands)), 0
	for i, x := range operands {
		labels := subscripts[i]
		n := x.Rank() - len(labels) + len("...")
		if strings.Contains(labels, "...") && n >= 0 {
			labels = strings.Replace(labels, "...", unnamed[len(unnamed)-n:], 1)
			elided = max(elided, n)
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

const longestEquation = 256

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
			labels = append(labels, t.labels[axis])
			shape = append(shape, t.Shape[axis])
			strides = append(strides, stride)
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

// arrange returns t with its axes in the order of the labels.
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
	thirds := func(shape []int, middle string) (_, _, _ []int) {
		end := len(batch) + len(middle)
		return shape[:len(batch)], shape[len(batch):end], shape[end:]
	}
	xBatch, rowShape, xInner := thirds(x.Shape, rows)
	yBatch, yInner, columnShape := thirds(y.Shape, inner)
	innerShape := graph.BroadcastShape(xInner, yInner)
	matrices := func(x *graph.Node, batch, rows, columns []int) *graph.Node {
		x = graph.Broadcast(x, slices.Concat(batch, rows, columns)...)
		return graph.Reshape(x, slices.Concat(batch, []int{graph.Product(rows), graph.Product(columns)})...)
	}
	z := MatMul(matrices(x, xBatch, rowShape, innerShape), matrices(y, yBatch, innerShape, columnShape))
	return term{batch + rows + columns, graph.Reshape(z, slices.Concat(z.Shape[:len(batch)], rowShape, columnShape)...)}
}
