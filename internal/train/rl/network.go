package rl

// This file builds the networks of an agent and of a teacher, and turns logged decisions into their examples.

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// A network scores the slots of a decision; see [layout].
//
// Each feature goes in twice: smoothly, so that what is learned of one value carries over to its
// neighbours, and through a learned table, for features that are really names, such as an opcode.
// Dense layers follow. A linear shortcut from the smooth inputs to the scores goes around them.
//
// There are two graphs over the same weights. The one that is trained scores a single slot, so that no time
// goes on masked candidates. The one that a compiler runs takes a whole row.
type network struct {
	*learn.Learner
	layout *layout

	tables   []*learn.Embedding // for each input; nil for a binary one
	layers   []learn.Layer
	shortcut learn.Layer
}

// newNetwork returns a network with random weights. It fails as the functions of package graph do.
func (l *layout) newNetwork(hidden []int, outputs int, random *rand.Rand) *network {
	n := &network{layout: l}
	g := new(graph.Graph)
	var features []*graph.Node
	for _, in := range l.inputs {
		features = append(features, graph.Reshape(learn.AddInput(g, in.Spec), 1, in.Len()))
		var table *learn.Embedding
		if !in.isBinary() {
			table = learn.NewEmbedding(in.Feature, in.buckets())
		}
		n.tables = append(n.tables, table)
	}
	smooth, all := n.embed(features, 1)
	n.layers = learn.NewLayers(all.Dim(-1), hidden, outputs, random)
	n.shortcut = learn.NewLayer(smooth.Dim(-1), outputs, 0, random)

	scores := n.score(smooth, all)
	learn.AddOutput(g, "scores", scores)
	n.Learner = learn.NewFor(g, scores, l.slotSpecs())
	// One row of a table must move far to change a score, and sees only a few of the samples.
	const tableRate = 8
	for _, table := range n.tables {
		if table != nil {
			n.ScaleRate(table.Table, tableRate)
		}
	}
	return n
}

// embed returns the smooth inputs of some slots, and all of their inputs. A feature has a row for each slot, or one for all.
func (n *network) embed(features []*graph.Node, slots int) (smooth, all *graph.Node) {
	var smoothParts, tableParts []*graph.Node
	for i, x := range features {
		part := n.layout.inputs[i].smooth(x)
		smoothParts = append(smoothParts, graph.Broadcast(part, slots, part.Dim(-1)))
		if n.tables[i] != nil {
			part = n.tables[i].Apply(x)
			width := part.Len() / x.Dim(0)
			tableParts = append(tableParts, graph.Broadcast(graph.Reshape(part, x.Dim(0), width), slots, width))
		}
	}
	smooth = graph.Concat(1, smoothParts...)
	return smooth, graph.Concat(1, append(tableParts, smooth)...)
}

func (n *network) score(smooth, all *graph.Node) *graph.Node {
	return graph.Add(learn.ApplyLayers(n.layers, all), n.shortcut.Apply(smooth))
}

// model returns the network, with its present weights, as a model of a whole row.
// Output turns the scores, of shape [1, options], into the model's result. A masked candidate has the lowest score.
func (n *network) model(output func(scores *graph.Node) *graph.Node) *graph.Graph {
	l, g := n.layout, new(graph.Graph)
	var features []*graph.Node
	for _, in := range l.inputs {
		switch {
		case !in.column.Found():
			indices := make([]int32, l.candidates)
			for i := range indices {
				indices[i] = int32(i)
			}
			features = append(features, graph.ConstOf(indices, l.candidates, 1))
		case in.perCandidate:
			features = append(features, graph.Reshape(learn.AddInput(g, in.column.Spec), l.candidates, in.Len()))
		default:
			features = append(features, graph.Reshape(learn.AddInput(g, in.column.Spec), 1, in.Len()))
		}
	}
	scores := n.score(n.embed(features, l.candidates))
	scores = graph.Reshape(scores, 1, scores.Len())
	if l.schema.Mask.Found() {
		mask := graph.Reshape(learn.AddInput(g, l.schema.Mask.Spec), 1, l.candidates)
		scores = graph.Select(mask, scores, scores.Scalar(-math.MaxFloat32))
	}
	learn.AddOutput(g, l.schema.Point.Decision.Name, output(scores))
	return n.Update(g)
}

// A sample is a decision in the form that networks take. All the networks of one layout take the same.
type sample struct {
	episode.Decision
	learn.Encoded
	action action
	slots  int

	logProb   float64   // of the action, under the policy that took it
	behaviour []float64 // the probability of each option under that policy, where it has to be estimated
	advantage float64
	cluster   int // in a teacher, the number of the set of decisions whose returns may share rewards with this one's
}

// encode returns as samples those decisions that leave a choice, and where the choice was a legal one.
func (n *network) encode(decisions []episode.Decision, actions actions) (samples []*sample) {
	l := n.layout
	var slot []byte
	for _, d := range decisions {
		legal := l.legal(d.Row)
		label := l.schema.Label.Value(d.Row)
		if len(legal) > learn.Batch {
			legal = shortlist(legal, int(label))
		}
		action, ok := actions.parse(label, legal)
		if !ok {
			continue
		}
		s := &sample{Decision: d, action: action, slots: len(legal)}
		for _, candidate := range legal {
			slot = l.appendSlot(slot[:0], d.Row, candidate)
			s.Encoded = append(s.Encoded, n.Encode(slot)...)
		}
		samples = append(samples, s)
	}
	return samples
}

// shortlist thins out more candidates than fit in a batch, evenly, and keeps the one that was chosen.
func shortlist(legal []int, chosen int) []int {
	kept := make([]int, learn.Batch)
	for i := range kept {
		kept[i] = legal[i*len(legal)/learn.Batch]
	}
	if slices.Contains(legal, chosen) && !slices.Contains(kept, chosen) {
		kept[0] = chosen
	}
	return kept
}

// A loss is given a sample's scores, slot after slot.
type loss = learn.Loss[*sample]

// descent returns the descent of the network's weights down the mean of a loss.
func (n *network) descent(f loss) learn.Descent[*sample] {
	const weightDecay = 0.01
	return learn.Descent[*sample]{Learner: n.Learner, Loss: f, WeightDecay: weightDecay, Averages: true}
}

// fit trains the network from scratch on a fixed set of samples.
func (n *network) fit(ctx context.Context, samples []*sample, random *rand.Rand, f loss) error {
	const (
		leastBatch            = 64
		passes                = 15
		leastSteps, mostSteps = 200, 1200
		peakRate              = 0.005
	)
	slots := 0
	for _, s := range samples {
		slots += s.slots
	}
	batchSize := max(leastBatch, learn.Batch*len(samples)/slots) // as many as fill the tape
	steps := min(leastSteps+passes*len(samples)/batchSize, mostSteps)
	batch := make([]*sample, batchSize)
	return n.descent(f).Fit(ctx, steps, peakRate, func(int) []*sample {
		for i := range batch {
			batch[i] = samples[random.IntN(len(samples))]
		}
		return batch
	})
}
