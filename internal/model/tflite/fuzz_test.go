package tflite

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn/nntest"
	"github.com/mlpolicy/mlpolicy/spec"
)

// FuzzImport checks that any file gives an error or a graph that runs.
func FuzzImport(f *testing.F) {
	seeds, _ := filepath.Glob("../testdata/*/*/model.tflite")
	for _, path := range append(seeds, "../../../testdata/models/go-default/model.tflite") {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		g, err := Import(data)
		if err == nil {
			nntest.Run(t, g)
		}
	})
}

func anyTensor(t *rapid.T, typ spec.Type, quantized bool) *tensor {
	x := &tensor{typ: typ, kind: map[spec.Type]string{spec.Float32: "float32", spec.Uint8: "bool"}[typ]}
	if quantized && typ == spec.Float32 && rapid.IntRange(0, 4).Draw(t, "real") < 4 {
		x.typ = rapid.SampledFrom([]spec.Type{spec.Int8, spec.Uint8, spec.Int16}).Draw(t, "quantised type")
		scales := rapid.SampledFrom([]float32{0.01, 0.5, 1.0 / 4096, 0, 1e-30, math.MaxFloat32})
		x.kind, x.scales = "int8", rapid.SliceOfN(scales, 1, 2).Draw(t, "scales")
		x.zeros, x.axis = slices.Repeat([]int64{3}, len(x.scales)), rapid.IntRange(-1, 2).Draw(t, "axis")
	}
	return x
}

// lowerAnyOperator reaches the operators' own checks, which few mutated files do.
func lowerAnyOperator(t *rapid.T) {
	b := flatbuffers.NewBuilder(0)
	b.StartObject(7)
	for slot := range 7 {
		b.PrependInt32Slot(slot, int32(nntest.Ints.Draw(t, "option")), 0)
	}
	b.Finish(b.EndObject())
	o := &op{importer: newImporter(b.FinishedBytes()), options: root(b.FinishedBytes())}
	o.name = rapid.SampledFrom(slices.Sorted(maps.Keys(operators))).Draw(t, "operator")
	o.callees = []*subgraph{{}, {}}

	most, quantized := 5, rapid.Bool().Draw(t, "quantised")
	if o.name == "UNIDIRECTIONAL_SEQUENCE_LSTM" {
		most = 24
	}
	o.Args = nntest.Operands(t, most)
	o.inputs = make([]*tensor, len(o.Args))
	for i, arg := range o.Args {
		if arg != nil {
			o.inputs[i] = anyTensor(t, arg.Type, quantized)
		}
	}
	for range rapid.SampledFrom([]int{1, 1, 2, 0}).Draw(t, "outputs") {
		o.outputs = append(o.outputs, anyTensor(t, rapid.SampledFrom([]spec.Type{spec.Float32, spec.Int32}).Draw(t, "type"), quantized))
	}
	if o.choose(operators[o.name]) != "" {
		return
	}
	nntest.Lower(t, o.Builder, o.Args, func() []*graph.Node { return o.Results(o.lower(o)) })
}

func TestAnyOperator(t *testing.T) { rapid.Check(t, lowerAnyOperator) }

func FuzzOperator(f *testing.F) { f.Fuzz(rapid.MakeFuzz(lowerAnyOperator)) }
