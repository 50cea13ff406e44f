// Package additive learns what each part adds to a total, from totals alone.
//
// A function's size, say, is its own code plus what each inlined call adds. Only the sum can be measured, but
// the same function comes out with other calls inlined in each build. Subtracting the mean over those builds
// cancels its own code, and leaves a regression: a network estimates each call from its features, and the
// estimates should add up to the differences between the builds. The loss is Huber's.
package additive

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Problem has one or more channels: quantities, such as bytes, that are learned side by side.
type Problem struct {
	Features []spec.Spec
	Channels int
	// Terms is the number of distinct parts. Row returns one's features, and Scale the size of a likely error in its value.
	Terms int
	Row   func(term int) []byte
	Scale func(term, channel int) float64
	// Groups holds the measurements. The sums of one group share an unknown constant, unless there is only one.
	Groups [][]Sum
}

// A Sum is a measured total for each channel, less whatever the caller can account for itself, and the terms that went into it.
type Sum struct {
	Terms []int32
	Total []float64
}

// Fit learns for about so many steps. It returns each term's value, at [term*Channels+channel], and the share
// of the first channel's variation that those explain in the groups which it set aside.
func (p *Problem) Fit(ctx context.Context, steps int, random *rand.Rand) (values []float64, explained float64, err error) {
	f, err := newFitter(p, random)
	if err != nil {
		return nil, 0, err
	}
	var examples []*example
	for _, group := range p.Groups {
		if e := p.newExample(group); e != nil {
			examples = append(examples, e)
		}
	}
	random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
	const heldOutShare = 16
	heldOut, training := examples[:len(examples)/heldOutShare], examples[len(examples)/heldOutShare:]

	for step := 0; step < steps && len(training) > 0; step++ {
		if ctx.Err() != nil {
			return nil, 0, context.Cause(ctx)
		}
		f.gradient(drawBatch(training, random))
		const peakRate, weightDecay = 0.004, 0.02
		f.Step(learn.Anneal(peakRate, float64(step)/float64(steps)), weightDecay)
	}

	all := make([]int32, p.Terms)
	for i := range all {
		all[i] = int32(i)
	}
	for batch := range slices.Chunk(all, learn.Batch) {
		values = append(values, f.predict(batch)...)
	}
	return values, f.explained(heldOut), nil
}

// An example is a group without its constant.
type example struct {
	terms  []int32
	counts [][]float64 // of each term in each sum
	totals [][]float64 // of each channel in each sum
	noise  []float64   // the likely error of each channel
}

// newExample returns nil for a group that cannot teach anything.
func (p *Problem) newExample(group []Sum) *example {
	var terms []int32
	counts := make(map[int32][]float64)
	for i, sum := range group {
		for _, term := range sum.Terms {
			if counts[term] == nil {
				counts[term] = make([]float64, len(group))
				terms = append(terms, term)
			}
			counts[term][i]++
		}
	}
	e := &example{noise: make([]float64, p.Channels)}
	for channel := range p.Channels {
		totals := make([]float64, len(group))
		for i, sum := range group {
			totals[i] = sum.Total[channel]
		}
		center(totals)
		e.totals = append(e.totals, totals)
	}
	for _, term := range terms {
		deviation := center(counts[term])
		const roundingError = 1e-6
		if deviation < roundingError {
			continue // it is part of the constant
		}
		e.terms = append(e.terms, term)
		e.counts = append(e.counts, counts[term])
		for channel := range e.noise {
			e.noise[channel] = math.Hypot(e.noise[channel], deviation*p.Scale(int(term), channel))
		}
	}
	if len(e.terms) == 0 || len(e.terms) > learn.Batch {
		return nil // so many changes at once say little of any one
	}
	return e
}

// center subtracts the mean from several values, and returns the root of their mean square.
func center(values []float64) float64 {
	n := float64(len(values))
	var mean, square float64
	if n > 1 {
		for _, v := range values {
			mean += v / n
		}
	}
	for i := range values {
		values[i] -= mean
		square += values[i] * values[i] / n
	}
	return math.Sqrt(square)
}

// drawBatch draws examples until the next one's terms would not fit in a batch.
func drawBatch(examples []*example, random *rand.Rand) (batch []*example) {
	for terms := 0; ; {
		e := examples[random.IntN(len(examples))]
		terms += len(e.terms)
		if terms > learn.Batch {
			return batch
		}
		batch = append(batch, e)
	}
}

type fitter struct {
	*Problem
	*learn.Learner
	encoded []float32 // each term's row, as the learner reads it
}

func newFitter(p *Problem, random *rand.Rand) (_ *fitter, err error) {
	defer graph.Recover(&err)
	sampler := learn.NewSampler(p.Features, random)
	stride := 1 + p.Terms/learn.SampleSize
	for term := 0; term < p.Terms; term += stride {
		sampler.Add(p.Row(term))
	}
	g, output := learn.Architecture{Buckets: 32, Hidden: []int{48, 24}, Outputs: p.Channels}.Build(sampler.Features, random)
	learn.AddOutput(g, "value", output)

	f := &fitter{Problem: p}
	f.Learner, err = learn.NewFor(g, output, p.Features)
	if err != nil {
		return nil, err
	}
	f.encoded = make([]float32, 0, p.Terms*len(f.Inputs))
	for term := range p.Terms {
		f.encoded, err = f.Encode(f.encoded, p.Row(term))
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// predict returns the values of at most a batch of terms, laid out as in Fit's result.
func (f *fitter) predict(terms []int32) []float64 {
	width := len(f.Inputs)
	for b, term := range terms {
		f.Load(b, f.encoded[int(term)*width:][:width])
	}
	f.Forward()
	values := make([]float64, 0, len(terms)*f.Channels)
	for b, term := range terms {
		for channel, output := range f.Outputs {
			values = append(values, f.Scale(int(term), channel)*float64(output.Value[b]))
		}
	}
	return values
}

// residual returns by how much the values of an example's terms overshoot one of its sums, in units of its noise.
func (f *fitter) residual(e *example, values []float64, sum, channel int) float64 {
	residual := -e.totals[channel][sum]
	for i, counts := range e.counts {
		residual += counts[sum] * values[i*f.Channels+channel]
	}
	return residual / e.noise[channel]
}

// gradient finds that of the loss on a batch of examples.
func (f *fitter) gradient(batch []*example) {
	const outlier = 3 // where Huber's loss turns from square to linear
	var terms []int32
	for _, e := range batch {
		terms = append(terms, e.terms...)
	}
	values := f.predict(terms)
	first := 0
	for _, e := range batch {
		for channel, totals := range e.totals {
			for sum := range totals {
				residual := f.residual(e, values[first*f.Channels:], sum, channel)
				slope := max(-outlier, min(residual, outlier)) / e.noise[channel] / learn.Batch
				for i, term := range e.terms {
					f.AddGradient(channel, first+i, slope*e.counts[i][sum]*f.Scale(int(term), channel))
				}
			}
		}
		first += len(e.terms)
	}
	f.Backward()
}

func (f *fitter) explained(examples []*example) float64 {
	left, all := 1.0, 1.0 // so that no examples explain nothing
	for _, e := range examples {
		values := f.predict(e.terms)
		for sum, total := range e.totals[0] {
			residual := f.residual(e, values, sum, 0)
			variation := total / e.noise[0]
			left += residual * residual
			all += variation * variation
		}
	}
	return 1 - left/all
}
