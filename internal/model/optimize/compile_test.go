package optimize

import (
	"crypto/sha256"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/graph/graphtest"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// reference evaluates g node by node. It takes the transcendental functions
// from the kernels, whose own tests hold them to the math package.
func reference(g *graph.Graph, inputs []graph.Value) (outputs []graph.Value, err error) {
	defer graph.Recover(&err)
	values := make(map[*graph.Node]*graph.Node)
	for i, in := range g.Inputs {
		values[in.Node] = graph.Const(in.Node.Type, inputs[i], in.Node.Shape...)
	}
	for _, out := range g.Rewrite(func(n *graph.Node) *graph.Node {
		if n.Op == graph.OpInput {
			return values[n]
		}
		return fold(n)
	}).Outputs {
		outputs = append(outputs, out.Node.Value)
	}
	return outputs, nil
}

func run(ev *interp.Evaluator, inputs []graph.Value) (outputs []graph.Value, err error) {
	for i, in := range ev.Inputs() {
		copy(in.Bytes(), inputs[i].Encode(in.Spec().Type))
	}
	err = ev.Evaluate()
	for _, out := range ev.Outputs() {
		outputs = append(outputs, graph.Decode(out.Spec().Type, out.Bytes()))
	}
	return outputs, err
}

// difference describes the first element that differs. Any NaN equals any other, and -0 equals 0.
func difference(want, got []graph.Value) string {
	for i, w := range want {
		for j := range w.Len() {
			a, b := w.Float(j), got[i].Float(j)
			if a != b && (a == a || b == b) || w.Ints != nil && w.Ints[j] != got[i].Ints[j] {
				return fmt.Sprintf("output %d, element %d: got %v, want %v", i, j, b, a)
			}
		}
	}
	return ""
}

func TestEachPassKeepsResults(t *testing.T) {
	changes := make(map[string]int)
	for seed := range uint64(250) {
		source := graphtest.New(seed)
		g := source.Graph()
		inputs := source.Inputs(g)
		want, err := reference(g, inputs)
		if err != nil {
			continue
		}
		for _, p := range passes {
			before := g
			g = g.Rewrite(p.rule())
			got, err := reference(g, inputs)
			require.NoError(t, err)
			require.Empty(t, difference(want, got), "seed %d, pass %s on\n%v", seed, p.name, before)
			if g.String() != before.String() {
				changes[p.name]++
			}
		}
	}
	for _, p := range passes {
		assert.Greater(t, changes[p.name], 5, "the graphs hardly exercise %s", p.name)
	}
}

// checkProgram holds the optimized form of a random graph to the reference.
func checkProgram(t *testing.T, seed uint64) {
	source := graphtest.New(seed)
	g := source.Graph()
	p, compileErr := Compile(g)
	if compileErr != nil { // a constant index is out of range
		_, err := reference(g, source.Inputs(g))
		require.Error(t, err, "seed %d: %v", seed, compileErr)
		return
	}
	p, err := interp.Decode(p.Encode())
	require.NoError(t, err)
	ev := fenced(t, p)
	for range 4 {
		inputs := source.Inputs(g)
		got, err := run(ev, inputs)
		// An error may be optimized away with a value that does not depend on it.
		if want, refErr := reference(g, inputs); refErr == nil {
			require.NoError(t, err, "seed %d", seed)
			if d := difference(want, got); d != "" {
				t.Fatalf("seed %d: %s\n%v\n%v", seed, d, g, p)
			}
		}
	}
}

func TestProgramsMatchTheReference(t *testing.T) {
	for seed := range uint64(1000) {
		checkProgram(t, seed)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(checkProgram)
}

// Every CPU, GOAMD64 level and build tag must log the same digest, which CI compares.
// The inputs are not tamed here, so each rounding and the order of each sum count.
func TestSameBitsEverywhere(t *testing.T) {
	digest := sha256.New()
	for seed := range uint64(300) {
		source := graphtest.New(seed)
		g := source.Graph().Rewrite(func(n *graph.Node) *graph.Node {
			if n.Op == graph.OpRound {
				return graph.Mul(n.Args[0], n.Scalar(0.3))
			}
			return n
		})
		p, err := Compile(g)
		if err != nil {
			continue
		}
		inputs := source.Inputs(g)
		first, err := run(interp.New(p), inputs)
		if err != nil {
			continue
		}
		used := interp.New(p)
		run(used, source.Inputs(g))
		again, _ := run(used, inputs)
		require.Equal(t, fmt.Sprint(first), fmt.Sprint(again), "seed %d depends on an earlier row", seed)
		fmt.Fprint(digest, first)
	}
	t.Logf("digest %x", digest.Sum(nil))
}

func graphOf(output *graph.Node, inputs ...*graph.Node) *graph.Graph {
	port := func(n *graph.Node) graph.Port {
		return graph.Port{Named: spec.Named{Name: n.Name, Spec: spec.Spec{Type: n.Type, Shape: n.Shape}}, Node: n}
	}
	g := &graph.Graph{Outputs: []graph.Port{port(output)}}
	for _, in := range inputs {
		g.Inputs = append(g.Inputs, port(in))
	}
	return g
}

func ones(shape ...int) *graph.Node { return graph.Broadcast(graph.Scalar(spec.Float32, 1), shape...) }

func TestFusion(t *testing.T) {
	a, b := graph.Input("a", spec.Int64, 1, 1), graph.Input("b", spec.Int64, 1, 1)
	rows, mask := graph.Input("rows", spec.Float32, 33, 1), graph.Input("mask", spec.Int64, 33, 1)
	normalize := func(x *graph.Node, boundaries ...float32) *graph.Node {
		rank := graph.Clamp(graph.Cast(graph.Bucketize(x, boundaries), spec.Float32), -math.MaxFloat32, math.MaxFloat32)
		return graph.Concat(1, rank, graph.Mul(rank, rank))
	}
	zscore := func(x *graph.Node, mean float64) *graph.Node {
		return graph.Sub(graph.Cast(x, spec.Float32), graph.Scalar(spec.Float32, mean))
	}
	network := func(features ...*graph.Node) *graph.Node {
		x := graph.Concat(1, features...)
		x = graph.Add(graph.MatMul(x, ones(x.Dim(1), 40)), ones(40))
		return graph.MatMul(graph.Max(x, x.Scalar(0)), ones(40, 1))
	}
	for want, output := range map[string]*graph.Node{
		"1: float[1 1] = network: dense 0×40 + 2 lookups relu, dense 40×1\n": network(normalize(a, 0, 0, 5), normalize(b, 1, 2), ones(1, 3)),

		"1: float[1 1] = network: 1 feature, dense 2×40 relu, dense 40×1\n": network(normalize(a, 0, 1e6)),

		"1: float[1 1] = network: 2 features, dense 2×40 relu, dense 40×1\n": network(zscore(a, 1), zscore(b, 2)),

		"1: float[1 2] = convert int64_t\n2: float[1 2] = map sub, tanh\n3: float[1 1] = network: dense 2×40 relu, dense 40×1\n": network(
			graph.Unary(graph.OpTanh, zscore(a, 1)), graph.Unary(graph.OpTanh, zscore(b, 2))),

		"1: float[1 33] = map largest, sub, exp, sum, div\n": nn.Softmax(graph.Reshape(rows, 1, 33)),

		"1: float[33 1] = network on 33 rows, but not masked ones: 1 feature, dense 2×40 relu, dense 40×1\n" +
			"2: float[33 1] = convert int64_t\n3: float[33 1] = map select\n": graph.Select(mask, network(normalize(rows, 0.5)), ones()),

		"1: int64_t[1] = argmax\n": graph.Clamp(graph.Reduce(graph.OpArgMax, graph.Reshape(rows, 1, 33)), 0, 32),
	} {
		p, err := Compile(graphOf(output, a, b, rows, mask))
		require.NoError(t, err)
		assert.Equal(t, want, p.String())
		ev := interp.New(p)
		assert.Zero(t, testing.AllocsPerRun(10, func() { ev.Evaluate() }))
	}
}

func TestMoreBoundariesThanAColumnHolds(t *testing.T) {
	for _, n := range []int{kernels.MaxColumnBoundaries, kernels.MaxColumnBoundaries + 1} {
		boundaries := make([]float32, n)
		for i := range boundaries {
			boundaries[i] = float32(i)
		}
		x := graph.Input("x", spec.Float32, 1, 1)
		p, err := Compile(graphOf(graph.MatMul(graph.Cast(graph.Bucketize(x, boundaries), spec.Float32), ones(1, 1)), x))
		require.NoError(t, err)
		for _, bucket := range []float64{0, 1, 1025, float64(n - 1), float64(n)} {
			got, err := run(interp.New(p), []graph.Value{{Floats: []float64{bucket - 0.5}}})
			require.NoError(t, err)
			assert.Equal(t, []float64{bucket}, got[0].Floats)
		}
	}
}

func TestBuffersAreReused(t *testing.T) {
	input := graph.Input("x", spec.Float32, 32, 32)
	x := input
	for range 100 {
		x = graph.Transpose(graph.Unary(graph.OpTanh, x), 1, 0)
	}
	p, err := Compile(graphOf(x, input))
	require.NoError(t, err)
	assert.Len(t, p.Calls, 200)
	assert.Less(t, p.Size, 5*4*input.Len())
}

func TestIndexOutsideATable(t *testing.T) {
	id := graph.Input("id", spec.Int32, 1)
	p, err := Compile(graphOf(graph.MatMul(graph.Take(ones(7, 4), id, 0, "stages"), ones(4, 40)), id))
	require.NoError(t, err)
	for _, i := range []int64{-1, 7} {
		_, err := run(interp.New(p), []graph.Value{{Ints: []int64{i}}})
		assert.EqualError(t, err, fmt.Sprintf("index %d is outside stages, which has 7 rows", i))
	}
}

func TestSampling(t *testing.T) {
	const n = 10000
	p, err := Compile(graphOf(graph.Random(n)))
	require.NoError(t, err)
	require.True(t, p.Random)
	ev := interp.New(p)
	draw := func() []float64 {
		out, err := run(ev, nil)
		require.NoError(t, err)
		return out[0].Floats
	}
	first, second := draw(), draw()
	ev.Seed(0)
	assert.Equal(t, first, draw())
	ev.Seed(1)
	assert.NotEqual(t, first, draw())
	assert.NotEqual(t, first, second)
	var tenths [10]int
	for _, x := range first {
		tenths[int(10*x)]++
	}
	for _, count := range tenths {
		assert.InDelta(t, n/10, count, 120) // four deviations
	}
}

func TestLimits(t *testing.T) {
	x := graph.Input("x", spec.Float32, 1)
	wide := graph.Broadcast(x, 4096, 4096)
	_, err := Compile(graphOf(graph.Mul(wide, wide), x))
	assert.ErrorContains(t, err, "elements for each decision, and the limit is")
	square := graph.Broadcast(x, 2048, 2048)
	_, err = Compile(graphOf(graph.MatMul(square, square), x))
	assert.ErrorContains(t, err, "multiplies 8589934592 times")
}
