package optimize

// A dense layer's input is usually many small tensors side by side, which we call its columns. Each adds
// its own product with some rows of the weights. This file takes a layer apart into columns, and
// computes in advance the products of those that are constant or can have only a few values.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// isDense reports whether n multiplies float32s by a constant matrix.
func isDense(n *graph.Node) bool {
	return n.Op == graph.OpMatMul && n.Type == spec.Float32 && n.Args[0].Len() > 0 && isConst(n.Args[1]) && n.Args[1].Rank() == 2
}

// sideBySide returns the tensors that were concatenated to make each of x's rows.
func sideBySide(x *graph.Node, rows int) []*graph.Node {
	x = bare(x)
	if x.Op != graph.OpConcat || graph.Product(x.Shape[:x.Axis]) != rows {
		return []*graph.Node{x}
	}
	var parts []*graph.Node
	for _, arg := range x.Args {
		if arg.Len() > 0 {
			parts = append(parts, sideBySide(arg, rows)...)
		}
	}
	return parts
}

// A column is some adjacent inputs of a dense layer, with their weights.
// A layer is a sum over its columns, so their order is free.
type column struct {
	x       *graph.Node // [rows, width]
	weights *graph.Node // [width, outputs]
}

func columnsOf(dense *graph.Node) (columns []column, rows int) {
	outputs, weights := dense.Dim(-1), bare(dense.Args[1]).Value.Floats
	rows = dense.Len() / outputs
	for _, x := range sideBySide(dense.Args[0], rows) {
		width := x.Len() / rows
		own := graph.Const(spec.Float32, graph.Value{Floats: weights[:width*outputs]}, width, outputs)
		columns, weights = append(columns, column{graph.Reshape(x, rows, width), own}), weights[width*outputs:]
	}
	return columns, rows
}

func join(columns []column) column {
	var xs, weights []*graph.Node
	for _, c := range columns {
		xs, weights = append(xs, c.x), append(weights, c.weights)
	}
	return column{graph.Concat(1, xs...), fold(graph.Concat(0, weights...))}
}

func (c column) product() *graph.Node { return graph.MatMul(c.x, c.weights) }

// groupBy returns the columns of each key, in order of first appearance.
// A column with the zero key stands alone.
func groupBy[K comparable](columns []column, key func(column) K) [][]column {
	var groups [][]column
	var none K
	places := make(map[K]int)
	for _, c := range columns {
		k := key(c)
		if _, ok := places[k]; !ok || k == none {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], c)
	}
	return groups
}

// Folding trades multiplications for tables, which pay only while they stay in the cache.
const (
	maxFoldedFeature = 1 << 13 // weights
	maxFoldedLayer   = 1 << 16
	maxIntegerSpan   = 1 << 12 // values of a feature that get an entry each
)

// foldColumns moves a dense layer's work to compile time where a column has few values.
// A constant becomes part of the bias. The lookups by one index become one lookup, and if
// that index comes from a small integer, its table is multiplied by the weights in advance.
func foldColumns(n *graph.Node) *graph.Node {
	if !isDense(n) {
		return n
	}
	columns, rows := columnsOf(n)
	type source struct {
		index *graph.Node
		rows  int
	}
	sourceOf := func(c column) source {
		if l, ok := asLookup(c.x); ok && l.index.Len() == rows {
			return source{l.index, l.rows()}
		}
		return source{}
	}

	var terms []*graph.Node
	var rest []column
	budget := maxFoldedLayer
	for _, group := range groupBy(columns, sourceOf) {
		c := join(group)
		if repeats(c.x, c.x.Dim(1)) {
			terms = append(terms, evaluate(graph.MatMul(graph.Slice(c.x, 0, 0, 1, 1), c.weights)))
			continue
		}
		if sourceOf(group[0]).index != nil {
			l := joinLookups(group)
			size := l.rows() * n.Dim(-1)
			if size <= min(budget, maxFoldedFeature) && asIntegerLookup(l) != nil {
				budget -= size
				l.table = fold(graph.MatMul(l.table, c.weights))
				terms = append(terms, l.node(rows, n.Dim(-1)))
				continue
			}
			c.x = l.node(c.x.Shape...)
		}
		rest = append(rest, c)
	}
	if len(rest) > 0 {
		terms = append(terms, join(rest).product())
	}
	sum := terms[0]
	for _, term := range terms[1:] {
		sum = graph.Add(sum, term)
	}
	return graph.Reshape(graph.Broadcast(sum, rows, n.Dim(-1)), n.Shape...)
}

func joinLookups(group []column) (l lookup) {
	tables := make([]*graph.Node, len(group))
	for i, c := range group {
		l, _ = asLookup(c.x)
		tables[i] = l.table
	}
	return lookup{fold(graph.Concat(1, tables...)), l.index}
}

// An integerLookup finds a table's row with no search: it is row(x), with x clamped to [lo, hi].
type integerLookup struct {
	x      *graph.Node
	lo, hi int
	row    func(x int) int
}

// asIntegerLookup returns nil unless l's index depends on an integer with a short span.
func asIntegerLookup(l lookup) *integerLookup {
	args := match(l.index, graph.OpBucketize)
	if args == nil {
		if l.rows() > maxIntegerSpan {
			return nil
		}
		return &integerLookup{l.index, 0, l.rows() - 1, func(x int) int { return x }}
	}
	x, boundaries := integer(args[0]), bare(args[1]).Value.Floats
	if x == nil || len(boundaries) == 0 {
		return nil
	}
	lo, hi := math.Ceil(boundaries[0])-1, math.Ceil(boundaries[len(boundaries)-1])
	if hi-lo > maxIntegerSpan || max(-lo, hi) >= 1<<24 { // past which float32 rounds integers
		return nil
	}
	return &integerLookup{x, int(lo), int(hi), func(x int) int {
		bucket, _ := slices.BinarySearch(boundaries, math.Nextafter(float64(x), hi+1))
		return min(bucket, l.rows()-1)
	}}
}
