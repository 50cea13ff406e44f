package optimize

// This file finds the parts of a graph that the Network kernel can compute in one call: the preparation
// of the features, and then dense layers that each feed only the next. It matches backwards from the
// last layer's result, through its clamp and its sum, to the product whose input is the layer before.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A network is the part of a graph that one Network kernel computes.
type network struct {
	rows     int
	features []feature // the first layer's input
	layers   []*layer
	mask     mask
}

// A feature is part of a row of the first layer's input.
type feature struct {
	source       *graph.Node // float32s, or integers to convert; one element serves all rows
	width        int
	shift, scale float32     // for a source of one number a row: (x - shift) * scale
	boundaries   *graph.Node // if not nil, source's bucket chooses a row of table
	table        *graph.Node
}

// A layer is a clamped sum of constants, lookups, and at most one product with a constant matrix.
type layer struct {
	lo, hi    float64
	width     int
	constants []*graph.Node
	lookups   []lookup
	dense     *graph.Node
}

// operands returns the nodes that net reads.
func (net *network) operands() []*graph.Node {
	var nodes []*graph.Node
	if net.mask.cond != nil {
		nodes = append(nodes, net.mask.cond)
	}
	for _, f := range net.features {
		nodes = append(nodes, f.source)
	}
	for _, l := range net.layers {
		for _, k := range l.lookups {
			nodes = append(nodes, asIntegerLookup(k).x)
		}
	}
	return nodes
}

// matchNetwork returns the longest stack of layers that ends in n, or nil.
func (f *fusion) matchNetwork(n *graph.Node) *network {
	l := f.matchLayer(n)
	if l == nil {
		return nil
	}
	net := &network{rows: n.Len() / l.width, layers: []*layer{l}}
	if l.width == 1 && net.rows > 1 {
		net.mask = f.masks[n]
	}
	for l.dense != nil {
		x := bare(l.dense.Args[0])
		l = f.matchLayer(x)
		if l == nil || f.uses[x] > 1 || x.Len() != net.rows*l.width {
			for _, part := range sideBySide(x, net.rows) {
				net.features = append(net.features, asFeature(part, net.rows))
			}
			break
		}
		net.layers = append(net.layers, l)
	}
	slices.Reverse(net.layers)
	return net
}

func asFeature(x *graph.Node, rows int) feature {
	f := feature{source: x, width: x.Len() / rows, scale: 1}
	l, ok := asLookup(x)
	if ok && l.index.Len() == rows && isSearched(l) {
		f.source, f.boundaries, f.table = l.index.Args[0], l.index.Args[1], l.table
	}
	if f.source.Len() != rows {
		return f
	}
	if x, scale, ok := withScalar(f.source, graph.OpMul); ok && f.table == nil {
		f.source, f.scale = x, scale
	}
	if x, shift, ok := withScalar(f.source, graph.OpSub); ok && f.table == nil {
		f.source, f.shift = x, shift
	}
	f.source = stretched(f.source)
	if x := integer(f.source); x != nil {
		f.source = x
	}
	return f
}

// isSearched reports whether a Column can find l's row: it has one for each bucket, and those are not too many.
func isSearched(l lookup) bool {
	if l.index.Op != graph.OpBucketize {
		return false
	}
	boundaries := l.index.Args[1].Len()
	return l.rows() > boundaries && boundaries <= kernels.MaxColumnBoundaries
}

func (f feature) isScaled() bool { return f.scale != 1 || math.Float32bits(f.shift) != 0 }

// withScalar returns the arguments of n if it applies op to a tensor of its size and one number.
func withScalar(n *graph.Node, op graph.Op) (x *graph.Node, y float32, ok bool) {
	args := match(n, op)
	if args == nil || args[0].Len() != n.Len() {
		return nil, 0, false
	}
	number, ok := scalar(args[1])
	return bare(args[0]), float32(number), ok
}

// matchLayer returns the layer that n computes, or nil.
func (f *fusion) matchLayer(n *graph.Node) *layer {
	if n.Type != spec.Float32 {
		return nil
	}
	l := &layer{lo: math.Inf(-1), hi: math.Inf(1)}
	// Peel the clamps from the outside in. One that is further in may only narrow the range.
	for n.Op == graph.OpMin || n.Op == graph.OpMax {
		x := bare(n.Args[0])
		bound, ok := scalar(n.Args[1])
		if !ok || bound != bound || f.uses[x] > 1 || x.Len() != n.Len() {
			return nil
		}
		bound = max(l.lo, min(bound, l.hi))
		if n.Op == graph.OpMin {
			l.hi = bound
		} else {
			l.lo = bound
		}
		n = x
	}
	if !f.addTerms(l, n, 0) || l.dense == nil && len(l.lookups) == 0 || n.Op == graph.OpGather || !l.fits() {
		return nil
	}
	for _, c := range l.constants {
		if c.Len() > 1 && !repeats(c, l.width) {
			return nil
		}
	}
	return l
}

// maxTerms bounds a layer's sum, so that matching a long chain of additions stays linear.
const maxTerms = 1024

// addTerms adds the terms of a sum to l, and reports whether a layer can compute them all.
func (f *fusion) addTerms(l *layer, n *graph.Node, depth int) bool {
	width := 0
	if k, ok := asLookup(n); ok && asIntegerLookup(k) != nil {
		l.lookups, width = append(l.lookups, k), k.width()
	} else if isDense(n) && l.dense == nil {
		l.dense, width = n, n.Dim(-1)
	} else if n.Op == graph.OpAdd && depth < maxTerms {
		for _, arg := range mapNodes(n.Args, bare) {
			if isConst(arg) {
				l.constants = append(l.constants, arg)
			} else if arg.Len() != n.Len() || f.uses[arg] > 1 || !f.addTerms(l, arg, depth+1) {
				return false
			}
		}
		return true
	}
	if l.width == 0 {
		l.width = width
	}
	return width > 0 && width == l.width
}

// fits reports whether a uint16 can number each row that l's lookups choose.
func (l *layer) fits() bool {
	rows := 1
	if l.dense != nil {
		rows += l.dense.Args[0].Dim(-1)
	}
	for _, k := range l.lookups {
		rows += k.rows()
	}
	return len(l.lookups) == 0 || rows <= math.MaxUint16
}
