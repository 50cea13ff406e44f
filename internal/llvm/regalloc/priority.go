package regalloc

// Clang's heuristic gives registers to long live ranges first, and to those that wait to be split last.
// It also goes by a range's hint, its class of registers and its place in a block, of which it tells a model nothing.
// So this formula starts further from it than the one for eviction does.

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Priority is the formula for the order in which live ranges get registers. It has one term, the rank.
var Priority = &Formula{Point: llvm.Priority, terms: 1, decide: scaleRank, signals: []signal{
	{logLength, ranks(1, 0.2)},
	{logSpillWeight, ranks(0, 0.15)},
	{waitsForSplit, ranks(-16, 4)},
	{pastStage("stage", stageSplit), ranks(0, 1)},
	{pastStage("stage", stageSplit2), ranks(0, 1)},
	{func(in *inputs) *graph.Node { return graph.Mul(waitsForSplit(in), logLength(in)) }, ranks(0, 0.3)},
	{func(in *inputs) *graph.Node { return graph.Mul(waitsForSplit(in), logSpillWeight(in)) }, ranks(0, 0.3)},
	{func(in *inputs) *graph.Node {
		return not(graph.Less(in.feature("weight"), in.feature("weight").Scalar(huge)))
	}, ranks(0, 1)},
}}

func ranks(start, step float64) map[int]weight { return map[int]weight{0: {start, step}} }

func logLength(in *inputs) *graph.Node { return logOf(in.feature("li_size"), 1) }

func logSpillWeight(in *inputs) *graph.Node {
	const least, most = 1e-5, 1e3 // which hold nearly all that are finite
	return logOf(graph.Clamp(in.feature("weight"), 0, most), least)
}

func waitsForSplit(in *inputs) *graph.Node {
	stage := in.feature("stage")
	return graph.Equal(stage, stage.Scalar(stageSplit))
}

// scaleRank turns a rank into a priority, which clang rounds to an unsigned integer.
func scaleRank(_ *inputs, sums []*graph.Node) *graph.Node {
	const limit, unit = 128, 1 << 16
	rank := graph.Clamp(sums[0], -limit, limit)
	return graph.Mul(graph.Add(rank, rank.Scalar(limit)), rank.Scalar(unit))
}
