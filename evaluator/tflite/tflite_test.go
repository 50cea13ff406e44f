//go:build tflite && cgo

package tflite_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/tflite"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// open returns a model of one input and one output, which TensorFlow 2.19 converted.
func open[In, Out spec.Element](t *testing.T, name string) (evaluator.Evaluator, []In, []Out) {
	ev, err := tflite.Open(filepath.Join("testdata", name))
	require.NoError(t, err)
	t.Cleanup(func() { ev.Close() })
	in, err := tensor.Elements[In](ev.Inputs()[0].Tensor)
	require.NoError(t, err)
	out, err := tensor.Elements[Out](ev.Outputs()[0].Tensor)
	require.NoError(t, err)
	return ev, in, out
}

// The model is reduce_sum(range(n)), so the runtime's memory grows with n.
func TestShapesThatDependOnData(t *testing.T) {
	ev, n, sum := open[int32, int32](t, "sum-below.tflite")
	for _, n[0] = range []int32{3, 40_000, 5} {
		require.NoError(t, ev.Evaluate())
		assert.Equal(t, n[0]*(n[0]-1)/2, sum[0])
	}
	require.NoError(t, ev.Close())
	assert.ErrorContains(t, ev.Evaluate(), "closed")
}

// The model is gather_nd([[1, 2, 3], [4, 5, 6]], at).
func TestGatherND(t *testing.T) {
	ev, at, value := open[int64, float32](t, "gather-nd.tflite")
	copy(at, []int64{1, 2})
	require.NoError(t, ev.Evaluate())
	assert.EqualValues(t, 6, value[0])
	copy(at, []int64{2, 1})
	assert.ErrorContains(t, ev.Evaluate(), "index 2 is outside a table of 2 entries")
	copy(at, []int64{0, 1 << 40})
	assert.ErrorContains(t, ev.Evaluate(), "outside a table of 3 entries")
}

func TestRefusals(t *testing.T) {
	_, err := tflite.Open("testdata/keras-int8.tflite")
	assert.ErrorContains(t, err, "quantized per channel need TFLite 2.17")

	_, err = tflite.Open("testdata/int8-lstm.tflite")
	assert.ErrorContains(t, err, "int8 UNIDIRECTIONAL_SEQUENCE_LSTM operators need TFLite 2.19")

	data, err := os.ReadFile("testdata/keras-int8.tflite")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "half.tflite")
	require.NoError(t, os.WriteFile(path, data[:len(data)/2], 0o666))
	_, err = tflite.Open(path)
	assert.ErrorContains(t, err, "half.tflite: it is truncated or corrupt")
}
