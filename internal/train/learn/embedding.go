package learn

// This file builds the first step of a new network, which looks each feature up in a table of its own.
// The table's buckets follow the quantiles of a sample, so that each sees about as many examples.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// An Embedding sorts a feature's values into buckets, and has a row of learned weights for each.
// So a network needs no help with a feature's scale, or with values that are NaN or infinite.
type Embedding struct {
	boundaries []float32
	Table      *graph.Node
}

// embeddingWidth is the length of a row. It starts as the bucket's rank and the logarithm
// of its value, so that neighbours start alike.
const embeddingWidth = 2

// NewEmbedding returns an embedding of at most limit buckets, and for a float one more for +Inf and NaN.
func NewEmbedding(f Feature, limit int) *Embedding {
	var values []float32
	for _, x := range f.Sample {
		if IsFinite(float32(x)) {
			values = append(values, float32(x))
		}
	}
	if len(values) == 0 {
		values = []float32{0}
	}
	slices.Sort(values)
	starts := bucketStarts(values, limit)

	ranks, logs := make([]float64, len(starts)), make([]float64, len(starts))
	for i, start := range starts {
		below, _ := slices.BinarySearch(values, start)
		ranks[i] = float64(below) / float64(len(values))
		logs[i] = math.Asinh(float64(start))
	}
	shares := make([]float64, len(starts)) // of the sample in each bucket
	for i := range shares {
		shares[i] = 1 - ranks[i]
		if i > 0 {
			shares[i-1] -= shares[i]
		}
	}
	normalize(ranks, shares)
	normalize(logs, shares)

	e := &Embedding{boundaries: starts[1:]}
	if f.Type.IsFloat() {
		e.boundaries = append(e.boundaries, float32(math.Inf(1)))
	}
	var weights []float32
	for bucket := range len(e.boundaries) + 1 {
		i := min(bucket, len(starts)-1)
		weights = append(weights, float32(ranks[i]), float32(logs[i]))
	}
	e.Table = graph.ConstOf(weights, len(e.boundaries)+1, embeddingWidth)
	return e
}

// Apply returns the row of each element of x.
func (e *Embedding) Apply(x *graph.Node) *graph.Node {
	return graph.Gather(e.Table, graph.Bucketize(x, e.boundaries))
}

// bucketStarts returns the least value of each bucket. It splits sorted values at their quantiles,
// and at those of their distinct values, so that a long tail keeps its detail.
func bucketStarts(values []float32, limit int) []float32 {
	distinct := slices.Compact(slices.Clone(values))
	if len(distinct) <= limit {
		return distinct
	}
	var starts []float32
	half := limit / 2
	for i := range half {
		starts = append(starts, values[i*len(values)/half], distinct[i*len(distinct)/half])
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// normalize gives x a mean of 0 and a fixed range. Scaling by the deviation would blow up rare values.
func normalize(x, weights []float64) {
	const newRange, tiny = 3, 1e-30
	mean := stat.Mean(x, weights)
	oldRange := max(slices.Max(x)-slices.Min(x), tiny)
	for i := range x {
		x[i] = newRange * (x[i] - mean) / oldRange
	}
}
