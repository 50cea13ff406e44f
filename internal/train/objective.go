package train

// This file chooses the network and the loss with which to imitate logs. Both follow from the kind of decision:
// a choice has a score for each option and the cross-entropy, and an amount has one output and its relative error.

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// MaxChoices is the most values that a decision may take and still be a choice, not an amount.
const MaxChoices = 256

// newPolicy returns an untrained model for the dataset's kind of decision:
// one of several candidates, one of a few numbers, or an amount.
func (d *dataset) newPolicy(hidden []int, random *rand.Rand) (g *graph.Graph, err error) {
	defer graph.Recover(&err)
	var inputs []learn.Feature
	for _, column := range d.Inputs {
		inputs = append(inputs, d.sampler.Features[column.Index])
	}
	labels := d.sampler.Range(d.Label.Index)
	isChoice := !d.Label.Type.IsFloat() && labels.Min >= 0 && labels.Max < MaxChoices

	a := learn.Architecture{Buckets: 128, Hidden: hidden, Outputs: 1}
	switch {
	case isChoice && d.Mask.Found():
		a.Candidates = d.Mask.Len()
	case isChoice:
		a.Outputs = max(2, int(labels.Max)+1)
	}
	g, y := a.Build(inputs, random)
	y = graph.Reshape(y, 1, y.Len())
	switch {
	case isChoice:
		y = graph.Reduce(graph.OpArgMax, y)
	case d.Label.Type.IsFloat():
		y = learn.Sinh(y, d.unit()) // so that the network works in the scale that the loss does
	default:
		y = graph.Unary(graph.OpRound, learn.Sinh(y, d.unit()))
	}
	learn.AddOutput(g, d.Point.Decision.Name, graph.Reshape(graph.Cast(y, d.Label.Type), d.Label.Shape...))
	return g, nil
}

// unit returns a small decision's size. Errors count absolutely below it, and relatively above.
func (d *dataset) unit() float64 {
	return learn.SmallMagnitude(d.sampler.Features[d.Label.Index].Sample)
}

// An objective compares a model's outputs with a label, and sets slopes as a [learn.Loss] does.
// A loss that is not finite means that the example is of no use.
type objective func(outputs []float64, label float64, slopes []float64) (loss float64, agrees bool)

// crossEntropy is the objective of a choice.
func crossEntropy(scores []float64, label float64, slopes []float64) (loss float64, agrees bool) {
	const masked = -math.MaxFloat32 / 2 // or any lower score
	choice := int(label)
	if choice < 0 || choice >= len(scores) || scores[choice] < masked {
		return math.Inf(1), false
	}
	return learn.CrossEntropy(scores, choice, slopes), floats.MaxIdx(scores) == choice
}

// relativeError is Huber's loss on a logarithmic scale, as priorities span many orders of magnitude.
func relativeError(unit float64) objective {
	const near = 0.1
	return func(outputs []float64, label float64, slopes []float64) (loss float64, agrees bool) {
		y := outputs[0]
		gap := math.Asinh(y/unit) - math.Asinh(label/unit)
		slope := learn.HuberSlope(gap/near, 1)
		slopes[0] = slope / math.Hypot(y, unit)
		return slope * (gap - slope*near/2), math.Abs(gap) < near
	}
}
