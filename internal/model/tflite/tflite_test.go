package tflite

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// residual returns a network with so many blocks, each a FULLY_CONNECTED, a TANH and an ADD.
func residual(t testing.TB, blocks int) []byte {
	const width = 4
	port := func(n *graph.Node) []graph.Port {
		return []graph.Port{{Named: spec.Named{Name: "x", Spec: spec.Of[float32]("x", 1, width)}, Node: n}}
	}
	input := graph.Input("x", spec.Float32, 1, width)
	x := input
	for i := range blocks {
		weights := graph.ConstOf(slices.Repeat([]float32{float32(i)}, width*width), width, width)
		x = graph.Add(x, nn.Tanh(graph.MatMul(x, weights)))
	}
	data, err := Encode(&graph.Graph{Inputs: port(input), Outputs: port(x)})
	require.NoError(t, err)
	return data
}

func TestNewerVersionIsRefused(t *testing.T) {
	data := residual(t, 1)
	code := root(data).at(modelCodes, 0)
	require.Equal(t, "FULLY_CONNECTED", builtinName(code))
	setVersion := func(version int32) { code.MutateInt32(code.Pos+code.offset(codeVersion), version) }

	setVersion(13)
	_, err := Import(data)
	require.NoError(t, err)
	setVersion(14)
	_, err = Import(data)
	assert.ErrorContains(t, err, "unsupported operators: version 14 of FULLY_CONNECTED")
}

func TestUnsupportedOperatorsNameTheirPlaces(t *testing.T) {
	data, err := os.ReadFile("../testdata/refused/unsupported/model.tflite")
	require.NoError(t, err)
	_, err = Import(data)
	assert.Regexp(t, `ATAN2: operator \d+ \(which gives "\S*Atan2"\)`, err)
}

// BenchmarkDepth imports residual networks. The time for each operator should not depend on their number.
func BenchmarkDepth(b *testing.B) {
	for _, operators := range []int{2000, 20000} {
		data := residual(b, operators/3)
		b.Run(fmt.Sprint(operators), func(b *testing.B) {
			for b.Loop() {
				_, err := Import(data)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*operators), "ns/operator")
		})
	}
}
