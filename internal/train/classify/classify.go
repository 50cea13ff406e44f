// Package classify learns a yes or no from what each answer is worth.
//
// The advantage of a row is what yes gains over no there. The method is cost-sensitive classification by
// sampling (Zadrozny et al., 2003): the label of a row is the sign of its advantage, and the row is drawn as
// often as the advantage is large. Where the network cannot tell some rows apart, the best classifier
// then follows their summed advantage.
package classify

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Problem says what the answers at a decision point are worth, and what network should learn them.
type Problem struct {
	Point *policies.Point
	// Rows is the number of rows of the point's features, and Row returns one as a log would hold it.
	Rows int
	Row  func(i int) []byte
	// Advantages returns the advantage of each row, in any unit. Since that may depend on the other decisions,
	// yes gives the probability that the network in training says yes to each row. It is nil at first.
	Advantages func(yes []float64) []float64

	// Initial is the model to go on training. If it is nil, a new network has layers of the Hidden widths.
	Initial *graph.Graph
	Hidden  []int
}

// The outputs of a network that answers yes or no.
const (
	noScore = iota
	yesScore
	scoreCount
)

// An example is one of a problem's rows.
type example struct {
	learn.Encoded
	row int
}

// Trainable returns g as it can serve for [Problem.Initial], or why it cannot be trained and then saved.
func Trainable(g *graph.Graph, features []spec.Spec) (*graph.Graph, error) {
	l, err := learn.New(g, features)
	if err != nil {
		return nil, err
	}
	if len(l.Outputs) != scoreCount {
		return nil, errors.New("the model must choose between two scores, one for each answer")
	}
	return l.Graph(), nil
}

// Fit goes over the rows about so many times. It returns the model, and the range of each feature in the rows.
func (p Problem) Fit(ctx context.Context, passes int, random *rand.Rand) (_ *graph.Graph, _ []learn.Range, err error) {
	defer graph.Recover(&err)
	sampler := learn.Sample(p.Point.Features, p.Rows, p.Row, random)
	g := p.Initial
	if g == nil {
		var scores *graph.Node
		g, scores = learn.Architecture{Buckets: 64, Hidden: p.Hidden, Outputs: scoreCount}.Build(sampler.Features, random)
		learn.AddOutput(g, p.Point.Decision.Name, graph.Reduce(graph.OpArgMax, scores))
	}
	l, err := learn.New(g, p.Point.Features)
	if err != nil {
		return nil, nil, err
	}
	examples := make([]example, p.Rows)
	for i := range examples {
		examples[i] = example{l.Encode(p.Row(i)), i}
	}
	err = p.descend(ctx, l, examples, learn.Steps(passes, p.Rows), random)
	return l.Graph(), sampler.Ranges(), err
}

// descend trains for about so many steps. The advantages depend on the policy,
// so it works in phases, and asks for them again as the policy takes shape.
func (p Problem) descend(ctx context.Context, l *learn.Learner, examples []example, steps int, random *rand.Rand) error {
	const (
		phases      = 4
		peakRate    = 0.004
		weightDecay = 0.05
		// A smaller slope would end as a subnormal number further back in the network, and their arithmetic is slow.
		negligible = 1e-9
	)
	advantages := p.Advantages(nil)
	loss := func(x example, scores, slopes []float64) {
		label := spec.Bit(advantages[x.row] > 0)
		if learn.CrossEntropy(scores, label, slopes) < negligible {
			clear(slopes)
		}
	}
	descent := learn.Descent[example]{Learner: l, Loss: loss, WeightDecay: weightDecay}

	stepsPerPhase := steps / phases
	meanYes := make([]float64, len(examples)) // over the phases so far, or the advantages would swing to and fro
	var draws []example
	return descent.Fit(ctx, phases*stepsPerPhase, peakRate, func(step int) []example {
		phase, isNewPhase := step/stepsPerPhase, step%stepsPerPhase == 0
		if isNewPhase && phase > 0 {
			learn.Predict(l, examples, func(x example, scores, _ []float64) {
				learn.Softmax(scores, scores)
				meanYes[x.row] += (scores[yesScore] - meanYes[x.row]) / float64(phase)
			})
			advantages = p.Advantages(meanYes)
		}
		if isNewPhase {
			draws = drawByWeight(examples, advantages, stepsPerPhase*learn.Batch, random)
		}
		batch := draws[:min(len(draws), learn.Batch)]
		draws = draws[len(batch):]
		return batch
	})
}

// drawByWeight returns about n examples in random order, each as often as the magnitude of its weight says.
// It is systematic sampling, so an example is drawn its expected number of times, to within one.
func drawByWeight(examples []example, weights []float64, n int, random *rand.Rand) (draws []example) {
	// A cap keeps the few heaviest rows from crowding out the rest.
	const timesTheMean = 2000
	weighty := floats.Count(func(w float64) bool { return w != 0 }, weights)
	limit := timesTheMean * floats.Norm(weights, 1) / float64(max(weighty, 1))
	cappedTotal := 0.0
	for _, w := range weights {
		cappedTotal += min(math.Abs(w), limit)
	}
	due := random.Float64()
	for i, w := range weights {
		due += min(math.Abs(w), limit) / cappedTotal * float64(n)
		for ; due >= 1; due-- {
			draws = append(draws, examples[i])
		}
	}
	learn.Shuffle(draws, random)
	return draws
}
