package rl

// This file cuts a log's row into the slots that a network scores, and scales each feature
// by what it has seen of its values, so that a user's features may be in any unit.

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A layout says how a log's rows become the inputs of a network.
//
// A network scores one slot at a time. A decision has one slot, or one for each of its legal candidates.
// A candidate's slot holds its own elements of the features that describe candidates, all of the
// other features, and its index.
type layout struct {
	schema     *episode.Schema
	candidates int // 1 if the decision is no choice among candidates
	inputs     []input
	ranges     []learn.Range
}

// An input is one feature of a slot.
type input struct {
	column        policies.Column // not found for the candidate's index
	perCandidate  bool
	learn.Feature     // as a slot holds it, with a sample of its values
	distinct      int // values in the sample
	linear, log   scaling
	logUnit       float64
}

// A scaling brings a feature's values to a mean of 0 and a deviation of 1.
type scaling struct{ mean, deviation float64 }

func newLayout(set *episode.Set, random *rand.Rand) *layout {
	schema := set.Schema
	l := &layout{schema: schema, candidates: 1}
	if schema.Mask.Found() {
		l.candidates = schema.Mask.Len()
	}
	for _, column := range schema.Inputs {
		if column.Name == schema.Mask.Name {
			continue
		}
		in := input{column: column, perCandidate: l.describesCandidates(column.Spec)}
		length := column.Len()
		if in.perCandidate {
			length /= l.candidates
		}
		in.Spec = spec.Spec{Name: column.Name, Type: column.Type, Shape: []int{length}}
		l.inputs = append(l.inputs, in)
	}
	if schema.Mask.Found() {
		l.inputs = append(l.inputs, input{perCandidate: true, Feature: learn.Feature{Spec: spec.Of[int32](schema.Mask.Name, 1)}})
	}
	if len(l.inputs) == 0 {
		graph.Failf("the log has no features, so there is nothing to decide by")
	}

	slots := learn.NewSampler(l.slotSpecs(), random)
	rows := learn.NewSampler(schema.Header.Features, random)
	var slot []byte
	for _, d := range set.Decisions {
		rows.Add(d.Row)
		for _, candidate := range l.legal(d.Row) {
			slot = l.appendSlot(slot[:0], d.Row, candidate)
			slots.Add(slot)
		}
	}
	for i := range l.inputs {
		l.inputs[i].measure(slots.Features[i].Sample)
	}
	l.ranges = rows.Ranges()
	return l
}

// describesCandidates reports whether a feature has one element, or one row, for each candidate.
func (l *layout) describesCandidates(feature spec.Spec) bool {
	if l.candidates == 1 {
		return false
	}
	firstAxis := slices.IndexFunc(feature.Shape, func(dim int) bool { return dim > 1 })
	return feature.Len() == l.candidates || firstAxis >= 0 && feature.Shape[firstAxis] == l.candidates
}

func (l *layout) slotSpecs() []spec.Spec {
	specs := make([]spec.Spec, len(l.inputs))
	for i, in := range l.inputs {
		specs[i] = in.Spec
	}
	return specs
}

// legal returns the candidates that a row allows.
func (l *layout) legal(row []byte) []int {
	mask := &l.schema.Mask
	if !mask.Found() {
		return onlySlot
	}
	var legal []int
	elements := mask.Bytes(row)
	for i := range l.candidates {
		if mask.Type.Float(elements, i) != 0 {
			legal = append(legal, i)
		}
	}
	return legal
}

var onlySlot = []int{0}

// appendSlot appends the packed features of one candidate's slot.
func (l *layout) appendSlot(slot, row []byte, candidate int) []byte {
	for i := range l.inputs {
		in := &l.inputs[i]
		switch {
		case !in.column.Found():
			slot = binary.LittleEndian.AppendUint32(slot, uint32(candidate))
		case in.perCandidate:
			size := in.Size()
			slot = append(slot, row[in.column.Offset+candidate*size:][:size]...)
		default:
			slot = append(slot, in.column.Bytes(row)...)
		}
	}
	return slot
}

// measure sets an input's scalings from a sample of its values.
func (in *input) measure(sample []float64) {
	in.Sample = slices.DeleteFunc(sample, func(x float64) bool { return !(math.Abs(x) < math.MaxFloat32) })
	if len(in.Sample) == 0 {
		in.Sample = []float64{0}
	}
	slices.Sort(in.Sample)
	in.distinct = len(slices.Compact(slices.Clone(in.Sample)))
	in.linear = newScaling(in.Sample)
	in.logUnit = learn.SmallMagnitude(in.Sample)
	logs := make([]float64, len(in.Sample))
	for i, x := range in.Sample {
		logs[i] = math.Copysign(math.Log1p(math.Abs(x)/in.logUnit), x)
	}
	in.log = newScaling(logs)
}

// isBinary reports whether the input took two values at most. One scaling then says all that there is to say.
func (in *input) isBinary() bool { return in.distinct <= 2 }

// buckets returns the most rows of the input's table. If its values may be names, each has one.
func (in *input) buckets() int {
	const mostNames, quantiles = 256, 32
	if in.distinct <= mostNames && !in.Type.IsFloat() {
		return mostNames
	}
	return quantiles
}

func newScaling(values []float64) scaling {
	mean, deviation := stat.PopMeanStdDev(values, nil)
	// A feature that the heuristic never varies may well vary under another policy.
	if slices.Min(values) == slices.Max(values) || float32(deviation) == 0 {
		deviation = max(1, math.Abs(mean))
	}
	return scaling{mean, deviation}
}

func (s scaling) apply(x *graph.Node) *graph.Node {
	const limit = 5 // deviations
	return graph.Clamp(graph.Div(graph.Sub(x, x.Scalar(s.mean)), x.Scalar(s.deviation)), -limit, limit)
}

// smooth returns x, whose shape is [slots, elements], on a linear and on a logarithmic scale.
// Sums and differences of features are simple on the first, and products and ratios on the second.
func (in *input) smooth(x *graph.Node) *graph.Node {
	x = graph.Cast(x, spec.Float32)
	isNumber := graph.Equal(x, x)
	x = graph.Select(isNumber, x, x.Scalar(in.linear.mean))
	if in.isBinary() {
		return in.linear.apply(x)
	}
	magnitude := graph.Div(graph.Unary(graph.OpAbs, x), x.Scalar(in.logUnit))
	log := graph.Unary(graph.OpLog, graph.Add(magnitude, x.Scalar(1)))
	log = graph.Select(graph.Less(x, x.Scalar(0)), graph.Sub(x.Scalar(0), log), log)
	return graph.Concat(1, in.linear.apply(x), in.log.apply(log))
}
