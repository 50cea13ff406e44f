package additive

// This file fits a network that predicts each term's departure from the features of its call. One example
// is a whole function: the network scores all its terms, and the loss is how far they miss its equations.

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// An example is a group, with a slot for each of its terms.
type example struct {
	learn.Encoded
	*group
}

// FitNetwork trains for so many steps. Row returns the features of a term, packed. The results are
// the bytes of each term, and the share of the prior guesses' error that they explain in functions that were set aside.
func (p *Problem) FitNetwork(ctx context.Context, features []spec.Spec, row func(term int) []byte, steps int, random *rand.Rand) (bytes []float64, explained float64, err error) {
	const peakRate, weightDecay, heldOutOneIn = 0.004, 0.02, 16
	defer graph.Recover(&err)
	sampler := learn.Sample(features, len(p.Terms), row, random)
	g, output := learn.Architecture{Buckets: 32, Hidden: []int{48, 24}, Outputs: 1}.Build(sampler.Features, random)
	learn.AddOutput(g, "departure", output)
	l := learn.NewFor(g, output, features)
	encoded := make([]learn.Encoded, len(p.Terms))
	for term := range encoded {
		encoded[term] = l.Encode(row(term))
	}

	// More changes at once than fit in a batch would say little of any one.
	groups := slices.DeleteFunc(slices.Clone(p.groups), func(g *group) bool { return len(g.terms) > learn.Batch })
	learn.Shuffle(groups, random)
	heldOut, training := groups[:len(groups)/heldOutOneIn], groups[len(groups)/heldOutOneIn:]
	if len(training) > 0 {
		descent := learn.Descent[example]{Learner: l, Loss: huberLoss, WeightDecay: weightDecay}
		err = descent.Fit(ctx, steps, peakRate, func(int) []example { return drawBatch(training, encoded, random) })
	}

	learn.Predict(l, encoded, func(_ learn.Encoded, departure, _ []float64) {
		term := p.Terms[len(bytes)]
		bytes = append(bytes, term.Prior+term.Deviation*departure[0])
	})
	return bytes, p.explained(heldOut, bytes), err
}

// drawBatch draws groups at random, until the next one's terms would not fit in a batch.
func drawBatch(groups []*group, encoded []learn.Encoded, random *rand.Rand) (batch []example) {
	for slots := 0; ; {
		x := example{group: groups[random.IntN(len(groups))]}
		slots += len(x.terms)
		if slots > learn.Batch {
			return batch
		}
		for _, term := range x.terms {
			x.Encoded = append(x.Encoded, encoded[term]...)
		}
		batch = append(batch, x)
	}
}

// huberLoss is the sum of Huber's loss over the misses of an example's equations.
func huberLoss(x example, departures, slopes []float64) {
	for _, e := range x.equations {
		floats.AddScaled(slopes, learn.HuberSlope(e.miss(departures), outlier), e.coefficients)
	}
}
