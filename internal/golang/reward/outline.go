package reward

// This file works out what outlining each block is worth. The compiler has recorded the bytes that it would save and the
// calls that it would add. What those calls cost depends on how often the block runs, which is learned from counts (heat.go).

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/gooutline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// statementsPerOutlinedCall is the time that one run of an outlined sequence adds, in units of one statement's.
// It is the slope of CPU time against such runs, in programs of the bundled corpus with every block outlined, on amd64.
const statementsPerOutlinedCall = 2

// These gave the best trade of size for time on programs of the bundled corpus, with half of them left out in turn.
const (
	// Outlining pays only in code that is hundreds of times colder than the mean, so the factors must be free to go that low.
	blockPriorShare = 0.005
	// Smoothing moves heat from the hottest blocks to all others. Near the break-even, this share of it is real.
	realHeatShare = 0.5
	// mostLoss bounds what a block can lose, in units of what it would gain. Or else the few hottest
	// would be all that training draws, and the model would learn to refuse everything.
	mostLoss = 10
)

func blockFeature(name string) func(Row) float64 { return featureOf(gooutline.Point, name) }

var (
	blockSaving, blockSites     = blockFeature("block_saving"), blockFeature("block_sites")
	blockLoopDepth, blockRarity = blockFeature("block_loop_depth"), blockFeature("block_rarity")
	blockPanics, blockSlowPath  = blockFeature("block_panics"), blockFeature("block_slow_path")
	blockMakesError             = blockFeature("block_makes_error")
	blockAfterError             = blockFeature("block_after_error")
	holderHeat                  = blockFeature("holder_heat")
	holderInitializer           = blockFeature("holder_initializer")
)

// A linkedBlock is one that the model was asked about, in a function that some programs keep.
type linkedBlock struct {
	*wire.Decision
	linked
	place place
	// holder locates the function or the literal that has the block.
	holder *wire.Decision
}

// OutlineAdvantages returns a row for each question that the model of outlining was asked in a build,
// and what outlining gains there, as a share of a program's size.
func OutlineAdvantages(r *rollout.Result, trade Trade) (rows [][]byte, advantages []float64) {
	blocks := askedBlocks(r)
	for i, frequency := range blockFrequencies(blocks, trade.Workloads) {
		b := blocks[i]
		slowdown := realHeatShare * frequency * blockSites(b.Features) * statementsPerOutlinedCall
		rows = append(rows, spec.AppendInt64s(nil, b.Features...))
		gain := b.perByte * blockSaving(b.Features)
		advantages = append(advantages, max(gain-trade.Speed*slowdown, -mostLoss*gain))
	}
	return rows, advantages
}

func askedBlocks(r *rollout.Result) (blocks []linkedBlock) {
	for i, kept := range linkedFuncs(r) {
		f := &r.Funcs[i]
		holders := make(map[string]*wire.Decision)
		for _, parts := range f.Shapes {
			holders[parts[0].Func] = &parts[0]
		}
		for j := range f.Blocks {
			if d := &f.Blocks[j]; kept.presence > 0 && d.Rule == "" && holders[d.Func] != nil {
				at := place{symbol.PortablePath(d.File), d.Line, d.Column}
				blocks = append(blocks, linkedBlock{d, kept, at, holders[d.Func]})
			}
		}
	}
	return blocks
}

// blockFrequencies returns how often each block runs, for each statement that the mean program runs.
func blockFrequencies(blocks []linkedBlock, workloads []*Workload) (frequencies []float64) {
	if len(workloads) == 0 {
		for _, b := range blocks {
			frequencies = append(frequencies, b.presence*guessBlockFrequency(b.Features))
		}
		return frequencies
	}
	observations := make([]observation, len(blocks))
	for i, b := range blocks {
		observations[i].features, observations[i].exposure = b.Features, b.perByte
	}
	for _, w := range workloads {
		for i, runs := range blockRuns(blocks, w) {
			if o := &observations[i]; runs > 0 {
				o.frequencies = append(o.frequencies, runs/(w.Statements*float64(len(workloads))))
			}
		}
	}
	return expectWithPrior(observations, blockPriorShare)
}

// blockRuns returns how often each block ran in a workload.
//
// A profile counts a place in the source. Inlining and instantiation make copies of it, which share that count.
func blockRuns(blocks []linkedBlock, w *Workload) []float64 {
	const (
		// idleWeight is that of a copy in a function whose own statements hardly ran.
		idleWeight = 0.01
		// slowPathShare is about how many of a statement's runs take its slow path, as when the collector is marking.
		slowPathShare = 0.1
	)
	type copyOf struct {
		place
		isSlowPath bool
	}
	runs, weights, most := make([]float64, len(blocks)), make([]float64, len(blocks)), make([]float64, len(blocks))
	totals := make(map[copyOf]float64)
	key := func(b linkedBlock) copyOf { return copyOf{b.place, blockSlowPath(b.Features) > 0} }
	for i, b := range blocks {
		// A failed check has the line of the statement that it guards.
		if blockPanics(b.Features) == 0 {
			runs[i] = w.count(b.place)
		}
		if runs[i] == 0 {
			continue
		}
		weights[i], most[i] = 1, runs[i]
		entered, ran := w.function(symbol.PortablePath(b.holder.File), b.holder.Line, b.holder.EndLine)
		if ran == 0 {
			weights[i] = idleWeight
		}
		if blockLoopDepth(b.Features) == 0 {
			most[i] = entered
		}
		totals[key(b)] += weights[i]
	}
	for i, b := range blocks {
		if runs[i] == 0 {
			continue
		}
		runs[i] = min(runs[i]*weights[i]/totals[key(b)], most[i])
		if key(b).isSlowPath {
			runs[i] *= slowPathShare
		}
	}
	return runs
}

// guessBlockFrequency is like [guessFrequency].
func guessBlockFrequency(row Row) float64 {
	if blockMakesError(row)+blockAfterError(row)+holderInitializer(row) > 0 {
		return 0
	}
	return guessFromLoops(blockLoopDepth(row), holderHeat(row), 0) * math.Exp2(-blockRarity(row))
}
