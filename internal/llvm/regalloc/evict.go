package regalloc

// A question about eviction has a slot for each register, which describes the live ranges that are in the way there.
// The last slot is the range that wants a register, and choosing it evicts nothing.
//
// Clang's heuristic considers only the registers whose ranges all weigh less than that one. Of those it takes a hinted
// register, or else the one that breaks the fewest hints, or else the lightest. It also spares ranges
// that stay within one block, except in the first register that it considers.
//
// So a slot has a worth, which decides whether it may be evicted, and a price, which ranks those that may.
// The match cannot be exact. Each feature is divided by its largest value, which hides the counts of hints,
// and makes every other weight 0 where one is infinite.

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// The terms of the formula. All are added to the logarithm of the heuristic's weight.
const (
	worth      = iota
	price      // beyond the worth
	laterPrice // beyond that, in all but the first slot that may be evicted
	evictTerms
)

// Evict is the formula for eviction.
var Evict = &Formula{Point: llvm.Evict, terms: evictTerms, decide: chooseSlot, signals: []signal{
	// These outrank any difference in weight, as they do in the heuristic.
	{plain("nr_urgent"), map[int]weight{price: {start: 400}}},
	{plain("is_hint"), map[int]weight{worth: {0, 0.5}, price: {-24, 8}}},
	{plain("nr_broken_hints"), map[int]weight{worth: {0, 0.5}, price: {12, 4}}},
	{func(in *inputs) *graph.Node { return above(in.feature("is_local"), 0) },
		map[int]weight{worth: {0, 0.5}, price: {0, 0.5}, laterPrice: {24, 8}}},

	{logarithm("use_def_density"), corrections(0.15)},
	{logarithm("liverange_size"), corrections(0.15)},
	{logarithm("nr_defs_and_uses"), corrections(0.15)},
	{logarithm("weighed_reads_by_max"), corrections(0.15)},
	{logarithm("weighed_writes_by_max"), corrections(0.1)},
	{logarithm("weighed_read_writes_by_max"), corrections(0.1)},
	{logarithm("weighed_indvars_by_max"), corrections(0.1)},
	{logarithm("hint_weights_by_max"), corrections(0.1)},
	{logarithm("start_bb_freq_by_max"), corrections(0.1)},
	{logarithm("end_bb_freq_by_max"), corrections(0.1)},
	{logarithm("hottest_bb_freq_by_max"), corrections(0.15)},
	{plain("nr_rematerializable"), corrections(0.5)},
	{pastStage("max_stage", stageAssign), corrections(0.5)},
	{pastStage("max_stage", stageSplit2), corrections(0.5)},

	// These say how ready the range that wants a register is to give way.
	{isWanting, map[int]weight{worth: {0, 0.4}}},
	{whenWanting(pastStage("max_stage", stageAssign)), map[int]weight{worth: {0, 0.5}}},
	{whenWanting(func(in *inputs) *graph.Node { return graph.Clamp(in.feature("progress"), 0, 1) }), map[int]weight{worth: {0, 0.7}}},
}}

func corrections(step float64) map[int]weight {
	return map[int]weight{worth: {0, step}, price: {0, 2 * step}}
}

func plain(name string) func(*inputs) *graph.Node {
	return func(in *inputs) *graph.Node { return graph.Clamp(in.feature(name), 0, 1) }
}

func logarithm(name string) func(*inputs) *graph.Node {
	const floor = 0.01 // of the largest value in the question
	return func(in *inputs) *graph.Node { return logOf(plain(name)(in), floor) }
}

func pastStage(name string, stage float64) func(*inputs) *graph.Node {
	return func(in *inputs) *graph.Node { return above(in.feature(name), stage) }
}

// slots returns each slot's number.
func slots(in *inputs) *graph.Node {
	numbers := make([]float32, in.feature("mask").Len())
	for i := range numbers {
		numbers[i] = float32(i)
	}
	return graph.ConstOf(numbers, len(numbers))
}

// isWanting is 1 in the slot of the range that wants a register.
func isWanting(in *inputs) *graph.Node {
	all := slots(in)
	return graph.Equal(all, all.Scalar(float64(all.Len()-1)))
}

func whenWanting(value func(*inputs) *graph.Node) func(*inputs) *graph.Node {
	return func(in *inputs) *graph.Node { return graph.Mul(isWanting(in), value(in)) }
}

// logWeight returns the logarithm of the heuristic's weight.
// Where an infinite weight has made the others 0, the uses for each unit of length stand in for them.
func logWeight(in *inputs) *graph.Node {
	const standIn, least = 1e-20, 1e-30 // both are far below any real weight
	uses := graph.Add(in.feature("weighed_reads_by_max"), in.feature("weighed_writes_by_max"))
	uses = graph.Add(uses, in.feature("weighed_read_writes_by_max"))
	length := in.feature("liverange_size")
	const shortLength = 0.1
	density := graph.Div(uses, graph.Add(length, length.Scalar(shortLength)))
	return logOf(graph.Add(in.feature("use_def_density"), graph.Mul(density, density.Scalar(standIn))), least)
}

func chooseSlot(in *inputs, sums []*graph.Node) *graph.Node {
	mask, wanting := in.feature("mask"), isWanting(in)
	ofWanting := func(x *graph.Node) *graph.Node { return graph.Slice(x, 0, x.Len()-1, 1, 1) }

	worths := graph.Add(logWeight(in), sums[worth])
	mustEvict := not(ofWanting(mask))
	mayGo := graph.Max(graph.Less(worths, ofWanting(worths)), mustEvict)
	mayGo = graph.Mul(mayGo, graph.Mul(mask, not(wanting)))

	first := graph.Cast(graph.Reduce(graph.OpArgMax, mayGo), mask.Type)
	isLater := graph.Less(first, slots(in))
	prices := graph.Add(graph.Add(worths, sums[price]), graph.Mul(isLater, sums[laterPrice]))

	// Evicting nothing is the last resort, and the other slots are out of the question.
	otherwise := graph.Select(wanting, mask.Scalar(huge), mask.Scalar(2*huge))
	prices = graph.Select(mayGo, prices, otherwise)
	return graph.Reduce(graph.OpArgMax, graph.Sub(prices.Scalar(0), prices))
}
