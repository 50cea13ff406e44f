package onnx

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
)

func open(t *testing.T, model []byte) *interp.Evaluator {
	g, err := Import(model, nil)
	require.NoError(t, err)
	program, err := optimize.Compile(g)
	require.NoError(t, err)
	return interp.New(program)
}

// evaluate runs a model of one float input, x, and one float output, y.
func evaluate(t *testing.T, ev *interp.Evaluator, x ...float32) ([]float32, error) {
	in, err := evaluator.Input[float32](ev, "x")
	require.NoError(t, err)
	require.Len(t, in, len(x))
	copy(in, x)
	y, err := evaluator.Output[float32](ev, "y")
	require.NoError(t, err)
	return y, ev.Evaluate()
}

// repeat is a loop that runs nodes, from "before" to "after", so many times.
func repeat(output, trips, start string, nodes ...[]byte) []byte {
	body := slices.Concat(input("i"), input("more"), input("before"), slices.Concat(nodes...), outputs("more", "after"))
	return useWith(output, "Loop", []string{trips, "", start}, attr("body", nested(attributeGraph, body)))
}

func function(name string, nodes ...[]byte) []byte {
	f := slices.Concat(texts(functionName, name), texts(functionInputs, "a"), texts(functionOutputs, "b"), texts(functionAttributes, "along"))
	for _, n := range nodes {
		f = append(f, nested(functionNodes, n)...)
	}
	return nested(modelFunctions, f)
}

func castTo(output, input string, typ int64) []byte {
	return useWith(output, "Cast", []string{input}, attr("to", numbers(attributeInt, typ)))
}

func TestResults(t *testing.T) {
	for name, test := range map[string]struct {
		model []byte
		x, y  []float32
	}{
		"a dynamic axis is 1, and action_ is dropped": {
			encodeModel(graphOf("y", input("action_x", -1, 2), use("y", "Neg", "action_x"))), []float32{1, 2}, []float32{-1, -2},
		},
		"an input with an initializer is a weight": {
			encodeModel(graphOf("y", input("x", 2), input("w", 2), reals("w", 3, 4), use("y", "Mul", "x", "w"))), []float32{1, 2}, []float32{3, 8},
		},
		"a loop sees the graph around it": {
			encodeModel(graphOf("y", input("x", 1), integers("n", 3), repeat("y", "n", "x", use("after", "Mul", "before", "x")))), []float32{2}, []float32{16},
		},
		"a function takes its caller's attributes": {
			encodeModel(graphOf("y", input("x", 1, 2), useWith("y", "Twice", []string{"x"}, attr("along", numbers(attributeInt, 1)))),
				function("Twice", nodeOf("b", "Concat", []string{"a", "a"}, attr("axis", texts(attributeReference, "along"))))),
			[]float32{1, 2}, []float32{1, 2, 1, 2},
		},
		"a sequence is taken apart": {
			encodeModel(graphOf("y", input("x", 3), integers("last", -1), use("s", "SplitToSequence", "x"), use("y", "SequenceAt", "s", "last"))),
			[]float32{1, 2, 3}, []float32{3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			y, err := evaluate(t, open(t, test.model), test.x...)
			require.NoError(t, err)
			assert.Equal(t, test.y, y)
		})
	}
}

func TestUnknownAxes(t *testing.T) {
	g, err := Import(encodeModel(graphOf("action_x", input("action_x", -1, 2, -1, 1), input("z", 3))), nil)
	require.NoError(t, err)
	assert.Equal(t, []int{2}, g.Inputs[0].UnknownAxes)
	assert.Empty(t, g.Inputs[1].UnknownAxes)
}

func TestIndexOutsideTable(t *testing.T) {
	ev := open(t, encodeModel(graphOf("y", input("x", 1), reals("table", 5, 6, 7), castTo("i", "x", 7), use("y", "Gather", "table", "i"))))
	y, err := evaluate(t, ev, -3)
	require.NoError(t, err)
	assert.Equal(t, []float32{5}, y)
	for _, index := range []float32{3, -4} {
		_, err = evaluate(t, ev, index)
		assert.ErrorContains(t, err, `"table"`)
	}
}

func TestSamplesFollowTheirDistributions(t *testing.T) {
	const n = 20000
	shape := attr("shape", numbers(attributeInts, n))
	below := func(y []float32, limit float32) float64 {
		return float64(len(slices.DeleteFunc(slices.Clone(y), func(y float32) bool { return !(y < limit) }))) / n
	}
	for name, test := range map[string]struct {
		nodes []byte
		x     []float32
		cdf   map[float32]float64
	}{
		"normal":  {useWith("y", "RandomNormal", nil, shape), make([]float32, 4), map[float32]float64{-2: 0.0228, -1: 0.1587, 0: 0.5, 0.5: 0.6915, 2: 0.9772}},
		"uniform": {useWith("y", "RandomUniform", nil, shape), make([]float32, 4), map[float32]float64{0: 0, 0.3: 0.3, 1: 1}},
		"categorical": {
			slices.Concat(useWith("c", "Multinomial", []string{"x"}, attr("sample_size", numbers(attributeInt, n))), castTo("y", "c", 1)),
			[]float32{100, -math.MaxFloat32, 100 + math.Ln2*2, float32(math.NaN())},
			map[float32]float64{1: 0.2, 2: 0.2, 3: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			y, err := evaluate(t, open(t, encodeModel(graphOf("y", input("x", 1, 4), test.nodes))), test.x...)
			require.NoError(t, err)
			for limit, p := range test.cdf {
				assert.InDelta(t, p, below(y, limit), 4*math.Sqrt(p*(1-p)/n), "below %v", limit)
			}
		})
	}
}

func TestNothingIsIgnored(t *testing.T) {
	one := numbers(attributeInt, 1)
	ml := texts(nodeDomain, mlDomain)
	x := []string{"x"}
	model := func(node []byte, more ...[]byte) []byte {
		return encodeModel(graphOf("y", input("x", 1, 2), node), more...)
	}
	negate := function("F", nodeOf("b", "Neg", []string{"a"}))
	future := nested(modelFunctions, texts(functionName, "F"), texts(functionInputs, "a"), texts(functionOutputs, "b"),
		nested(functionNodes, nodeOf("b", "Neg", []string{"a"})), nested(functionOpsets, numbers(opsetVersion, 77)))
	for want, model := range map[string][]byte{
		`(Relu): attribute "bogus" is not supported`:           model(useWith("y", "Relu", x, attr("bogus", one))),
		`(F): attribute "bogus" is not supported`:              model(useWith("y", "F", x, attr("bogus", one)), negate),
		`"broadcast" is not supported (the model has opset 6)`: model(useWith("y", "Add", []string{"x", "x"}, attr("broadcast", one)), opset("", 6)),
		`attribute "alpha" has a value of the wrong type`:      model(useWith("y", "Elu", x, attr("alpha", one))),
		`attribute "axis" must be one value`:                   model(useWith("y", "Softmax", x, attr("axis", numbers(attributeInts, 0, 1)))),
		`attribute "axis" refers to one of a function`:         model(useWith("y", "Softmax", x, attr("axis", texts(attributeReference, "a")))),
		`attribute "num_outputs" is [2]`:                       model(useWith("y", "Split", x, attr("num_outputs", numbers(attributeInt, 2)))),
		"both as an input and as an attribute":                 model(slices.Concat(integers("a", 0), useWith("y", "Squeeze", []string{"x", "a"}, attr("axes", one)))),
		"(Relu): its input 1 is not supported":                 model(use("y", "Relu", "x", "x")),
		"opset 99 is not supported":                            model(use("y", "Relu", "x"), opset("", 99)),
		"opset 77 is not supported":                            model(use("y", "F", "x"), future),
		"(Dropout): opset 6 is not supported":                  model(use("y", "Dropout", "x"), opset("ai.onnx", 6)),
		"Scaler): opset 6 is not supported":                    model(useWith("y", "Scaler", x, ml), opset(mlDomain, 6)),
		"which opset of ai.onnx.ml":                            model(useWith("y", "Scaler", x, ml)),
		"erf is not supported on double":                       model(slices.Concat(castTo("d", "x", 11), use("y", "Erf", "d"))),
		"train the classifier on whole numbers": model(useWith("y", "LinearClassifier", x, ml,
			attr("classlabels_strings", texts(attributeStrings, "no", "yes"))), opset(mlDomain, 1)),
	} {
		_, err := Import(model, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestUnsupportedOperatorsNameTheirNodes(t *testing.T) {
	nodes := useWith("y", "Det", []string{"x"}, texts(nodeName, "/head/Det"))
	for _, output := range []string{"a", "b", "c", "d", "e"} {
		nodes = append(nodes, use(output, "Unique", "x")...)
	}
	_, err := Import(encodeModel(graphOf("y", input("x", 1), nodes)), nil)
	assert.ErrorContains(t, err, `Det: node "/head/Det"`)
	assert.ErrorContains(t, err, `Unique: the node that gives "a", the node that gives "b", the node that gives "c" and 2 more`)
}

// BenchmarkDepth imports residual networks. The time for each operator should not depend on their number.
func BenchmarkDepth(b *testing.B) {
	for _, operators := range []int{2000, 20000} {
		parts := [][]byte{input("t0", 1, 4), integers("square", 4, 4)}
		const perBlock = 5
		for i := range operators / perBlock {
			name := func(prefix string) string { return fmt.Sprint(prefix, i) }
			parts = append(parts,
				reals(name("flat"), slices.Repeat([]float64{float64(i)}, 16)...),
				use(name("w"), "Reshape", name("flat"), "square"),
				use(name("product"), "MatMul", name("t"), name("w")),
				use(name("active"), "Relu", name("product")),
				use(name("squashed"), "Tanh", name("active")),
				use(fmt.Sprint("t", i+1), "Add", name("t"), name("squashed")))
		}
		model := encodeModel(graphOf(fmt.Sprint("t", operators/perBlock), parts...))
		b.Run(fmt.Sprint(operators), func(b *testing.B) {
			for b.Loop() {
				_, err := Import(model, nil)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*operators), "ns/operator")
		})
	}
}

// chain applies an operator n times, from tensor t0 to "y".
func chain(operator string, n int) (nodes []byte) {
	for i := range n {
		nodes = append(nodes, use(fmt.Sprint("t", i+1), operator, fmt.Sprint("t", i), fmt.Sprint("t", i))...)
	}
	return append(nodes, use("y", "Identity", fmt.Sprint("t", n))...)
}

func external(entries ...string) []byte {
	t := slices.Concat(texts(tensorName, "y"), numbers(tensorType, 1), numbers(tensorDims, 2), numbers(tensorIsExternal, 1))
	for entry := range slices.Chunk(entries, 2) {
		t = append(t, nested(tensorExternal, texts(entryKey, entry[0]), texts(entryValue, entry[1]))...)
	}
	return encodeModel(graphOf("y", nested(graphInitializers, t)))
}

func TestRefusals(t *testing.T) {
	x := input("x", 1)
	model := func(parts ...[]byte) []byte { return encodeModel(graphOf("y", parts...)) }
	deep := use("after", "Neg", "before")
	for range 20 {
		deep = repeat("after", "n", "before", deep)
	}
	for want, model := range map[string][]byte{
		"unsupported operators: NonZero, Unique, com.example.Magic (": model(x, use("a", "Unique", "x"), integers("n", 1),
			repeat("b", "n", "a", use("after", "NonZero", "before")), useWith("y", "Magic", nil, texts(nodeDomain, "com.example"))),
		`nothing defines tensor "y"`:      model(x, use("y", "Neg", "y")),
		"shapes [2] and [3] do not":       model(input("a", 2), input("b", 3), use("y", "Add", "a", "b")),
		"its shape must be constant":      model(x, castTo("s", "x", 7), use("y", "Reshape", "x", "s")),
		"number of trips must be const":   model(x, castTo("n", "x", 7), repeat("y", "n", "x", use("after", "Neg", "before"))),
		"truncated or corrupt":            model(x, use("y", "Neg", "x"))[:20],
		"takes 4000000 bytes":             model(nested(graphInitializers, texts(tensorName, "y"), numbers(tensorType, 1), numbers(tensorDims, 1000, 1000))),
		"past the end of w":               external("location", "w", "offset", "4"),
		`at offset "-4" of w`:             external("location", "w", "offset", "-4"),
		"past the limit of 16777216 elem": model(input("y", 1<<20, 1<<20)),
		"loop is past the limit of 4096":  model(x, repeat("y", "", "x", use("after", "Identity", "before"))),
		"nested past the limit of 16":     model(x, integers("n", 1), repeat("y", "n", "x", deep)),
		"subgraphs are nested":            encodeModel(graphOf("y", x, use("y", "F", "x")), function("F", nodeOf("b", "F", []string{"a"}))),
		"limit of 262144 primitive": model(x, integers("n", 4000),
			repeat("y", "n", "x", repeat("after", "n", "before", use("after", "Softplus", "before")))),
		"limit of 4194304 operators": model(x, integers("n", 4000),
			repeat("y", "n", "x", repeat("after", "n", "before", use("after", "Identity", "before")))),
		"the model's tensors hold": model(integers("n", 1<<24), use("t0", "ConstantOfShape", "n"), chain("Add", 100)),
		"the model's constants are past": model(x, integers("n", 2000, 2000), integers("zero", 0), use("m", "ConstantOfShape", "n"),
			use("p", "MatMul", "m", "m"), use("s", "ReduceMax", "p"), castTo("i", "s", 7), use("y", "Expand", "x", "i")),
		"one evaluation takes": model(input("t0", 2000, 2000), chain("MatMul", 1)),
	} {
		t.Run(want, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Import(model, map[string][]byte{"w": make([]byte, 8)})
			runtime.ReadMemStats(&after)
			assert.ErrorContains(t, err, want)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(400<<20))
		})
	}
}
