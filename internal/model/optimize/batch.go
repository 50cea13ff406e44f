package optimize

// MLGO's models prepare each feature on its own, often by the same formula, and then join the results
// as a dense layer's input. Computed that way, each takes a kernel call for one number. This pass
// numbers the formulas, groups the layer's columns by that number, and rewrites each group as
// one formula over a vector of all its inputs. That last step is called zipping.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// batchColumns finds the features of a dense layer that are prepared by the same formula,
// such as a z-score, and computes them as one vector and not one by one.
func batchColumns() rule {
	f := formulas{make(map[*graph.Node]formula), make(map[string]int)}
	return f.batch
}

// maxFormulaDepth is more than the preparation of a feature has. In a residual network
// every layer's input is a formula of all those before it, which must not be gone through again.
const maxFormulaDepth = 64

func (f formulas) batch(n *graph.Node) *graph.Node {
	if !isDense(n) || n.Len() != n.Dim(-1) {
		return n
	}
	columns, _ := columnsOf(n)
	groups := groupBy(columns, func(c column) int {
		isSimple := asFeature(bare(c.x), 1).source.Op == graph.OpInput // a Network converts and scales those itself
		if !isFormula(c.x) || isSimple || f.of(c.x).depth > maxFormulaDepth {
			return 0
		}
		return f.of(c.x).id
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

// A formula has one id for all expressions that differ only in their constants and inputs.
type formula struct{ id, depth int }

type formulas struct {
	ofNode map[*graph.Node]formula
	ids    map[string]int
}

func (f formulas) of(n *graph.Node) formula {
	n = bare(n)
	if known, ok := f.ofNode[n]; ok {
		return known
	}
	text, depth := fmt.Sprint(n.Type, isConst(n)), 0
	if isFormula(n) {
		text += n.Op.String()
		for _, arg := range n.Args {
			text += fmt.Sprint(" ", f.of(arg).id)
			depth = max(depth, 1+f.of(arg).depth)
		}
	}
	if f.ids[text] == 0 {
		f.ids[text] = len(f.ids) + 1
	}
	f.ofNode[n] = formula{f.ids[text], depth}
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
