package autodiff

// This file records the operators that move elements or sum over them. Each adds two steps to the tape:
// one computes its result, and the other carries the gradient of that result back to its arguments.

import (
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// axpy adds a·x to y. It skips the gradients that nothing needs, which are nil.
func axpy(a float32, x, y []float32) {
	if y != nil {
		gonum.Implementation{}.Saxpy(len(x), a, x, 1, y, 1)
	}
}

func dot(x, y []float32) float32 { return gonum.Implementation{}.Sdot(len(x), x, 1, y, 1) }

// mulAdd adds the elementwise product of x and y to sum, unless that is nil.
func mulAdd(sum, x, y []float32) {
	for i := range sum {
		sum[i] += x[i] * y[i]
	}
}

// record adds the steps that compute n, and returns its lanes.
func (t *Tape) record(n *graph.Node) []Lane {
	switch {
	case n.Op == graph.OpReshape, n.Op == graph.OpView, n.Op == graph.OpConcat:
		return t.move(n)
	case n.Op == graph.OpGather:
		return t.gather(n)
	case n.Op == graph.OpMatMul:
		return t.matMul(n)
	case n.Op == graph.OpSum, n.Op == graph.OpLargest:
		return t.reduce(n)
	case n.Op.Elementwise():
		args := make([][]Lane, len(n.Args))
		for i, arg := range n.Args {
			from := t.lanesOf(arg)
			for _, at := range graph.Walk(n.Shape, 0, graph.BroadcastStrides(arg.Shape, n.Shape)) {
				args[i] = append(args[i], from[at])
			}
		}
		return t.elementwise(n.Op, args...)
	}
	graph.Failf("a gradient cannot pass through %v", n)
	return nil
}

// move learns where an operator puts each lane by applying it to the lanes' numbers.
func (t *Tape) move(n *graph.Node) []Lane {
	var from, to []Lane
	numbers := make([]graph.Value, len(n.Args))
	for i, arg := range n.Args {
		for _, lane := range t.lanesOf(arg) {
			numbers[i].Floats = append(numbers[i].Floats, float64(len(from)))
			from = append(from, lane)
		}
	}
	moved, _ := n.Apply(numbers) // only a check can fail
	for _, number := range moved.Floats {
		to = append(to, from[int(number)])
	}
	return to
}

// gather records a lookup of rows in a table. The gradient of a row goes to the row that was looked up.
func (t *Tape) gather(n *graph.Node) []Lane {
	rows := n.Args[0].Dim(0)
	width := n.Args[0].Len() / rows
	indices := t.lanesOf(n.Args[1])
	out := t.newLanes(n.Len(), true)
	start := func(index float32) int { return max(0, min(int(index), rows-1)) * width }

	if table, grad, ok := t.weights(n.Args[0]); ok {
		t.add(func() {
			for i, y := range out {
				column := table[i%width:]
				for b, index := range indices[i/width].Value {
					y.Value[b] = column[start(index)]
				}
			}
		}, func() {
			for i, y := range out {
				column := grad[i%width:]
				for b, index := range indices[i/width].Value {
					column[start(index)] += y.Grad[b]
				}
			}
		})
		return out
	}
	table := t.lanesOf(n.Args[0])
	t.add(func() {
		for i, y := range out {
			for b, index := range indices[i/width].Value {
				y.Value[b] = table[start(index)+i%width].Value[b]
			}
		}
	}, func() {
		for i, y := range out {
			for b, index := range indices[i/width].Value {
				if grad := table[start(index)+i%width].Grad; grad != nil {
					grad[b] += y.Grad[b]
				}
			}
		}
	})
	return out
}

// matMul records a matrix product. If the right operand is a weight, it is one number for the whole batch.
func (t *Tape) matMul(n *graph.Node) []Lane {
	depth, width := n.Args[1].Dim(-2), n.Dim(-1)
	a, out := t.lanesOf(n.Args[0]), t.newLanes(n.Len(), true)
	// terms calls f for each product of a lane x and element j of the right operand that adds to y.
	terms := func(f func(y, x *Lane, j int)) {
		for i := range out {
			row, first := i/width, i%width
			if n.Args[1].Rank() > 2 {
				first += row / n.Dim(-2) * depth * width
			}
			for k := range depth {
				f(&out[i], &a[row*depth+k], first+k*width)
			}
		}
	}
	var forward, backward func(y, x *Lane, j int)
	if w, grad, ok := t.weights(n.Args[1]); ok {
		forward = func(y, x *Lane, j int) { axpy(w[j], x.Value, y.Value) }
		backward = func(y, x *Lane, j int) {
			grad[j] += dot(x.Value, y.Grad)
			axpy(w[j], y.Grad, x.Grad)
		}
	} else {
		b := t.lanesOf(n.Args[1])
		forward = func(y, x *Lane, j int) { mulAdd(y.Value, x.Value, b[j].Value) }
		backward = func(y, x *Lane, j int) {
			mulAdd(b[j].Grad, x.Value, y.Grad)
			mulAdd(x.Grad, b[j].Value, y.Grad)
		}
	}
	t.add(func() {
		for _, y := range out {
			clear(y.Value)
		}
		terms(forward)
	}, func() { terms(backward) })
	return out
}

// reduce writes a reduction as a chain of its elementwise operator.
func (t *Tape) reduce(n *graph.Node) []Lane {
	x, width := t.lanesOf(n.Args[0]), n.Args[0].Dim(-1)
	column := func(k int) (lanes []Lane) {
		for i := range n.Len() {
			lanes = append(lanes, x[i*width+k])
		}
		return lanes
	}
	zeros := graph.Const(n.Type, graph.NewValue(spec.Float32, n.Len()), n.Shape...)
	op, out, next := graph.OpAdd, t.lanesOf(zeros), 0
	if n.Op == graph.OpLargest {
		op, out, next = graph.OpMax, column(0), 1
	}
	for k := next; k < width; k++ {
		out = t.elementwise(op, out, column(k))
	}
	return out
}
