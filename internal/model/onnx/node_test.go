package onnx

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
)

// nodeTestsPassed is how many of ONNX 1.21's node tests pass. The manual quotes it.
const nodeTestsPassed = 1097

// disputed is the test whose answer is neither ONNX Runtime's nor that of the specification's text.
// It aligns the corners to a size that is not whole.
const disputed = "test_resize_downsample_scales_linear_align_corners"

// statedLimits are the reasons for which a node test may be refused.
var statedLimits = []string{"not supported", "unsupported operators", "only tensors", "training mode"}

// TestNodes runs ONNX's own tests of single operators, from the folder backend/test/data/node
// of its Python package. Each either passes, optimized and on the interpreter, or is refused.
func TestNodes(t *testing.T) {
	root := os.Getenv("ONNX_NODE_TESTS")
	if root == "" {
		t.Skip("ONNX_NODE_TESTS does not name ONNX's node tests")
	}
	cases, err := os.ReadDir(root)
	require.NoError(t, err)
	outcomes := make(map[string]int)
	for _, c := range cases {
		if c.Name() == disputed {
			continue
		}
		t.Run(c.Name(), func(t *testing.T) { outcomes[runNodeTest(t, filepath.Join(root, c.Name()))]++ })
	}
	t.Log(outcomes)
	assert.Equal(t, nodeTestsPassed, outcomes["passed"])
}

func readAll(t *testing.T, pattern string) (contents [][]byte) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		contents = append(contents, data)
	}
	return contents
}

// importWithConstants makes the last inputs constant, one by one, until every shape is known.
func importWithConstants(model []byte, inputs [][]byte) (g *graph.Graph, err error) {
	for variable := len(inputs); variable >= 0; variable-- {
		func() {
			err = nil
			defer graph.Recover(&err)
			im := parse(model)
			for i, name := range im.main.inputs[variable:] {
				im.main.constants[name] = im.parseTensor(inputs[variable+i])
			}
			im.main.inputs = im.main.inputs[:variable]
			g = im.lower(nil)
		}()
		if err == nil || !strings.Contains(err.Error(), "must be constant") {
			break
		}
	}
	return g, err
}

func runNodeTest(t *testing.T, dir string) (outcome string) {
	model, inputs := readAll(t, dir+"/model.onnx")[0], readAll(t, dir+"/test_data_set_0/input_*.pb")
	g, err := importWithConstants(model, inputs)
	if err != nil {
		for _, limit := range statedLimits {
			if strings.Contains(err.Error(), limit) {
				t.Log(err)
				return limit
			}
		}
		t.Fatal(err)
	}
	program, err := optimize.Compile(g)
	require.NoError(t, err)
	if program.Random {
		return "random"
	}
	im, ev := parse(model), interp.New(program)
	for i, port := range ev.Inputs() {
		x := im.constant(im.parseTensor(inputs[i]))
		copy(port.Bytes(), x.Value.Encode(x.Type))
	}
	require.NoError(t, ev.Evaluate())
	outputs := readAll(t, dir+"/test_data_set_0/output_*.pb")
	require.Len(t, ev.Outputs(), len(outputs))
	for i, port := range ev.Outputs() {
		want, got := im.constant(im.parseTensor(outputs[i])), g.Outputs[i].Node
		require.Equal(t, want.Type, got.Type)
		require.Equal(t, append([]int{}, want.Shape...), append([]int{}, got.Shape...))
		require.True(t, logfile.Match(want.Type, want.Value.Encode(want.Type), port.Bytes()),
			"output %d is %.200s, not %.200s", i, port.Spec().Text(port.Bytes()), port.Spec().Text(want.Value.Encode(want.Type)))
	}
	return "passed"
}
