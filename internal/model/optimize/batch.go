package optimize

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// batchColumns finds the features of a dense layer that are prepared by the same formula,
// such as a z-score, and computes them as one vector and not one by one.
func batchColumns(n *graph.Node) *graph.Node {
	if !isDense(n) || n.Len() != n.Dim(-1) {
		return n
	}
	columns, _ := columnsOf(n)
	formulas := formulas{make(map[*graph.Node]int), make(map[string]int)}
	groups := groupBy(columns, func(c column) int {
		if !isFormula(c.x) || integer(c.x) != nil { // a Network converts integers itself
			return 0
		}
		return formulas.id(c.x)
	})
	if len(groups) == len(columns) {
		return n
	}
	columns = nil
	for _, group := range groups {
		c := join(group)
		if len(group) > 1 {
			c.x = make(zipper).zip(c.x.Args)
		}
		columns = append(columns, c)
	}
	return graph.Reshape(join(columns).product(), n.Shape...)
}

// isFormula reports whether n is elementwise, and broadcasts nothing but constants.
func isFormula(n *graph.Node) bool {
	n = bare(n)
	return n.Op.Elementwise() && !slices.ContainsFunc(n.Args, func(arg *graph.Node) bool {
		return arg.Len() != n.Len() && !isConst(arg)
	})
}

// formulas gives the same number to expressions that differ only in their constants and inputs.
type formulas struct {
	ofNode map[*graph.Node]int
	ofText map[string]int
}

func (f formulas) id(n *graph.Node) int {
	if n = bare(n); f.ofNode[n] != 0 {
		return f.ofNode[n]
	}
	text := fmt.Sprint(n.Type, isConst(n))
	if isFormula(n) {
		text += n.Op.String()
		for _, arg := range n.Args {
			text += fmt.Sprint(" ", f.id(arg))
		}
	}
	if f.ofText[text] == 0 {
		f.ofText[text] = len(f.ofText) + 1
	}
	f.ofNode[n] = f.ofText[text]
	return f.ofNode[n]
}

// A zipper remembers what it has zipped, by the first node, so that shared terms stay shared.
type zipper map[*graph.Node][]zipped

type zipped struct {
	nodes  []*graph.Node
	result *graph.Node
}

// zip returns the concatenation, as one row, of nodes that have the same formula.
func (z zipper) zip(nodes []*graph.Node) *graph.Node {
	nodes = mapNodes(nodes, bare)
	first := nodes[0]
	for _, done := range z[first] {
		if slices.Equal(done.nodes, nodes) {
			return done.result
		}
	}
	var result *graph.Node
	if isFormula(first) {
		result = first.With(make([]*graph.Node, len(first.Args))...)
		for i := range first.Args {
			result.Args[i] = z.zip(mapNodes(nodes, func(n *graph.Node) *graph.Node {
				return fold(graph.Broadcast(n.Args[i], n.Shape...))
			}))
		}
		result.Shape = result.Args[0].Shape
	} else {
		result = fold(graph.Concat(1, mapNodes(nodes, func(n *graph.Node) *graph.Node { return graph.Reshape(n, 1, n.Len()) })...))
	}
	z[first] = append(z[first], zipped{nodes, result})
	return result
}

func mapNodes(nodes []*graph.Node, f rule) []*graph.Node {
	results := make([]*graph.Node, len(nodes))
	for i, n := range nodes {
		results[i] = f(n)
	}
	return results
}
