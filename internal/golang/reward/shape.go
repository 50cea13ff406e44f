package reward

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A function's shape needs no exploring. What each compact form saves follows from the function's
// features, and what it costs from how often the function is entered and how much of it runs.

func shapeFeature(name string) func([]int64) float64 {
	i := slices.IndexFunc(goshape.Features, func(f goshape.Feature) bool { return f.Name == name })
	return func(features []int64) float64 { return float64(features[i]) }
}

var funcLoops, funcHeat = shapeFeature("func_loops"), shapeFeature("func_heat")

// A linkedShape is a function that some programs keep.
type linkedShape struct {
	*rollout.Shape
	perByte  float64 // how much of the mean program one of its bytes is
	presence float64 // the share of the programs that keep it
}

// ShapeAdvantages returns a row for each question that the model of code shape was asked in a build,
// and what the compact form gains there, as a share of a program's size.
func ShapeAdvantages(r *rollout.Result, trade Trade) (rows [][]byte, advantages []float64) {
	shapes := askedShapes(r)
	calls, statements := shapeFrequencies(shapes, trade.Workloads)
	for i, shape := range shapes {
		for _, form := range shape.Forms {
			if form.Rule != "" {
				continue
			}
			cost := machine.For(r.GOARCH).Costs()[form.Part]
			slowdown := calls[i]*cost.PerCall/instructionsPerStatement + statements[i]*cost.PerBody
			features := slices.Clone(shape.Features)
			features[goshape.PartFeature] = int64(form.Part)
			rows = append(rows, spec.AppendInt64s(nil, features...))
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
	asked := func(form rollout.Form) bool { return form.Rule == "" }
	for i, f := range funcs {
		for _, shape := range r.Funcs[i].Shapes {
			if f.presence > 0 && slices.ContainsFunc(shape.Forms, asked) {
				shapes = append(shapes, linkedShape{&shape, f.perByte, f.presence})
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
		if slices.ContainsFunc(shape.Forms, func(form rollout.Form) bool { return form.Rule != "" }) {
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

func guessShapeFrequencies(shapes []linkedShape) (calls, statements []float64) {
	const statementsPerCall, perLoop = 4, 20
	for _, shape := range shapes {
		entered := shape.presence * guessFromLoops(0, funcHeat(shape.Features), 0)
		calls = append(calls, entered)
		statements = append(statements, entered*(statementsPerCall+perLoop*min(funcLoops(shape.Features), 1)))
	}
	return calls, statements
}
