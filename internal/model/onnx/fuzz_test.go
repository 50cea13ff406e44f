package onnx

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn/nntest"
)

// FuzzImport checks that any file gives an error or a graph that runs.
func FuzzImport(f *testing.F) {
	seeds, _ := filepath.Glob("../testdata/models/*/model.onnx")
	if root := os.Getenv("ONNX_NODE_TESTS"); root != "" {
		more, _ := filepath.Glob(root + "/*/model.onnx")
		seeds = append(seeds, more...)
	}
	for _, path := range seeds {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(data)
	}
	weights := map[string][]byte{"model.onnx.data": make([]byte, 1<<12)}
	f.Fuzz(func(t *testing.T, data []byte) {
		ExternalFiles(data)
		if g, err := Import(data, weights); err == nil {
			nntest.Run(t, g)
		}
	})
}

var attributeNames = []string{
	"activation_alpha", "activations", "allowzero", "alpha", "auto_pad", "axes", "axis", "batch_axis", "batch_dims", "beta",
	"ceil_mode", "clip", "count_include_pad", "dilations", "direction", "dtype", "end", "equation", "exclusive", "fmod", "group",
	"input_forget", "interleaved", "is_causal", "k", "keepdims", "kernel_shape", "kv_num_heads", "layout", "linear_before_reset",
	"mode", "new_axis", "num_groups", "num_heads", "output_padding", "output_shape", "pads", "perm", "q_num_heads", "reduction",
	"reverse", "rotary_embedding_dim", "sample_size", "select_last_index", "shape", "split", "start", "strides", "time_axis", "to",
	"transA", "transB", "value_floats", "value_int", "value_ints",
}

var attributeTexts = []string{
	"SAME_UPPER", "SAME_LOWER", "bidirectional", "reverse", "reflect", "wrap", "edge", "linear", "add", "min", "HardSigmoid",
	"ij,jk", "...i,...i->...", "ii->i", "i...->i", "ab,bc,c->ca", "a..b", "i,i->ii", "......",
}

// lowerAnyOperator reaches the operators' own checks, which few mutated files do.
func lowerAnyOperator(t *rapid.T) {
	im := parse(encodeModel(nil))
	im.opset = rapid.SampledFrom([]int64{11, 21}).Draw(t, "opset")
	n := &node{operator: rapid.SampledFrom(slices.Sorted(maps.Keys(operators))).Draw(t, "operator"), attributes: map[string]*attribute{}}
	n.outputs = slices.Repeat([]string{"y"}, rapid.IntRange(0, 3).Draw(t, "outputs"))
	for _, name := range rapid.SliceOfN(rapid.SampledFrom(attributeNames), 0, 30).Draw(t, "attributes") {
		n.attributes[name] = &attribute{
			ints:    rapid.SliceOfN(nntest.Ints, 0, 2).Draw(t, name),
			floats:  []float64{rapid.SampledFrom([]float64{0, 1, -2, math.NaN()}).Draw(t, name)},
			strings: rapid.SliceOfN(rapid.SampledFrom(attributeTexts), 0, 1).Draw(t, name),
		}
	}
	args := nntest.Operands(t, 8)
	n.inputs = make([]string, len(args))
	nntest.Lower(t, im.Builder, args, func() []*graph.Node {
		return (&op{importer: im, node: n, scope: &scope{}, args: args}).evaluate()
	})
}

func TestAnyOperator(t *testing.T) { rapid.Check(t, lowerAnyOperator) }

func FuzzOperator(f *testing.F) { f.Fuzz(rapid.MakeFuzz(lowerAnyOperator)) }
