package reward

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// The critic predicts two things of a call.
const (
	inBytes = iota
	inAllocs
	channels
)

type pair = [channels]float64

// A call is what the critic sees of a site. Unlike a policy, it knows the real sizes of both functions.
type call struct {
	row, callee, caller int32
}

// An estimate of a call is prior + scale·output.
type estimate struct {
	example      []float32
	prior, scale pair
}

// A lesson is a function that came out differently in different trials.
type lesson struct {
	calls    []*estimate
	counts   [][]float64 // of each call in each trial, less their mean over the trials
	observed []pair      // in each trial, less their mean
	noise    pair
}

type critic struct {
	*Experience
	learner   *learn.Learner
	estimates map[call]*estimate
}

var calleeBytes = feature("callee_bytes")

// Assess learns what inlining each call does to its caller, in about the given number of steps.
// It returns the share of the variation in functions' sizes that this explains.
func (e *Experience) Assess(ctx context.Context, steps int, random *rand.Rand) (explained float64, err error) {
	c := &critic{Experience: e, estimates: make(map[call]*estimate)}
	if err := c.start(random); err != nil {
		return 0, err
	}
	var lessons []*lesson
	for id := range e.funcs {
		if l := c.lesson(int32(id)); l != nil {
			lessons = append(lessons, l)
		}
	}
	// One lesson in sixteen is only for the score.
	random.Shuffle(len(lessons), func(i, j int) { lessons[i], lessons[j] = lessons[j], lessons[i] })
	exam, lessons := lessons[:len(lessons)/16], lessons[len(lessons)/16:]
	for step := 0; step < steps && len(lessons) > 0; step++ {
		var group []*lesson
		for size := 0; ; {
			l := lessons[random.IntN(len(lessons))]
			if size += len(l.calls); size > learn.Batch && len(group) > 0 {
				break
			}
			group = append(group, l)
		}
		c.study(group)
		const rate, decay = 0.004, 0.02
		if c.learner.Step(learn.Anneal(rate, float64(step)/float64(steps)), decay); ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
	}
	c.annotate()
	var wrong, all float64
	for _, l := range exam {
		for t, miss := range l.misses(c.predict(l.calls)) {
			wrong += math.Pow(miss[inBytes]/l.noise[inBytes], 2)
			all += math.Pow(l.observed[t][inBytes]/l.noise[inBytes], 2)
		}
	}
	return 1 - (wrong+1)/(all+1), nil
}

func (c *critic) pack(x call) []byte {
	callee := c.own(x.callee)
	return c.Rows[x.row].Pack(int32(callee.bytes), int32(callee.allocs), int32(c.own(x.caller).bytes))
}

// eachSite visits the sites that need an estimate: all but those that the first trial declined.
func (e *Experience) eachSite(visit func(caller int32, s *site)) {
	for id, f := range e.funcs {
		for t, b := range f.builds {
			for i := 0; b != nil && i < len(b.sites); i++ {
				if t > 0 || b.sites[i].inlined {
					visit(int32(id), &b.sites[i])
				}
			}
		}
	}
}

// start builds the network, and encodes every call for it.
func (c *critic) start(random *rand.Rand) (err error) {
	defer graph.Recover(&err)
	var calls []call
	c.eachSite(func(caller int32, s *site) {
		if x := (call{s.row, s.callee, caller}); c.estimates[x] == nil {
			c.estimates[x], calls = new(estimate), append(calls, x)
		}
	})
	specs := Specs("own_callee_bytes", "own_callee_allocs", "own_caller_bytes")
	sampler := learn.NewSampler(specs, random)
	for range min(learn.SampleSize, 8*len(calls)) {
		sampler.Add(c.pack(calls[random.IntN(len(calls))]))
	}
	g, y := learn.Architecture{Buckets: 32, Hidden: []int{48, 24}, Outputs: channels}.Build(sampler.Features, random)
	learn.AddOutput(g, "estimate", y)
	if c.learner, err = learn.NewFor(g, y, specs); err != nil {
		return err
	}
	for _, x := range calls {
		// What a function costs by being one: its entry in the tables, its padding and its prologue.
		const overhead = 140
		e, callee := c.estimates[x], c.own(x.callee)
		body := max(0, callee.bytes-overhead)
		e.prior, e.scale = pair{body, callee.allocs}, pair{24 + max(body, calleeBytes(c.Rows[x.row]))/5, 0.5}
		if e.example, err = c.learner.Encode(make([]float32, 0, len(c.learner.Inputs)), c.pack(x)); err != nil {
			return err
		}
	}
	return nil
}

// lesson returns nil if the same calls were inlined in a function in every trial.
// Taking away the means removes the function's own code, and the calls that never changed.
func (c *critic) lesson(id int32) *lesson {
	builds := slices.DeleteFunc(slices.Clone(c.funcs[id].builds), func(b *build) bool { return b == nil })
	var calls []*estimate
	counts := make(map[*estimate][]float64)
	l, mean := new(lesson), pair{}
	for t, b := range builds {
		mean[inBytes] += b.bytes / float64(len(builds))
		mean[inAllocs] += b.allocs / float64(len(builds))
		for _, s := range b.sites {
			if e := c.estimates[call{s.row, s.callee, id}]; s.inlined {
				if counts[e] == nil {
					counts[e], calls = make([]float64, len(builds)), append(calls, e)
				}
				counts[e][t]++
			}
		}
	}
	for _, b := range builds {
		l.observed = append(l.observed, pair{b.bytes - mean[inBytes], b.allocs - mean[inAllocs]})
	}
	for _, e := range calls {
		var usual, spread float64
		for _, n := range counts[e] {
			usual += n / float64(len(builds))
		}
		for t := range builds {
			counts[e][t] -= usual
			spread += counts[e][t] * counts[e][t] / float64(len(builds))
		}
		if spread > 1e-9 {
			l.calls, l.counts = append(l.calls, e), append(l.counts, counts[e])
			for k := range channels {
				l.noise[k] = math.Hypot(l.noise[k], math.Sqrt(spread)*e.scale[k])
			}
		}
	}
	if len(l.calls) == 0 || len(l.calls) > learn.Batch {
		return nil // so many changes at once say little of any one
	}
	return l
}

// misses returns by how much the predictions for a lesson's calls overshoot in each trial.
func (l *lesson) misses(predictions []pair) []pair {
	misses := make([]pair, len(l.observed))
	for t := range misses {
		for k := range channels {
			misses[t][k] = -l.observed[t][k]
			for i, counts := range l.counts {
				misses[t][k] += counts[t] * predictions[i][k]
			}
		}
	}
	return misses
}

// predict runs the network on at most a batch of calls.
func (c *critic) predict(calls []*estimate) []pair {
	for b, e := range calls {
		c.learner.Load(b, e.example)
	}
	c.learner.Forward()
	predictions := make([]pair, len(calls))
	for b, e := range calls {
		for k, lane := range c.learner.Outputs {
			predictions[b][k] = e.prior[k] + e.scale[k]*float64(lane.Value[b])
		}
	}
	return predictions
}

// study finds the gradient of Huber's loss on lessons that fit in one batch.
func (c *critic) study(lessons []*lesson) {
	var calls []*estimate
	for _, l := range lessons {
		calls = append(calls, l.calls...)
	}
	predictions, first := c.predict(calls), 0
	for _, l := range lessons {
		for t, miss := range l.misses(predictions[first:]) {
			for k, lane := range c.learner.Outputs {
				const outlier = 3
				slope := max(-outlier, min(miss[k]/l.noise[k], outlier)) / l.noise[k]
				for i, e := range l.calls {
					lane.Grad[first+i] += float32(slope * l.counts[i][t] * e.scale[k] / learn.Batch)
				}
			}
		}
		first += len(l.calls)
	}
	c.learner.Backward()
}

// annotate gives every site its estimates.
func (c *critic) annotate() {
	var sites []*site
	var calls []*estimate
	flush := func() {
		for i, p := range c.predict(calls) {
			sites[i].growth, sites[i].savedAllocs = float32(p[inBytes]), float32(calls[i].prior[inAllocs]-p[inAllocs])
		}
		sites, calls = sites[:0], calls[:0]
	}
	c.eachSite(func(caller int32, s *site) {
		sites, calls = append(sites, s), append(calls, c.estimates[call{s.row, s.callee, caller}])
		if len(calls) == learn.Batch {
			flush()
		}
	})
	flush()
}
