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
	wire.Decision                 // on its first part, which locates and describes the function as well as any
	asked         []wire.Decision // the parts that the model decided
	isAllAsked    bool            // no rule decided any
	perByte       float64         // how much of the mean program one of its bytes is
	presence      float64         // the share of the programs that keep it
}

// ShapeAdvantages returns a row for each question that the model of code shape was asked in a build,
// and what the compact form gains there, as a share of a program's size.
func ShapeAdvantages(r *rollout.Result, trade Trade) (rows [][]byte, advantages []float64) {
	shapes := askedShapes(r)
	calls, statements := shapeFrequencies(shapes, trade.Workloads)
	for i, shape := range shapes {
		for _, part := range shape.asked {
			cost := machine.For(r.GOARCH).Costs()[shaper.PartOf(&part)]
			slowdown := calls[i]*cost.PerCall/instructionsPerStatement + statements[i]*cost.PerBody
			rows = append(rows, spec.AppendInt64s(nil, part.Features...))
			advantages = append(advantages, shape.perByte*cost.Saves(shape.Features)-trade.Speed*slowdown)
		}
	}
	return rows, advantages
}

// askedShapes returns the linked functions of which the model decided some part.
func askedShapes(r *rollout.Result) (shapes []linkedShape) {
	funcs := make([]linkedShape, len(r.Funcs))
	for _, p := range r.Programs {
		for _, i := range p.Kept {
			funcs[i].perByte += 1 / float64(p.Bytes*len(r.Programs))
			funcs[i].presence += 1 / float64(len(r.Programs))
		}
	}
	for i, f := range funcs {
		for _, parts := range r.Funcs[i].Shapes {
			f.asked = slices.DeleteFunc(slices.Clone(parts), func(d wire.Decision) bool { return d.Rule != "" })
			if f.presence > 0 && len(f.asked) > 0 {
				f.Decision, f.isAllAsked = parts[0], len(f.asked) == len(parts)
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
