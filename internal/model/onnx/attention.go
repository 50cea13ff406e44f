package onnx

import (
	"cmp"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

const attentionAttributes = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode " +
	"right_window_size scale softcap softmax_precision"

// The inputs of Attention.
const (
	queriesInput = iota
	keysInput
	valuesInput
	maskInput
	pastKeysInput
	pastValuesInput
	keyCountsInput // for each sequence of the batch, how many keys are not padding
)

// splitHeads turns shape [batch, time, heads·size] into [batch, heads, time, size].
// An attribute gives the number of heads.
func (o *op) splitHeads(x *graph.Node, heads string) *graph.Node {
	if x.Rank() == 4 {
		return x
	}
	return graph.MoveAxis(nn.Reshape(x, x.Dim(0), x.Dim(1), o.int(heads, 0), -1), 2, 1)
}

// joinHeads undoes splitHeads, if the op's first input needed that.
func (o *op) joinHeads(x *graph.Node) *graph.Node {
	if o.Arg(0).Rank() == 4 {
		return x
	}
	return nn.Reshape(graph.MoveAxis(x, 1, 2), x.Dim(0), x.Dim(2), -1)
}

// attention gives each query a weighted mean of the values, by how well it matches their keys.
func attention(o *op) *graph.Node {
	const timeAxis = 2
	q := o.splitHeads(o.Arg(queriesInput), "q_num_heads")
	k := o.splitHeads(o.Arg(keysInput), "kv_num_heads")
	v := o.splitHeads(o.Arg(valuesInput), "kv_num_heads")
	if o.Optional(pastKeysInput) != nil || o.Optional(pastValuesInput) != nil {
		k = graph.Concat(timeAxis, o.Arg(pastKeysInput), k)
		v = graph.Concat(timeAxis, o.Arg(pastValuesInput), v)
	}
	// forQueries repeats each head for the group of query heads that shares it.
	forQueries := func(x *graph.Node) *graph.Node {
		repeated := nn.Tile(nn.Unsqueeze(x, 2), []int{1, 1, q.Dim(1) / max(x.Dim(1), 1), 1, 1})
		return graph.Reshape(repeated, x.Dim(0), q.Dim(1), x.Dim(2), x.Dim(3))
	}
	scale := single(o, "scale", o.floats("scale"), 1/math.Sqrt(float64(q.Dim(-1))))
	scores := nn.MatMul(nn.Scale(q, scale), o.Transposed(forQueries(k)))

	bias, limit := o.attentionBias(scores), o.float("softcap", 0)
	logits := nn.Plus(scores, bias)
	if limit > 0 {
		if bias != nil {
			graph.Failf("a softcap together with a mask is not supported")
		}
		logits = nn.Scale(nn.Tanh(nn.Scale(scores, 1/limit)), limit)
	}
	weights := graph.Cast(nn.Softmax(o.inPrecision("softmax_precision", logits)), scores.Type)
	if bias != nil {
		// A query that may see no key gives zeros.
		seesNothing := nn.Equal(nn.Reducer(nn.Largest).Keep(bias), nn.Lowest(bias))
		weights = nn.Where(seesNothing, weights.Scalar(0), weights)
	}
	y := o.joinHeads(nn.MatMul(weights, forQueries(v)))

	const scoresMode, weightsMode, stageOutput = 0, 3, 3
	mode := o.int("qk_matmul_output_mode", scoresMode)
	switch {
	case len(o.outputs) <= stageOutput || o.outputs[stageOutput] == "":
		return o.Several(y, k, v)
	case mode == weightsMode:
		return o.Several(y, k, v, weights)
	case mode < scoresMode || mode > weightsMode || mode != scoresMode && logits != scores:
		graph.Failf("qk_matmul_output_mode %d is not supported with a mask or a softcap", mode)
	}
	return o.Several(y, k, v, scores)
}

// attentionBias returns what to add to the scores, which is -Inf where a query may not see a key.
// It returns nil if the op has no mask of any kind.
func (o *op) attentionBias(scores *graph.Node) *graph.Node {
	hidden, keys := nn.Lowest(scores), scores.Dim(-1)
	var bias *graph.Node
	hide := func(where *graph.Node) { bias = nn.Where(where, hidden, cmp.Or(bias, scores.Scalar(0))) }

	mask := o.Optional(maskInput)
	if mask != nil {
		if mask.Type == nn.Bool {
			mask = nn.Where(mask, scores.Scalar(0), hidden)
		}
		bias = nn.PadAxis(graph.Cast(mask, scores.Type), -1, 0, keys-mask.Dim(-1), hidden)
	}

	// The queries come after the past keys, or else end where the padding starts.
	ahead := diagonals(scores) // how far each key is ahead of each query
	switch {
	case o.Optional(keyCountsInput) != nil:
		if o.Optional(pastKeysInput) != nil {
			graph.Failf("past keys together with counts of keys are not supported")
		}
		counts := nn.Along(o.Arg(keyCountsInput), scores, 0)
		hide(nn.Not(nn.Less(nn.Iota(counts.Type, keys), counts)))
		ahead = graph.Sub(ahead, nn.Shift(counts, -float64(scores.Dim(-2))))
	case o.Optional(pastKeysInput) != nil:
		ahead = nn.Shift(ahead, -float64(o.Arg(pastKeysInput).Dim(-2)))
	}

	const unbounded = -1
	left, right := o.int("left_window_size", unbounded), o.int("right_window_size", unbounded)
	if o.bool("is_causal") {
		right = 0
	}
	if left > unbounded {
		hide(nn.Less(ahead, ahead.Scalar(-float64(left))))
	}
	if right > unbounded {
		hide(nn.Greater(ahead, ahead.Scalar(float64(right))))
	}
	return bias
}

// rotaryEmbedding rotates pairs of each head's elements, by angles that depend on their position in time.
func rotaryEmbedding(o *op) *graph.Node {
	const cosinesInput, sinesInput, positionsInput = 1, 2, 3
	x := o.splitHeads(o.Arg(0), "num_heads")
	width := cmp.Or(o.int("rotary_embedding_dim", 0), x.Dim(-1))
	table := func(i int) *graph.Node {
		t := o.Arg(i)
		if o.Optional(positionsInput) != nil {
			t = o.Take(t, o.Arg(positionsInput), 0, o.tableName(i))
		}
		return nn.Unsqueeze(nn.Span(t, -1, 0, width/2), 1)
	}
	cos, sin := table(cosinesInput), table(sinesInput)

	// A pair is two neighbours, or else one element from each half.
	second, step, pairAxis := width/2, 1, -2
	if o.bool("interleaved") {
		second, step, pairAxis = 1, 2, -1
	}
	a := graph.Slice(x, -1, 0, width/2, step)
	b := graph.Slice(x, -1, second, width/2, step)
	rotatedA := graph.Sub(graph.Mul(cos, a), graph.Mul(sin, b))
	rotatedB := graph.Add(graph.Mul(sin, a), graph.Mul(cos, b))
	rotated := graph.Reshape(nn.Stack(pairAxis, rotatedA, rotatedB), x.Dim(0), x.Dim(1), x.Dim(2), width)
	return o.joinHeads(nn.Join(-1, rotated, nn.Span(x, -1, width, x.Dim(-1)-width)))
}
