package reward

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/shaper"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// A function's shape needs no exploring. What each compact form saves follows from the function's
// features, and what it costs from how often the function is entered and how much of it runs.

// A shapeCost says what the compact form of one part does, on amd64.
type shapeCost struct {
	saves func(features []int64) float64 // in bytes
	// The time that it adds: in instructions for each call, and as a share of the function's own.
	perCall, perBody float64
}

func shapeFeature(name string) func([]int64) float64 {
	i := slices.IndexFunc(goshape.Features, func(f goshape.Feature) bool { return f.Name == name })
	return func(features []int64) float64 { return float64(features[i]) }
}

var (
	funcInstructions, funcReturns = shapeFeature("func_instructions"), shapeFeature("func_returns")
	funcArgWords, funcAccesses    = shapeFeature("func_arg_words"), shapeFeature("func_stack_accesses")
	funcLines, funcLoops          = shapeFeature("func_lines"), shapeFeature("func_loops")
	funcHeat, funcStandard        = shapeFeature("func_heat"), shapeFeature("func_standard")
)

// The bytes are those of the instructions and table entries that each form removes.
// A jump that is taken counts as two instructions.
var shapeCosts = [goshape.Parts]shapeCost{
	goshape.Alignment:   {saves: func([]int64) float64 { return 16 }, perCall: 1, perBody: 0.005},
	goshape.JumpPadding: {saves: func(f []int64) float64 { return 0.08 * funcInstructions(f) }, perBody: 0.005},
	goshape.Epilogue:    {saves: func(f []int64) float64 { return 1 + 9*max(0, funcReturns(f)-1) }, perCall: 1},
	goshape.StackLayout: {saves: func(f []int64) float64 { return 6 + 1.5*funcAccesses(f) }},
	goshape.StackCheck:  {saves: func([]int64) float64 { return 14 }, perCall: 2},
	// It costs no time, but a profile of hot code should have exact lines.
	goshape.LineTable:     {saves: func(f []int64) float64 { return 1 + 0.8*funcLines(f) }, perBody: 0.01},
	goshape.ArgumentSaves: {saves: func(f []int64) float64 { return 1 + 10*max(0, funcArgWords(f)-1) }},
}

// ShapeAdvantages returns a row for each question that the model of code shape was asked in a build,
// and what the compact form gains there, as a share of a program's size.
func ShapeAdvantages(r *rollout.Result, trade Trade) (rows [][]byte, advantages []float64) {
	// How much of the mean program one byte of each function is, and in what share of the programs it is.
	perByte, presence := make([]float64, len(r.Funcs)), make([]float64, len(r.Funcs))
	for _, p := range r.Programs {
		for _, i := range p.Kept {
			perByte[i] += 1 / float64(p.Bytes*len(r.Programs))
			presence[i] += 1 / float64(len(r.Programs))
		}
	}
	for i, f := range r.Funcs {
		if presence[i] == 0 {
			continue
		}
		for _, shape := range f.Shapes {
			calls, statements := shapeFrequency(&shape, presence[i], trade.Workloads)
			for _, form := range shape.Forms {
				if form.Rule != "" {
					continue
				}
				cost := shapeCosts[form.Part]
				slowdown := calls*cost.perCall/instructionsPerStatement + statements*cost.perBody
				rows = append(rows, shaper.Row(shape.Features, goshape.Part(form.Part)))
				advantages = append(advantages, perByte[i]*cost.saves(shape.Features)-trade.Speed*slowdown)
			}
		}
	}
	return rows, advantages
}

// shapeFrequency returns how often a function is called and how many of its statements run,
// for each statement that the mean program runs. It adds a guess to what the workloads show.
func shapeFrequency(shape *wire.Shape, presence float64, workloads []*Workload) (calls, statements float64) {
	const statementsPerCall, perLoop = 4, 20
	calls = presence * guessFromLoops(0, funcHeat(shape.Features), 0)
	if funcStandard(shape.Features) == 1 {
		calls *= standardGuessWeight
	}
	statements = calls * (statementsPerCall + perLoop*min(funcLoops(shape.Features), 1))
	for _, w := range workloads {
		entered, ran := w.function(symbol.PortablePath(shape.File), shape.Line, shape.EndLine)
		calls += entered / w.Statements / float64(len(workloads))
		statements += ran / w.Statements / float64(len(workloads))
	}
	return calls, statements
}
