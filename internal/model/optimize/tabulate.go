package optimize

// A feature that has been put in a bucket has few values, and so has all that is computed from it.
// This pass moves such arithmetic from the result of a lookup into its table, one operator at a time.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// maxTable is the most elements in a table that tabulate computes.
const maxTable = 1 << 16

// tabulate turns everything that is computed from one bucket, or from one row
// of an embedding, into a single lookup in a table of the results.
func tabulate(n *graph.Node) *graph.Node {
	switch {
	case n.Op == graph.OpBucketize:
		return tabulateBuckets(n)
	case n.Op == graph.OpGather && isConst(n.Args[0]):
		l, ok := asLookup(n.Args[1])
		width := n.Args[0].Len() / n.Args[0].Dim(0)
		if ok && width > 0 && l.table.Len() <= maxTable/width {
			l.table = fold(graph.Gather(n.Args[0], l.table))
			return l.node(n.Shape...)
		}
	case n.Op.Elementwise():
		return tabulateElementwise(n)
	}
	return n
}

// tabulateBuckets drops repeated boundaries, since few of a feature's 999 quantiles usually differ.
// A table then turns a bucket among the remaining ones into the bucket among them all.
func tabulateBuckets(n *graph.Node) *graph.Node {
	boundaries := float32s(n.Args[1])
	if len(boundaries) == 0 {
		return zeros(n)
	}
	ranks := []int32{0}
	for i, b := range boundaries {
		if i+1 == len(boundaries) || b != boundaries[i+1] {
			ranks = append(ranks, int32(i+1))
		}
	}
	return graph.Gather(graph.ConstOf(ranks, len(ranks)), graph.Bucketize(n.Args[0], slices.Compact(boundaries)))
}

// tabulateElementwise applies n to tables instead of their rows, if its arguments are constants and lookups by one index.
func tabulateElementwise(n *graph.Node) *graph.Node {
	var l lookup
	tables := make([]*graph.Node, len(n.Args))
	for i, arg := range n.Args {
		if isConst(arg) {
			continue
		}
		m, ok := asLookup(arg)
		if !ok || arg.Len() != n.Len() || m.table.Len() > maxTable || l.index != nil && (m.index != l.index || m.rows() != l.rows()) {
			return n
		}
		l, tables[i] = m, m.table
	}
	if l.index == nil {
		return n
	}
	for i, arg := range n.Args {
		if tables[i] != nil {
			continue
		}
		full := evaluate(graph.Broadcast(arg, n.Shape...))
		if !repeats(full, l.width()) {
			return n
		}
		tables[i] = fold(graph.View(full, []int{l.width()}, 0, []int{1}))
	}
	onTables := n.With(tables...)
	onTables.Shape = l.table.Shape
	l.table = fold(onTables)
	return l.node(n.Shape...)
}
