package optimize

// A kernel call has a fixed cost, and a policy's tensors are tiny, so it pays to make few calls. This file
// decides which nodes share one. It gives each node a root, which is the node whose call computes it.
// A node that is its own root is materialized: its value is stored in memory for other calls to read.

import (
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A fusion says which nodes of a graph share a kernel call. It speaks of bare nodes only.
type fusion struct {
	uses     map[*graph.Node]int
	roots    map[*graph.Node]*graph.Node // the node whose call computes each one
	networks map[*graph.Node]*network
	masks    map[*graph.Node]mask
}

// A mask says that a node's elements matter only where cond is not zero, or only where it is.
type mask struct {
	cond     *graph.Node
	inverted bool
}

// fuse works back from the outputs. Dense layers take in what surrounds them,
// and an elementwise node joins its users' call if they all have the same one.
func fuse(g *graph.Graph) *fusion {
	f := &fusion{
		uses:     make(map[*graph.Node]int),
		roots:    make(map[*graph.Node]*graph.Node),
		networks: make(map[*graph.Node]*network),
		masks:    make(map[*graph.Node]mask),
	}
	nodes := g.Nodes()
	for _, n := range nodes {
		if n.Op != graph.OpReshape {
			for _, arg := range n.Args {
				f.uses[bare(arg)]++
			}
		}
	}
	for _, out := range g.Outputs {
		f.uses[bare(out.Node)]++
		f.materialize(out.Node)
	}

	for i := len(nodes) - 1; i >= 0; i-- {
		n := nodes[i]
		if f.roots[n] == nil {
			continue // a reshape, or part of a network
		}
		if net := f.matchNetwork(n); net != nil {
			f.networks[n] = net
			f.materialize(n)
			f.materialize(net.operands()...)
		} else if isMapped(n) || f.reducesItsMap(n) {
			f.joinArguments(n)
		} else {
			f.materialize(n)
			f.materialize(n.Args...)
		}
	}
	return f
}

// isMapped reports whether the Map kernel can compute n.
func isMapped(n *graph.Node) bool { return n.Op.Elementwise() && n.Op != graph.OpCast }

// reducesItsMap reports whether n is the sum or the largest of a row that is as long as the short Map that uses it.
// So a softmax, or the normalization of a layer, is one call.
func (f *fusion) reducesItsMap(n *graph.Node) bool {
	root := f.roots[n]
	return (n.Op == graph.OpSum || n.Op == graph.OpLargest) && n.Len() == 1 && isShort(root) && n.Args[0].Len() == root.Len()
}

// isShort reports whether a Map holds all of n in one block of vectors.
func isShort(n *graph.Node) bool {
	return n.Type == spec.Float32 && n.Len() > 1 && n.Len() <= kernels.MapBlock
}

// materialize gives each node a call of its own.
func (f *fusion) materialize(nodes ...*graph.Node) {
	for _, n := range nodes {
		f.roots[bare(n)] = bare(n)
	}
}

// joinArguments lets the call that computes n also compute each argument that fits it and that no other call needs.
// It also notes where a Select ignores elements of an argument, so that a network can skip those rows.
func (f *fusion) joinArguments(n *graph.Node) {
	for i, arg := range mapNodes(n.Args, stretched) {
		root := f.roots[n]
		fits := arg.Len() == root.Len() || isShort(root) // where one number fills every lane
		if !fits || f.roots[arg] != nil && f.roots[arg] != root {
			f.materialize(arg)
			continue
		}
		f.roots[arg] = root
		if f.uses[arg] > 1 || arg.Len() != n.Len() {
			continue
		}
		if cond := bare(n.Args[0]); n.Op == graph.OpSelect && i > 0 && cond.Len() == n.Len() {
			f.masks[arg] = mask{cond, i == 2}
		} else if m, ok := f.masks[n]; ok {
			f.masks[arg] = m
		}
	}
}
