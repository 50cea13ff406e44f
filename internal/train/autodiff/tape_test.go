package autodiff

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

type node = *graph.Node

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	var random *rand.Rand
	weights := func(shape ...int) node {
		w := make([]float32, graph.Product(shape))
		for i := range w {
			w[i] = float32(random.NormFloat64() / 2)
		}
		return graph.ConstOf(w, shape...)
	}
	unary := func(op graph.Op) func(x, h node) node {
		return func(_, h node) node { return graph.Unary(op, h) }
	}
	positive := func(h node) node { return graph.Add(graph.Mul(h, h), h.Scalar(0.5)) }
	binary := func(op graph.Op) func(x, h node) node {
		return func(x, h node) node { return graph.Binary(op, h, positive(graph.MatMul(x, weights(3, 1)))) }
	}
	buckets := func(x node) node { return graph.Bucketize(x, []float32{-0.5, 0.5}) }

	// Each case builds on an input x[2, 3] and a dense layer h[2, 4].
	for name, build := range map[string]func(x, h node) node{
		"abs": unary(graph.OpAbs), "exp": unary(graph.OpExp), "tanh": unary(graph.OpTanh), "erf": unary(graph.OpErf),
		"add": binary(graph.OpAdd), "sub": binary(graph.OpSub), "mul": binary(graph.OpMul), "div": binary(graph.OpDiv),
		"min": binary(graph.OpMin), "max": binary(graph.OpMax),
		"sqrt":    func(_, h node) node { return graph.Unary(graph.OpSqrt, positive(h)) },
		"log":     func(_, h node) node { return graph.Unary(graph.OpLog, positive(h)) },
		"floor":   func(_, h node) node { return graph.Mul(h, graph.Unary(graph.OpFloor, h)) },
		"select":  func(_, h node) node { return graph.Select(graph.Less(h, h.Scalar(0)), positive(h), h) },
		"scale":   func(_, h node) node { return graph.Mul(h, weights(4)) },
		"sum":     func(_, h node) node { return graph.Reduce(graph.OpSum, h) },
		"largest": func(_, h node) node { return graph.Reduce(graph.OpLargest, h) },
		"views": func(x, h node) node {
			return graph.MatMul(graph.Reshape(graph.Concat(1, graph.Slice(h, 1, 3, 2, -2), x), 5, 2), h)
		},
		"transposed weights":  func(_, h node) node { return graph.MatMul(h, graph.Transpose(weights(2, 4), 1, 0)) },
		"weights on the left": func(_, h node) node { return graph.MatMul(weights(3, 2), h) },
		"batched matmul":      func(_, h node) node { return graph.MatMul(graph.Reshape(h, 2, 2, 2), weights(2, 2, 3)) },
		"embedding":           func(x, _ node) node { return graph.Gather(weights(3, 2), buckets(x)) },
		"gather results":      func(x, h node) node { return graph.Gather(h, buckets(x)) },
	} {
		t.Run(name, func(t *testing.T) {
			random = rand.New(rand.NewPCG(3, 4))
			x := graph.Input("x", spec.Float32, 2, 3)
			y := build(x, graph.Add(graph.MatMul(x, weights(3, 4)), weights(4)))
			g := Fold(&graph.Graph{Inputs: []graph.Port{{Node: x}}, Outputs: []graph.Port{{Node: y}}})
			checkGradient(t, g, []graph.Value{weights(6).Value, weights(6).Value}, weights(y.Len()).Value.Floats)
		})
	}
}

// checkGradient compares the tape with the reference evaluator on the loss Σ mix·y over a batch.
func checkGradient(t *testing.T, g *graph.Graph, batch []graph.Value, mix []float64) {
	tape, err := New(g.Outputs[0].Node, len(batch))
	require.NoError(t, err)
	eval := func(g *graph.Graph, x graph.Value) graph.Value {
		outputs, err := g.Eval([]graph.Value{x}, nil)
		require.NoError(t, err)
		return outputs[0]
	}
	for b, x := range batch {
		lanes := tape.Inputs
		for _, n := range tape.Frontier {
			v := eval(&graph.Graph{Inputs: g.Inputs, Outputs: []graph.Port{{Node: n}}}, x)
			for i := range v.Len() {
				lanes[i].Value[b] = float32(v.Float(i))
			}
			lanes = lanes[v.Len():]
		}
	}
	tape.Forward()
	for b, x := range batch {
		for i, want := range eval(g, x).Floats {
			assert.InDelta(t, want, tape.Outputs[i].Value[b], 1e-5)
			tape.Outputs[i].Grad[b] += float32(mix[i])
		}
	}
	tape.Backward()

	const h = 1.0 / 512
	lossAt := func(i int, shift float32) (loss float64) {
		defer func(w float32) { tape.Weights[i] = w }(tape.Weights[i])
		tape.Weights[i] += shift
		for _, x := range batch {
			for j, y := range eval(tape.Update(g), x).Floats {
				loss += mix[j] * y
			}
		}
		return loss
	}
	for i, got := range tape.Grad {
		assert.InDelta(t, (lossAt(i, h)-lossAt(i, -h))/(2*h), got, 2e-3, "weight %d", i)
	}
	assert.NotEqual(t, make([]float32, len(tape.Grad)), tape.Grad)
}

func TestRefusesWhatItCannotTrain(t *testing.T) {
	x := graph.Input("x", spec.Float32, 1, 1)
	_, err := New(graph.Mul(x, x.Scalar(2)), 1)
	assert.ErrorContains(t, err, "no float32 weights")

	quantized := graph.Cast(graph.MatMul(x, graph.ConstOf([]float32{1}, 1, 1)), spec.Int8)
	_, err = New(graph.Cast(quantized, spec.Float32), 1)
	assert.ErrorContains(t, err, "only float32 models")
}
