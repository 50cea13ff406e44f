package onnx

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/internal/model/nn/nntest"
)

// FuzzImport checks that any file gives an error or a graph that runs.
func FuzzImport(f *testing.F) {
	seeds, _ := filepath.Glob("../testdata/models/*/model.onnx")
	root := os.Getenv("ONNX_NODE_TESTS")
	if root != "" {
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
		g, err := Import(data, weights)
		if err == nil {
			nntest.Run(t, g)
		}
	})
}

var attributeTexts = []string{
	"SAME_UPPER", "SAME_LOWER", "bidirectional", "reverse", "reflect", "wrap", "edge", "linear", "add", "min", "LEAF", "HardSigmoid",
	"ij,jk", "...i,...i->...", "ii->i", "i...->i", "ab,bc,c->ca", "a..b", "i,i->ii", "......",
}

// lowerAnyOperator reaches the operators' own checks, which few mutated files do.
func lowerAnyOperator(t *rapid.T) {
	im := parse(encodeModel(nil))
	n := &node{operator: rapid.SampledFrom(slices.Sorted(maps.Keys(operators))).Draw(t, "operator"), attributes: map[string]*attribute{}}
	n.outputs = slices.Repeat([]string{"y"}, rapid.IntRange(0, 3).Draw(t, "outputs"))
	n.opset = rapid.SampledFrom([]int64{10, 21}).Draw(t, "opset")
	row := operators[n.operator]
	for _, name := range strings.Fields(row.attributes) {
		switch rapid.SampledFrom([]string{"absent", "ints", "ints", "floats", "strings"}).Draw(t, name) {
		case "ints":
			n.attributes[name] = &attribute{ints: rapid.SliceOfN(nntest.Ints, 0, 2).Draw(t, name)}
		case "floats":
			n.attributes[name] = &attribute{floats: rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, -2, math.NaN()}), 0, 4).Draw(t, name)}
		case "strings":
			n.attributes[name] = &attribute{strings: rapid.SliceOfN(rapid.SampledFrom(attributeTexts), 0, 1).Draw(t, name)}
		}
	}
	args := nntest.Operands(t, min(row.inputs, 8))
	n.inputs = make([]string, len(args))
	nntest.Lower(t, im.Builder, args, func() []*graph.Node {
		return (&op{importer: im, node: n, scope: &scope{}, Call: nn.Call{Args: args}}).evaluate()
	})
}

func TestAnyOperator(t *testing.T) { rapid.Check(t, lowerAnyOperator) }

func FuzzOperator(f *testing.F) { f.Fuzz(rapid.MakeFuzz(lowerAnyOperator)) }
