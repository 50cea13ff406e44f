package onnx

import (
	"cmp"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

func gemm(o *op) *graph.Node {
	operand := func(i int, transpose string) *graph.Node {
		if o.bool(transpose) {
			return o.Transposed(o.arg(i))
		}
		return o.arg(i)
	}
	y := nn.Scale(graph.MatMul(operand(0, "transA"), operand(1, "transB")), o.float("alpha", 1))
	if beta := o.float("beta", 1); o.optional(2) != nil && beta != 0 {
		return graph.Add(y, nn.Scale(o.arg(2), beta))
	}
	return y
}

// splitHeads turns shape [batch, time, heads·size] into [batch, heads, time, size].
func splitHeads(x *graph.Node, heads int) *graph.Node {
	if x.Rank() == 4 {
		return x
	}
	return graph.MoveAxis(nn.Reshape(x, x.Dim(0), x.Dim(1), heads, -1), 2, 1)
}

// joinHeads undoes splitHeads, if the op's first input needed that.
func (o *op) joinHeads(x *graph.Node) *graph.Node {
	if o.arg(0).Rank() == 4 {
		return x
	}
	return nn.Reshape(graph.MoveAxis(x, 1, 2), x.Dim(0), x.Dim(2), -1)
}

func attention(o *op) *graph.Node {
	const pastKeys, pastValues = 4, 5
	q := splitHeads(o.arg(0), o.int("q_num_heads", 1))
	k, v := splitHeads(o.arg(1), o.int("kv_num_heads", 1)), splitHeads(o.arg(2), o.int("kv_num_heads", 1))
	past := 0
	if o.optional(pastKeys) != nil {
		k, v, past = graph.Concat(2, o.arg(pastKeys), k), graph.Concat(2, o.arg(pastValues), v), o.arg(pastKeys).Dim(2)
	}
	// forQueries repeats each head for the group of query heads that shares it.
	forQueries := func(x *graph.Node) *graph.Node {
		repeated := nn.Tile(nn.Unsqueeze(x, 2), []int{1, 1, q.Dim(1) / max(x.Dim(1), 1), 1, 1})
		return graph.Reshape(repeated, x.Dim(0), q.Dim(1), x.Dim(2), x.Dim(3))
	}
	scores := nn.MatMul(nn.Scale(q, o.float("scale", 1/math.Sqrt(float64(q.Dim(-1))))), o.Transposed(forQueries(k)))
	masked := o.mask(scores, past)
	capped := masked
	if limit := o.float("softcap", 0); limit != 0 {
		if masked != scores {
			graph.Failf("a softcap together with a mask is not supported") // releases of ONNX disagree on their order
		}
		capped = nn.Scale(nn.Tanh(nn.Scale(masked, 1/limit)), limit)
	}
	weights := nn.Softmax(capped)
	stages := []*graph.Node{scores, masked, capped, weights}
	return o.several(o.joinHeads(nn.MatMul(weights, forQueries(v))), k, v, stages[o.int("qk_matmul_output_mode", 0)&3])
}

// mask returns the scores of an attention, with those of the keys that a query may not see at -Inf.
func (o *op) mask(scores *graph.Node, past int) *graph.Node {
	const maskInput, lengthsInput = 3, 6
	hidden, keys := nn.Lowest(scores), scores.Dim(-1)
	if mask := o.optional(maskInput); mask != nil {
		if mask.Type == nn.Bool {
			mask = nn.Where(mask, scores.Scalar(0), hidden)
		}
		scores = graph.Add(scores, nn.PadAxis(graph.Cast(mask, scores.Type), -1, 0, keys-mask.Dim(-1), hidden))
	}
	if o.bool("is_causal") {
		d := diagonals(scores)
		scores = nn.Where(nn.Greater(d, d.Scalar(float64(past))), hidden, scores)
	}
	if lengths := o.optional(lengthsInput); lengths != nil {
		scores = nn.Where(nn.Less(nn.Iota(lengths.Type, keys), nn.Along(lengths, scores, 0)), scores, hidden)
	}
	return scores
}

func rotaryEmbedding(o *op) *graph.Node {
	x := splitHeads(o.arg(0), o.int("num_heads", 1))
	width := cmp.Or(o.int("rotary_embedding_dim", 0), x.Dim(-1))
	table := func(i int) *graph.Node {
		t := o.arg(i)
		if positions := o.optional(3); positions != nil {
			t = o.Take(t, positions, 0, o.tableName(i))
		}
		return nn.Unsqueeze(nn.Span(t, -1, 0, width/2), 1)
	}
	cos, sin := table(1), table(2)
	second, step, pairAxis := width/2, 1, -2
	if o.bool("interleaved") {
		second, step, pairAxis = 1, 2, -1
	}
	a, b := graph.Slice(x, -1, 0, width/2, step), graph.Slice(x, -1, second, width/2, step)
	pairs := nn.Stack(pairAxis, graph.Sub(graph.Mul(cos, a), graph.Mul(sin, b)), graph.Add(graph.Mul(sin, a), graph.Mul(cos, b)))
	rotated := graph.Reshape(pairs, x.Dim(0), x.Dim(1), x.Dim(2), width)
	return o.joinHeads(nn.Join(-1, rotated, nn.Span(x, -1, width, x.Dim(-1)-width)))
}
