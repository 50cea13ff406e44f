package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// A student learns to inline the calls whose advantage is positive.
type student struct {
	*learn.Learner
	examples [][]float32 // of each row
	ranges   []learn.Range
	random   *rand.Rand
}

// newStudent starts from initial, or from a new network if that is nil.
func newStudent(rows []reward.Row, initial *graph.Graph, hidden []int, random *rand.Rand) (_ *student, err error) {
	defer graph.Recover(&err)
	sampler := learn.NewSampler(reward.Specs(), random)
	for _, row := range rows {
		sampler.Add(row.Pack())
	}
	g := initial
	if g == nil {
		var scores *graph.Node
		g, scores = learn.Architecture{Buckets: 64, Hidden: hidden, Outputs: 2}.Build(sampler.Features, random)
		learn.AddOutput(g, goinline.DecisionName, graph.Reduce(graph.OpArgMax, scores))
	}
	s := &student{examples: make([][]float32, len(rows)), ranges: sampler.Ranges(), random: random}
	if s.Learner, err = newInliner(g); err != nil {
		return nil, err
	}
	for i, row := range rows {
		if s.examples[i], err = s.Encode(make([]float32, 0, len(s.Inputs)), row.Pack()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func newInliner(g *graph.Graph) (*learn.Learner, error) {
	l, err := learn.New(g, reward.Specs())
	if err == nil && len(l.Outputs) != 2 {
		err = errors.New("the model must choose between two scores, one for each answer")
	}
	return l, err
}

// forward returns the probability of inlining each of at most a batch of rows.
func (s *student) forward(rows []int) []float64 {
	for b, row := range rows {
		s.Load(b, s.examples[row])
	}
	s.Forward()
	likely := make([]float64, len(rows))
	for b := range rows {
		likely[b] = 1 / (1 + math.Exp(float64(s.Outputs[0].Value[b]-s.Outputs[1].Value[b])))
	}
	return likely
}

// likely returns the probability of inlining each row.
func (s *student) likely() (likely []float64) {
	rows := make([]int, len(s.examples))
	for i := range rows {
		rows[i] = i
	}
	for batch := range slices.Chunk(rows, learn.Batch) {
		likely = append(likely, s.forward(batch)...)
	}
	return likely
}

// fit classifies rows by the sign of their advantage, drawing each as often as that matters.
// Where features cannot tell calls apart, the best classifier then follows their summed advantage.
func (s *student) fit(ctx context.Context, e *reward.Experience, trade reward.Trade, steps int) error {
	// The shares of a callee's size depend on the policy, so they are set again as it takes shape.
	const phases = 4
	var likely []float64
	for phase := range phases {
		if phase > 0 {
			now := s.likely()
			for i := range likely {
				now[i] = (now[i] + float64(phase-1)*likely[i]) / float64(phase) // the mean, or they would swing
			}
			likely = now
		}
		advantages := e.Advantages(trade, likely)
		draws := draw(advantages, steps/phases*learn.Batch, s.random)
		done := float64(phase) / phases
		for rows := range slices.Chunk(draws, learn.Batch) {
			for b, p := range s.forward(rows) {
				if advantages[rows[b]] > 0 {
					p--
				}
				for i, lane := range s.Outputs {
					if lane.Grad != nil && math.Abs(p) > 1e-9 {
						lane.Grad[b] += float32(p * float64(2*i-1) / learn.Batch)
					}
				}
			}
			s.Backward()
			const rate, decay = 0.004, 0.05
			s.Step(learn.Anneal(rate, done), decay)
			if done += 1 / float64(steps); ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

// draw returns about n indices in random order, each as often as the size of its weight says.
// A cap keeps the few hottest calls from crowding out the rest.
func draw(weights []float64, n int, random *rand.Rand) (draws []int) {
	var total, count float64
	for _, w := range weights {
		if w != 0 {
			total, count = total+math.Abs(w), count+1
		}
	}
	const timesTheMean = 2000
	most, capped := timesTheMean*total/max(count, 1), 0.0
	for _, w := range weights {
		capped += min(math.Abs(w), most)
	}
	due := random.Float64()
	for i, w := range weights {
		for due += min(math.Abs(w), most) / capped * float64(n); due >= 1; due-- {
			draws = append(draws, i)
		}
	}
	return shuffled(draws, random)
}
