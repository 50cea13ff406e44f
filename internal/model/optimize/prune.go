package optimize

// This pass works out an interval for each node, from those of its arguments, that holds all its possible
// values. An operator that changes nothing within that interval is then dropped.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// prune removes the clamps, index checks and conversions that cannot change a value in its range.
// TFLite clamps after almost every operator.
func prune() rule {
	ranges := make(rangesOf)
	return func(n *graph.Node) *graph.Node {
		switch n.Op {
		case graph.OpMin, graph.OpMax:
			x, bound := ranges.of(n.Args[0]), ranges.of(n.Args[1])
			if n.Op == graph.OpMin && x.hi <= bound.lo || n.Op == graph.OpMax && x.lo >= bound.hi {
				if n.Type.IsFloat() || x.finite() {
					return graph.Broadcast(n.Args[0], n.Shape...)
				}
			}
			r := ranges.of(n)
			if !n.Type.IsFloat() && r.lo == r.hi {
				return fold(graph.Broadcast(n.Scalar(r.lo), n.Shape...))
			}
		case graph.OpCheck:
			if ranges.of(n.Args[0]).within(interval{0, float64(n.Limit - 1)}) {
				return n.Args[0]
			}
		case graph.OpCast:
			inner := match(n.Args[0], graph.OpCast)
			if inner != nil && ranges.preserves(bare(n.Args[0])) {
				return graph.Reshape(graph.Cast(inner[0], n.Type), n.Shape...)
			}
		case graph.OpGather:
			inner := match(n.Args[1], graph.OpCast)
			if inner != nil && ranges.preserves(bare(n.Args[1])) {
				return graph.Gather(n.Args[0], graph.Reshape(inner[0], n.Args[1].Shape...))
			}
		}
		return n
	}
}

// An interval holds every element of a tensor but its NaNs.
// For integers, an infinite end stands for any value that a float64 cannot hold exactly.
type interval struct{ lo, hi float64 }

var everything = interval{math.Inf(-1), math.Inf(1)}

func (r interval) finite() bool           { return r.hi-r.lo < math.Inf(1) }
func (r interval) within(s interval) bool { return r.lo >= s.lo && r.hi <= s.hi }
func (r interval) union(s interval) interval {
	return interval{min(r.lo, s.lo), max(r.hi, s.hi)}
}

// exact returns the values of type t that an interval can describe.
func exact(t spec.Type) interval {
	if t.IsFloat() {
		return everything
	}
	span := math.Ldexp(1, min(8*t.Size(), 53))
	if t.IsUnsigned() {
		return interval{0, span - 1}
	}
	return interval{-span / 2, span/2 - 1}
}

// rangesOf remembers the interval of each node.
type rangesOf map[*graph.Node]interval

// preserves reports whether a cast between integers changes no value.
func (ranges rangesOf) preserves(cast *graph.Node) bool {
	x := cast.Args[0]
	return !x.Type.IsFloat() && !cast.Type.IsFloat() && ranges.of(x).within(exact(cast.Type))
}

func (ranges rangesOf) of(n *graph.Node) interval {
	r, ok := ranges[n]
	if ok {
		return r
	}
	// Rounding is monotonic, so the rounded ends bound the rounded results.
	r = ranges.derive(n)
	if n.Type == spec.Float32 {
		r = interval{float64(float32(r.lo)), float64(float32(r.hi))}
	}
	// Beyond its type, an integer may have wrapped. A clamp cannot, and may bound only one side.
	clamp := n.Op == graph.OpMin || n.Op == graph.OpMax
	if !(r.lo <= r.hi) || !r.within(exact(n.Type)) && !clamp {
		r = exact(n.Type)
		if n.Type.Size() == 8 {
			r = everything
		}
	}
	ranges[n] = r
	return r
}

func (ranges rangesOf) derive(n *graph.Node) interval {
	arg := func(i int) interval { return ranges.of(n.Args[i]) }
	switch n.Op {
	case graph.OpConst:
		if n.Len() == 0 {
			return interval{}
		} else if n.Type.IsFloat() {
			return interval{slices.Min(n.Value.Floats), slices.Max(n.Value.Floats)}
		}
		return interval{float64(slices.Min(n.Value.Ints)), float64(slices.Max(n.Value.Ints))}
	case graph.OpRandom, graph.OpLess, graph.OpEqual:
		return interval{0, 1}
	case graph.OpReshape, graph.OpView, graph.OpGather, graph.OpLargest:
		return arg(0)
	case graph.OpCheck:
		return interval{0, float64(n.Limit - 1)}
	case graph.OpBucketize:
		return interval{0, float64(n.Args[1].Len())}
	case graph.OpArgMax:
		return interval{0, float64(n.Args[0].Dim(-1) - 1)}
	case graph.OpSelect:
		return arg(1).union(arg(2))
	case graph.OpConcat:
		r := arg(0)
		for i := range n.Args {
			r = r.union(arg(i))
		}
		return r
	case graph.OpCast:
		switch x, from := arg(0), n.Args[0]; {
		case !from.Type.IsFloat() && n.Type.IsFloat() && !x.finite():
			return interval{-1 << 64, 1 << 64}
		case !from.Type.IsFloat() || n.Type.IsFloat() || isBoolean(from):
			return x
		}
	case graph.OpAbs:
		return interval{0, max(-arg(0).lo, arg(0).hi)}
	case graph.OpSqrt:
		return interval{0, math.Sqrt(arg(0).hi)}
	case graph.OpTanh, graph.OpErf:
		return interval{-1, 1}
	case graph.OpExp:
		return interval{0, math.Inf(1)}
	case graph.OpLog:
		return interval{math.Inf(-1), max(arg(0).hi, 0)}
	case graph.OpAdd:
		return interval{arg(0).lo + arg(1).lo, arg(0).hi + arg(1).hi}
	case graph.OpSub:
		return interval{arg(0).lo - arg(1).hi, arg(0).hi - arg(1).lo}
	case graph.OpMul:
		a, b := arg(0), arg(1)
		products := []float64{a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi}
		return interval{slices.Min(products), slices.Max(products)}
	case graph.OpMin, graph.OpMax:
		return ranges.deriveClamp(n)
	}
	return everything
}

func (ranges rangesOf) deriveClamp(n *graph.Node) interval {
	x, bound := ranges.of(n.Args[0]), ranges.of(n.Args[1])
	switch {
	case n.Type == spec.Uint64 && !(x.finite() && bound.finite()):
		return everything
	case n.Type.IsFloat() && !isConst(n.Args[1]): // a NaN in the bound lets any x through
		return x.union(bound)
	case n.Op == graph.OpMin:
		return interval{min(x.lo, bound.lo), min(x.hi, bound.hi)}
	}
	return interval{max(x.lo, bound.lo), max(x.hi, bound.hi)}
}
