package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A classifier learns to say yes where the advantage of yes is positive.
//
// This is cost-sensitive classification by sampling (Zadrozny et al., 2003): the label of a row is
// the sign of its advantage, and the row is drawn as often as the advantage is large. Where the
// network cannot tell some rows apart, the best classifier then follows their summed advantage.
type classifier struct {
	*learn.Learner
	credit   *Credit
	examples [][]float32 // each row, encoded for the learner
	ranges   []learn.Range
	random   *rand.Rand
}

// The outputs of a network that answers yes or no.
const (
	noScore = iota
	yesScore
)

// newClassifier starts from initial, or from a new network if that is nil.
func newClassifier(point *policies.Point, credit *Credit, initial *graph.Graph, hidden []int, random *rand.Rand) (_ *classifier, err error) {
	defer graph.Recover(&err)
	sampler := credit.sample(point, random)
	g := initial
	if g == nil {
		var scores *graph.Node
		g, scores = learn.Architecture{Buckets: 64, Hidden: hidden, Outputs: 2}.Build(sampler.Features, random)
		learn.AddOutput(g, point.Decision.Name, graph.Reduce(graph.OpArgMax, scores))
	}
	c := &classifier{credit: credit, examples: make([][]float32, credit.Rows), ranges: sampler.Ranges(), random: random}
	c.Learner, err = newYesNoLearner(g, point.Features)
	if err != nil {
		return nil, err
	}
	for i := range credit.Rows {
		c.examples[i], err = c.Encode(make([]float32, 0, len(c.Inputs)), credit.Row(i))
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Credit) sample(point *policies.Point, random *rand.Rand) *learn.Sampler {
	sampler := learn.NewSampler(point.Features, random)
	for i := range c.Rows {
		sampler.Add(c.Row(i))
	}
	return sampler
}

func newYesNoLearner(g *graph.Graph, features []spec.Spec) (*learn.Learner, error) {
	l, err := learn.New(g, features)
	if err == nil && len(l.Outputs) != 2 {
		err = errors.New("the model must choose between two scores, one for each answer")
	}
	return l, err
}

// forward returns the probability of yes for each of at most a batch of rows.
func (c *classifier) forward(rows []int) []float64 {
	for b, row := range rows {
		c.Load(b, c.examples[row])
	}
	c.Forward()
	yes := make([]float64, len(rows))
	for b := range rows {
		yes[b] = 1 / (1 + math.Exp(float64(c.Outputs[noScore].Value[b]-c.Outputs[yesScore].Value[b])))
	}
	return yes
}

// predict returns the probability of yes for every row.
func (c *classifier) predict() (yes []float64) {
	for batch := range slices.Chunk(indices(len(c.examples)), learn.Batch) {
		yes = append(yes, c.forward(batch)...)
	}
	return yes
}

// fit trains the network for about so many steps. The advantages depend on the policy,
// so it works in phases, and asks for them again as the policy takes shape.
func (c *classifier) fit(ctx context.Context, steps int) error {
	const (
		phases      = 4
		peakRate    = 0.004
		weightDecay = 0.05
	)
	var meanYes []float64 // over the phases so far, or the advantages would swing to and fro
	for phase := range phases {
		if phase > 0 {
			yes := c.predict()
			for i := range meanYes {
				yes[i] = (yes[i] + float64(phase-1)*meanYes[i]) / float64(phase)
			}
			meanYes = yes
		}
		advantages := c.credit.Advantages(meanYes)
		draws := drawByWeight(advantages, steps/phases*learn.Batch, c.random)
		done := float64(phase) / phases
		for rows := range slices.Chunk(draws, learn.Batch) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			c.gradient(rows, advantages)
			c.Step(learn.Anneal(peakRate, done), weightDecay)
			done += 1 / float64(steps)
		}
	}
	return nil
}

// gradient finds that of the cross-entropy on a batch of rows.
func (c *classifier) gradient(rows []int, advantages []float64) {
	const negligible = 1e-9 // and on its way to a subnormal number, whose arithmetic is slow
	for b, slope := range c.forward(rows) {
		if advantages[rows[b]] > 0 {
			slope--
		}
		if math.Abs(slope) > negligible {
			c.AddGradient(noScore, b, -slope/learn.Batch)
			c.AddGradient(yesScore, b, slope/learn.Batch)
		}
	}
	c.Backward()
}

// drawByWeight returns about n indices in random order, each as often as the magnitude of its weight says.
// It is systematic sampling, so an index is drawn its expected number of times, to within one.
func drawByWeight(weights []float64, n int, random *rand.Rand) (draws []int) {
	var total, count float64
	for _, w := range weights {
		if w != 0 {
			total += math.Abs(w)
			count++
		}
	}
	// A cap keeps the few heaviest rows from crowding out the rest.
	const timesTheMean = 2000
	limit := timesTheMean * total / max(count, 1)
	cappedTotal := 0.0
	for _, w := range weights {
		cappedTotal += min(math.Abs(w), limit)
	}
	due := random.Float64()
	for i, w := range weights {
		due += min(math.Abs(w), limit) / cappedTotal * float64(n)
		for due >= 1 {
			draws = append(draws, i)
			due--
		}
	}
	return shuffled(draws, random)
}
