package reward

// This file works out what each compact form of a function's code is worth. That needs no exploring: what a form saves
// follows from the function's features, and what it costs from how often the function is entered and how much of it runs.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	shaper "github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

var funcLoops, funcHeat = featureOf(goshape.Point, "func_loops"), featureOf(goshape.Point, "func_heat")

// A linkedShape is a function that some programs keep.
type linkedShape struct {
	wire.Decision      // on its first part, which locates and describes the function as well as any
	isAllAsked    bool // no rule decided any of its parts
	linked
}

// linked says how much a function counts in the programs of a build.
type linked struct {
	perByte  float64 // how much of the mean program one of its bytes is
	presence float64 // the share of the programs that keep it
}

// linkedFuncs returns that for each function of a build.
func linkedFuncs(r *rollout.Result) []linked {
	funcs := make([]linked, len(r.Funcs))
	for _, p := range r.Programs {
		for _, i := range p.Kept {
			funcs[i].perByte += 1 / float64(p.Bytes*len(r.Programs))
			funcs[i].presence += 1 / float64(len(r.Programs))
		}
	}
	return funcs
}

// ShapeAdvantages returns rows of questions about the functions of a build, and what the compact form gains in each,
// as a share of a program's size. A function is much the same on any architecture, so it has rows for the forms of them all.
func ShapeAdvantages(r *rollout.Result, trade Trade) (rows [][]byte, advantages []float64) {
	shapes := askedShapes(r)
	calls, statements := shapeFrequencies(shapes, trade.Workloads)
	for _, arch := range machine.All() {
		for i, shape := range shapes {
			for part := range goshape.Part(goshape.Parts) {
				cost, hasForm := arch.Costs()[part]
				// Where a rule decided some parts, it leaves the model only those that cost no time.
				if !hasForm || !shape.isAllAsked && !cost.Free() {
					continue
				}
				slowdown := calls[i]*cost.PerCall/instructionsPerStatement + statements[i]*cost.PerBody
				rows = append(rows, spec.AppendInt64s(nil, shaper.Question(shape.Features, part, cost)...))
				advantages = append(advantages, shape.perByte*cost.Saves(shape.Features)-trade.Speed*slowdown)
			}
		}
	}
	return rows, advantages
}

// askedShapes returns the linked functions of which the model decided some part.
func askedShapes(r *rollout.Result) (shapes []linkedShape) {
	// The model that made the build may be too old for some parts, but the one that learns from it is not.
	isAsked := func(d wire.Decision) bool { return d.Rule == "" || d.Rule == shaper.Unpriced }
	isSettled := func(d wire.Decision) bool { return !isAsked(d) }
	for i, kept := range linkedFuncs(r) {
		f := linkedShape{linked: kept}
		for _, parts := range r.Funcs[i].Shapes {
			if f.presence > 0 && slices.ContainsFunc(parts, isAsked) {
				f.Decision, f.isAllAsked = parts[0], !slices.ContainsFunc(parts, isSettled)
				shapes = append(shapes, f)
			}
		}
	}
	return shapes
}

// shapeFrequencies returns how often each function is called and how many of its statements run,
// for each statement that the mean program runs.
func shapeFrequencies(shapes []linkedShape, workloads []*Workload) (calls, statements []float64) {
	if len(workloads) == 0 {
		return guessShapeFrequencies(shapes)
	}
	entries, bodies := make([]observation, len(shapes)), make([]observation, len(shapes))
	for i, shape := range shapes {
		entries[i].features = shape.Features
		bodies[i] = entries[i]
		// What the profile keeps fast says nothing of the functions that it does not know.
		if !shape.isAllAsked {
			continue
		}
		entries[i].exposure, bodies[i].exposure = shape.perByte, shape.perByte
		file := symbol.PortablePath(shape.File)
		for _, w := range workloads {
			entered, ran := w.function(file, shape.Line, shape.EndLine)
			if ran > 0 {
				all := w.Statements * float64(len(workloads))
				entries[i].frequencies = append(entries[i].frequencies, entered/all)
				bodies[i].frequencies = append(bodies[i].frequencies, ran/all)
			}
		}
	}
	return expectFrequencies(entries), expectFrequencies(bodies)
}

// guessShapeFrequencies is like shapeFrequencies, but goes by the functions' loops where there are no counts.
func guessShapeFrequencies(shapes []linkedShape) (calls, statements []float64) {
	const statementsPerCall, perLoop = 4, 20
	for _, shape := range shapes {
		entered := shape.presence * guessFromLoops(0, funcHeat(shape.Features), 0)
		calls = append(calls, entered)
		statements = append(statements, entered*(statementsPerCall+perLoop*min(funcLoops(shape.Features), 1)))
	}
	return calls, statements
}
