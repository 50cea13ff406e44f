package train

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// maxChoices is the most values that a decision may take and still be a choice, not an amount.
const maxChoices = 256

// newPolicy returns an untrained model for the dataset's kind of decision:
// one of several candidates, one of a few numbers, or an amount.
func (d *dataset) newPolicy(o *LogOptions) (g *graph.Graph, err error) {
	inputs, err := d.inputs(o.Ignore)
	if err != nil {
		return nil, err
	}
	defer graph.Recover(&err)
	label := d.sampler.Features[d.label]
	ranges := d.sampler.Ranges()
	span := ranges[slices.IndexFunc(ranges, func(r learn.Range) bool { return r.Name == label.Name })]
	isChoice := !label.Type.IsFloat() && span.Min >= 0 && span.Max < maxChoices

	a := learn.Architecture{Buckets: 128, Hidden: o.Hidden, Outputs: 1}
	mask := slices.IndexFunc(inputs, func(f learn.Feature) bool { return f.Name == learn.Mask && f.Len() > 1 })
	switch {
	case isChoice && mask >= 0:
		a.Candidates = inputs[mask].Len()
	case isChoice:
		a.Outputs = max(2, int(span.Max)+1)
	}
	g, y := a.Build(inputs, o.random(0))
	if y = graph.Reshape(y, 1, y.Len()); isChoice {
		y = graph.Reduce(graph.OpArgMax, y)
	} else {
		// A hyperbolic sine, so that the network works in the scale that the loss does.
		e := graph.Unary(graph.OpExp, graph.Clamp(y, -40, 40))
		y = graph.Mul(graph.Sub(e, graph.Div(e.Scalar(1), e)), e.Scalar(d.scale()/2))
		if !label.Type.IsFloat() {
			y = graph.Unary(graph.OpRound, y)
		}
	}
	learn.AddOutput(g, d.decisionName(), graph.Reshape(graph.Cast(y, label.Type), label.Shape...))
	return g, nil
}

// scale returns a small decision's size. Errors count absolutely below it, and relatively above.
func (d *dataset) scale() float64 {
	var sizes []float64
	for _, x := range d.sampler.Features[d.label].Sample {
		if x != 0 {
			sizes = append(sizes, math.Abs(x))
		}
	}
	if slices.Sort(sizes); len(sizes) == 0 {
		return 1
	}
	return sizes[len(sizes)/4]
}

// An objective compares a model's outputs with a label. It replaces them with the loss's gradient.
// A loss that is not finite means that the example is of no use.
type objective func(outputs []float64, label float64) (loss float64, agrees bool)

func crossEntropy(scores []float64, label float64) (loss float64, agrees bool) {
	choice := int(label)
	if choice < 0 || choice >= len(scores) || scores[choice] < -math.MaxFloat32/2 { // masked
		return math.Inf(1), false
	}
	agrees = slices.Index(scores, slices.Max(scores)) == choice
	learn.Softmax(scores)
	loss = -math.Log(scores[choice] + 1e-30)
	scores[choice]--
	return loss, agrees
}

// relativeError is Huber's loss on a logarithmic scale, as priorities span many orders of magnitude.
func relativeError(scale float64) objective {
	const near = 0.1
	return func(outputs []float64, label float64) (loss float64, agrees bool) {
		y := outputs[0]
		gap := math.Asinh(y/scale) - math.Asinh(label/scale)
		slope := max(-1, min(gap/near, 1))
		outputs[0] = slope / math.Hypot(y, scale)
		return slope * (gap - slope*near/2), math.Abs(gap) < near
	}
}
