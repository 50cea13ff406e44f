package reward

// The critic is a network that predicts what inlining a call does to its caller.
//
// No build shows that for one call. It shows the size of a function in which many calls were inlined.
// So the critic takes a function's size to be a constant plus the sum of its predictions for the inlined calls,
// and regresses on the builds in which different calls were inlined. Subtracting each function's mean over
// the builds removes the constant, along with the calls that never changed.

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// A callKey is what the critic sees of a site. Unlike a policy, it knows the real sizes of both functions.
type callKey struct{ row, callee, caller int32 }

// A call is an input of the network. The prediction for it is prior + scale·output.
type call struct {
	encoded      []float32
	prior, scale float64
}

// An example is a function that came out differently in different builds.
type example struct {
	calls    []*call     // those that were not inlined equally often in every build
	counts   [][]float64 // how often each call was inlined in each build, less its mean
	observed []float64   // in each build, less the mean
	noise    float64     // the size of error to expect
}

type critic struct {
	*Experience
	learner *learn.Learner
	calls   map[callKey]*call
}

// Assess learns what inlining each call does to its caller, in about the given number of steps.
// It returns R²: the share of the variation in held-out functions' sizes that this explains.
func (e *Experience) Assess(ctx context.Context, steps int, random *rand.Rand) (explained float64, err error) {
	c, err := newCritic(e, random)
	if err != nil {
		return 0, err
	}
	var examples []*example
	for id := range e.funcs {
		if x := c.newExample(int32(id)); x != nil {
			examples = append(examples, x)
		}
	}
	const heldOutOneIn = 16
	random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
	heldOut := examples[:len(examples)/heldOutOneIn]
	training := examples[len(heldOut):]

	const peakRate, weightDecay = 0.004, 0.02
	for step := 0; step < steps && len(training) > 0; step++ {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		c.gradient(drawBatch(training, random))
		c.learner.Step(learn.Anneal(peakRate, float64(step)/float64(steps)), weightDecay)
	}
	c.annotate()
	return c.explained(heldOut), nil
}

// assessedSites yields, with its caller, each site that needs an estimate: all but those that the baseline declined.
func (e *Experience) assessedSites() iter.Seq2[int32, *site] {
	return func(yield func(int32, *site) bool) {
		for id, f := range e.funcs {
			for build, b := range f.bodies {
				if b == nil {
					continue
				}
				for i := range b.sites {
					s := &b.sites[i]
					if (build != baseline || s.inlined) && !yield(int32(id), s) {
						return
					}
				}
			}
		}
	}
}

var calleeBytes = feature("callee_bytes")

// newCritic builds the network, and encodes every call for it.
func newCritic(e *Experience, random *rand.Rand) (_ *critic, err error) {
	defer graph.Recover(&err)
	c := &critic{Experience: e, calls: make(map[callKey]*call)}
	var keys []callKey
	for caller, s := range e.assessedSites() {
		key := callKey{s.row, s.callee, caller}
		if c.calls[key] == nil {
			c.calls[key] = new(call)
			keys = append(keys, key)
		}
	}

	specs := Specs("own_callee_bytes", "own_caller_bytes")
	pack := func(key callKey) []byte {
		callee, caller := c.own(key.callee), c.own(key.caller)
		return c.Rows[key.row].Pack(int32(callee.bytes), int32(caller.bytes))
	}
	const drawsPerCall = 8 // so that a small corpus is sampled in full
	sampler := learn.NewSampler(specs, random)
	for range min(learn.SampleSize, drawsPerCall*len(keys)) {
		sampler.Add(pack(keys[random.IntN(len(keys))]))
	}
	g, output := learn.Architecture{Buckets: 32, Hidden: []int{48, 24}, Outputs: 1}.Build(sampler.Features, random)
	learn.AddOutput(g, "estimate", output)
	c.learner, err = learn.NewFor(g, output, specs)
	if err != nil {
		return nil, err
	}

	// An output of 1 stands for this much.
	const deviations = 1.5
	for _, key := range keys {
		x, callee := c.calls[key], c.own(key.callee)
		growth := PriorGrowth(callee.bytes)
		x.prior = growth
		x.scale = deviations * PriorDeviation(max(growth, calleeBytes(c.Rows[key.row])))
		x.encoded, err = c.learner.Encode(make([]float32, 0, len(c.learner.Inputs)), pack(key))
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// newExample returns the example that a function makes, or nil if it makes none.
func (c *critic) newExample(id int32) *example {
	bodies := slices.DeleteFunc(slices.Clone(c.funcs[id].bodies), func(b *body) bool { return b == nil })
	builds := float64(len(bodies))
	var calls []*call
	counts := make(map[*call][]float64)
	var mean float64
	for i, b := range bodies {
		mean += b.bytes / builds
		for _, s := range b.sites {
			if !s.inlined {
				continue
			}
			inlined := c.calls[callKey{s.row, s.callee, id}]
			if counts[inlined] == nil {
				counts[inlined] = make([]float64, len(bodies))
				calls = append(calls, inlined)
			}
			counts[inlined][i]++
		}
	}

	x := new(example)
	for _, b := range bodies {
		x.observed = append(x.observed, b.bytes-mean)
	}
	for _, inlined := range calls {
		const roundingError = 1e-9
		variance := centre(counts[inlined])
		if variance <= roundingError {
			continue
		}
		x.calls = append(x.calls, inlined)
		x.counts = append(x.counts, counts[inlined])
		x.noise = math.Hypot(x.noise, math.Sqrt(variance)*inlined.scale)
	}
	// More changes than fit in a batch say little of any one.
	if len(x.calls) == 0 || len(x.calls) > learn.Batch {
		return nil
	}
	return x
}

// centre subtracts their mean from some values, and returns their variance.
func centre(values []float64) (variance float64) {
	n, mean := float64(len(values)), 0.0
	for _, v := range values {
		mean += v / n
	}
	for i := range values {
		values[i] -= mean
		variance += values[i] * values[i] / n
	}
	return variance
}

// drawBatch draws examples at random until their calls fill a batch.
func drawBatch(examples []*example, random *rand.Rand) (batch []*example) {
	calls := 0
	for {
		x := examples[random.IntN(len(examples))]
		calls += len(x.calls)
		if calls > learn.Batch {
			return batch
		}
		batch = append(batch, x)
	}
}

// residuals returns by how much the predictions for an example's calls overshoot in each build.
func (x *example) residuals(predictions []float64) []float64 {
	residuals := make([]float64, len(x.observed))
	for build := range residuals {
		residuals[build] = -x.observed[build]
		for i, counts := range x.counts {
			residuals[build] += counts[build] * predictions[i]
		}
	}
	return residuals
}

// predict runs the network on at most a batch of calls.
func (c *critic) predict(calls []*call) []float64 {
	for b, x := range calls {
		c.learner.Load(b, x.encoded)
	}
	c.learner.Forward()
	predictions := make([]float64, len(calls))
	for b, x := range calls {
		predictions[b] = x.prior + x.scale*float64(c.learner.Outputs[0].Value[b])
	}
	return predictions
}

// gradient finds that of Huber's loss on examples that fit in one batch.
func (c *critic) gradient(examples []*example) {
	const outlier = 3 // times the noise; a larger residual pulls no harder
	var calls []*call
	for _, x := range examples {
		calls = append(calls, x.calls...)
	}
	predictions := c.predict(calls)
	first := 0 // of x's calls in the batch
	for _, x := range examples {
		for build, residual := range x.residuals(predictions[first:]) {
			slope := max(-outlier, min(residual/x.noise, outlier)) / x.noise
			for i, inlined := range x.calls {
				c.learner.AddGradient(0, first+i, slope*x.counts[i][build]*inlined.scale/learn.Batch)
			}
		}
		first += len(x.calls)
	}
	c.learner.Backward()
}

// explained returns the critic's R² for the sizes of some examples, each scaled by its noise.
func (c *critic) explained(examples []*example) float64 {
	var unexplained, total float64
	for _, x := range examples {
		for build, residual := range x.residuals(c.predict(x.calls)) {
			unexplained += math.Pow(residual/x.noise, 2)
			total += math.Pow(x.observed[build]/x.noise, 2)
		}
	}
	return 1 - (unexplained+1)/(total+1) // which is 0 if there are no examples
}

// annotate gives every site its estimates.
func (c *critic) annotate() {
	var sites []*site
	var calls []*call
	flush := func() {
		for i, predicted := range c.predict(calls) {
			sites[i].growth = float32(predicted)
		}
		sites, calls = sites[:0], calls[:0]
	}
	for caller, s := range c.assessedSites() {
		sites = append(sites, s)
		calls = append(calls, c.calls[callKey{s.row, s.callee, caller}])
		if len(calls) == learn.Batch {
			flush()
		}
	}
	flush()
}
