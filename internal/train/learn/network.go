package learn

// This file builds new networks out of the primitives of package graph. They are ordinary models,
// so they are trained, optimized and saved like any that was imported.

import (
	"math"
	"math/rand/v2"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Feature is an input of a new network, with a sample of the values that its elements take.
type Feature struct {
	spec.Spec
	Sample []float64
}

// An Architecture describes a new network, in the shape that the optimizer turns into table lookups:
// each feature goes through an [Embedding], and dense ReLU layers follow.
type Architecture struct {
	Buckets int   // the most quantiles of one feature
	Hidden  []int // the widths of the layers
	Outputs int
	// Candidates is above 1 for a choice among that many things. A feature of that length then
	// describes each candidate, and the layers score them one by one.
	Candidates int
}

// Mask names the feature that is 0 for each candidate that may not be chosen.
const Mask = "mask"

// Build returns a graph with the features that vary as its inputs and no outputs yet, and the
// network's result, of shape [candidates, outputs]. It fails as the functions of package graph do.
func (a Architecture) Build(features []Feature, random *rand.Rand) (*graph.Graph, *graph.Node) {
	g := new(graph.Graph)
	rows := max(1, a.Candidates)
	var parts []*graph.Node
	var mask *graph.Node
	for _, f := range features {
		if f.Name == Mask && rows > 1 {
			mask = graph.Reshape(AddInput(g, f.Spec), rows, 1)
			continue
		}
		embedding := NewEmbedding(f, a.Buckets)
		if len(embedding.boundaries) == 0 {
			continue // it never varies
		}
		part := embedding.Apply(AddInput(g, f.Spec))
		if f.Len() == rows {
			parts = append(parts, graph.Reshape(part, rows, embeddingWidth))
		} else {
			parts = append(parts, graph.Broadcast(graph.Reshape(part, 1, part.Len()), rows, part.Len()))
		}
	}
	if len(parts) == 0 {
		graph.Failf("no feature varies, so there is nothing to learn from")
	}
	x := graph.Concat(1, parts...)
	x = ApplyLayers(NewLayers(x.Dim(-1), a.Hidden, a.Outputs, random), x)
	if mask != nil {
		x = graph.Select(mask, x, x.Scalar(-math.MaxFloat32))
	}
	return g, x
}

// A Layer is a dense layer, with no activation. Its nodes are constants, which several graphs may share.
type Layer struct{ Weights, Biases *graph.Node }

// NewLayer returns a layer with random weights, which multiply the deviation of their inputs by about gain.
func NewLayer(inputs, outputs int, gain float64, random *rand.Rand) Layer {
	weights := make([]float32, inputs*outputs)
	for i := range weights {
		weights[i] = float32((2*random.Float64() - 1) * gain * math.Sqrt(3/float64(inputs)))
	}
	return Layer{graph.ConstOf(weights, inputs, outputs), graph.ConstOf(make([]float32, outputs), outputs)}
}

// Apply returns the layer's result for each row of x.
func (l Layer) Apply(x *graph.Node) *graph.Node {
	return graph.Add(graph.MatMul(x, l.Weights), l.Biases)
}

// NewLayers returns hidden layers of the given widths, and then an output layer.
func NewLayers(inputs int, hidden []int, outputs int, random *rand.Rand) []Layer {
	var layers []Layer
	for _, width := range hidden {
		layers = append(layers, NewLayer(inputs, width, 1, random))
		inputs = width
	}
	const outputGain = 0.1 // so that training starts near indifference
	return append(layers, NewLayer(inputs, outputs, outputGain, random))
}

// ApplyLayers applies layers in turn, with a ReLU between each and the next.
func ApplyLayers(layers []Layer, x *graph.Node) *graph.Node {
	for i, layer := range layers {
		if i > 0 {
			x = graph.Max(x, x.Scalar(0))
		}
		x = layer.Apply(x)
	}
	return x
}

// Sinh returns unit·sinh(x). As a network's last step, it lets small changes in x span many orders of magnitude.
func Sinh(x *graph.Node, unit float64) *graph.Node {
	const limit = 40 // far from overflow
	e := graph.Unary(graph.OpExp, graph.Clamp(x, -limit, limit))
	return graph.Mul(graph.Sub(e, graph.Div(e.Scalar(1), e)), e.Scalar(unit/2))
}

// AddInput makes a feature an input of g.
func AddInput(g *graph.Graph, feature spec.Spec) *graph.Node {
	x := graph.Input(feature.Name, feature.Type, feature.Shape...)
	g.Inputs = append(g.Inputs, graph.Port{Named: spec.Named{Name: feature.Name, Spec: feature}, Node: x})
	return x
}

// AddOutput appends an output to g, under the tensor name that TensorFlow would give it.
func AddOutput(g *graph.Graph, name string, n *graph.Node) {
	s := spec.Spec{Name: "StatefulPartitionedCall", Type: n.Type, Port: len(g.Outputs), Shape: n.Shape}
	g.Outputs = append(g.Outputs, graph.Port{Named: spec.Named{Name: name, Spec: s}, Node: n})
}
