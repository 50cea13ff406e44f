package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Feature is an input of a new network, with a sample of the values that its elements take.
type Feature struct {
	spec.Spec
	Sample []float64
}

// An Architecture describes a new network, in the shape that the optimizer turns into table lookups:
// each feature picks a row of a learned table by its quantile, and dense ReLU layers follow.
type Architecture struct {
	Buckets int   // the most quantiles of one feature
	Hidden  []int // the widths of the layers
	Outputs int
	// Candidates is above 1 for a choice among that many things. A feature of that length then
	// describes each candidate, and the layers score them one by one.
	Candidates int
}

// Mask names the feature that is 0 for each candidate that may not be chosen.
const Mask = "mask"

// Build returns a graph with the features that vary as its inputs and no outputs yet, and the
// network's result, of shape [candidates, outputs]. It fails as the functions of package graph do.
func (a Architecture) Build(features []Feature, random *rand.Rand) (*graph.Graph, *graph.Node) {
	g := new(graph.Graph)
	rows := max(1, a.Candidates)
	var parts []*graph.Node
	var mask *graph.Node
	for _, f := range features {
		boundaries, table := buckets(f, a.Buckets)
		isMask := f.Name == Mask && rows > 1
		if len(boundaries) == 0 && !isMask {
			continue // it never varies
		}
		x := AddInput(g, f.Spec)
		if isMask {
			mask = graph.Reshape(x, rows, 1)
			continue
		}
		part := graph.Gather(table, graph.Bucketize(x, boundaries))
		if f.Len() == rows {
			parts = append(parts, graph.Reshape(part, rows, embeddingWidth))
		} else {
			parts = append(parts, graph.Broadcast(graph.Reshape(part, 1, part.Len()), rows, part.Len()))
		}
	}
	if len(parts) == 0 {
		graph.Failf("no feature varies, so there is nothing to learn from")
	}
	x := graph.Concat(1, parts...)
	for _, width := range a.Hidden {
		x = graph.Max(dense(x, width, 1, random), x.Scalar(0))
	}
	const timid = 0.1 // so that training starts near indifference
	x = dense(x, a.Outputs, timid, random)
	if mask != nil {
		x = graph.Select(mask, x, x.Scalar(-math.MaxFloat32))
	}
	return g, x
}

func dense(x *graph.Node, width int, gain float64, random *rand.Rand) *graph.Node {
	depth := x.Dim(-1)
	weights := make([]float32, depth*width)
	for i := range weights {
		weights[i] = float32((2*random.Float64() - 1) * gain * math.Sqrt(3/float64(depth)))
	}
	return graph.Add(graph.MatMul(x, graph.ConstOf(weights, depth, width)), graph.ConstOf(make([]float32, width), width))
}

const embeddingWidth = 2

// buckets splits a sample at its quantiles, and at those of its distinct values, so that a long
// tail keeps its detail. The table has a row for each bucket; a float's last is for +Inf and NaN.
// A row starts as the bucket's rank and its logarithm, so that neighbours start alike.
func buckets(f Feature, limit int) (boundaries []float32, table *graph.Node) {
	var values []float32
	for _, x := range f.Sample {
		if x := float32(x); x-x == 0 {
			values = append(values, x)
		}
	}
	if slices.Sort(values); len(values) == 0 {
		values = []float32{0}
	}
	starts := slices.Compact(slices.Clone(values))
	if distinct := starts; len(distinct) > limit {
		starts = nil
		for i := range limit / 2 {
			starts = append(starts, values[i*len(values)/(limit/2)], distinct[i*len(distinct)/(limit/2)])
		}
		slices.Sort(starts)
		starts = slices.Compact(starts)
	}

	ranks, logs := make([]float64, len(starts)), make([]float64, len(starts))
	for i, start := range starts {
		at, _ := slices.BinarySearch(values, start)
		ranks[i], logs[i] = float64(at)/float64(len(values)), math.Asinh(float64(start))
		if i > 0 {
			boundaries = append(boundaries, start)
		}
	}
	counts := make([]float64, len(starts))
	for i := range counts {
		counts[i] = 1 - ranks[i]
		if i > 0 {
			counts[i-1] -= counts[i]
		}
	}
	standardize(ranks, counts)
	standardize(logs, counts)
	var elems []float32
	if f.Type.IsFloat() {
		boundaries = append(boundaries, float32(math.Inf(1)))
	}
	for i := range len(boundaries) + 1 {
		i = min(i, len(starts)-1)
		elems = append(elems, float32(ranks[i]), float32(logs[i]))
	}
	return boundaries, graph.ConstOf(elems, len(boundaries)+1, embeddingWidth)
}

// standardize gives x a mean of 0 and a range of 3. Scaling by the deviation would blow up rare values.
func standardize(x, weights []float64) {
	mean, span := stat.Mean(x, weights), max(slices.Max(x)-slices.Min(x), 1e-30)
	for i := range x {
		x[i] = 3 * (x[i] - mean) / span
	}
}

// AddInput makes a feature an input of g.
func AddInput(g *graph.Graph, feature spec.Spec) *graph.Node {
	x := graph.Input(feature.Name, feature.Type, feature.Shape...)
	g.Inputs = append(g.Inputs, graph.Port{Named: spec.Named{Name: feature.Name, Spec: feature}, Node: x})
	return x
}

// AddOutput appends an output to g, under the tensor name that TensorFlow would give it.
func AddOutput(g *graph.Graph, name string, n *graph.Node) {
	s := spec.Spec{Name: "StatefulPartitionedCall", Type: n.Type, Port: len(g.Outputs), Shape: n.Shape}
	g.Outputs = append(g.Outputs, graph.Port{Named: spec.Named{Name: name, Spec: s}, Node: n})
}
