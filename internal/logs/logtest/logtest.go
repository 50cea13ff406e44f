// Package logtest makes small logs and models for tests.
package logtest

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// Columns returns a spec of one T for each name.
func Columns[T spec.Element](names ...string) []spec.Spec {
	var columns []spec.Spec
	for _, name := range names {
		columns = append(columns, spec.Of[T](name, 1))
	}
	return columns
}

// Pack returns a row that holds the given elements, each in its column's type.
func Pack(columns []spec.Spec, elements ...float64) []byte {
	var row []byte
	for _, column := range columns {
		data := make([]byte, column.Size())
		for i := range column.Len() {
			column.Type.SetFloat(data, i, elements[i])
		}
		row = append(row, data...)
		elements = elements[column.Len():]
	}
	return row
}

// Write writes a log, and returns its path.
func Write(t *testing.T, columns []spec.Spec, rows ...[]float64) string {
	var file bytes.Buffer
	w, err := logger.NewWriter(&file, logger.Header{Features: columns})
	require.NoError(t, err)
	for _, row := range rows {
		require.NoError(t, w.Observe(Pack(columns, row...)))
	}
	require.NoError(t, w.Flush())
	path := filepath.Join(t.TempDir(), "test.log")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
	return path
}

// Model returns an evaluator of one input of one element. F gives the elements of all its outputs.
func Model(input spec.Spec, outputs []spec.Spec, f func(x float64) []float64) evaluator.Evaluator {
	m := &model{input: evaluator.Port{Name: input.Name, Tensor: tensor.New(input)}, f: f}
	for _, output := range outputs {
		m.outputs = append(m.outputs, evaluator.Port{Name: output.Name, Tensor: tensor.New(output)})
	}
	return m
}

type model struct {
	input   evaluator.Port
	outputs []evaluator.Port
	f       func(float64) []float64
}

func (m *model) Inputs() []evaluator.Port  { return []evaluator.Port{m.input} }
func (m *model) Outputs() []evaluator.Port { return m.outputs }
func (m *model) Close() error              { return nil }

func (m *model) Evaluate() error {
	elements := m.f(m.input.Spec().Type.Float(m.input.Bytes(), 0))
	for _, output := range m.outputs {
		copy(output.Bytes(), Pack([]spec.Spec{output.Spec()}, elements...))
		elements = elements[output.Spec().Len():]
	}
	return nil
}

// Inliners returns models that all inline the calls whose callee_cost is below limit,
// by the way in which their outputs say so.
func Inliners(limit float64) map[string]evaluator.Evaluator {
	cost := spec.Of[int64]("callee_cost", 1)
	either := func(no, yes []float64) func(float64) []float64 {
		return func(x float64) []float64 {
			if x < limit {
				return yes
			}
			return no
		}
	}
	pair := spec.Of[float32]("probabilities", 1, 2)
	return map[string]evaluator.Evaluator{
		"integer":           Model(cost, Columns[int64]("inlining_decision"), either([]float64{0}, []float64{1})),
		"probability":       Model(cost, Columns[float32]("p"), either([]float64{0.3}, []float64{0.6})),
		"named probability": Model(cost, Columns[float32]("inlining_decision"), either([]float64{0.1}, []float64{0.8})),
		"pair":              Model(cost, []spec.Spec{pair}, either([]float64{0.7, 0.3}, []float64{0.4, 0.6})),
		"classifier":        Model(cost, []spec.Spec{spec.Of[int32]("label", 1), pair}, either([]float64{0, 0.7, 0.3}, []float64{1, 0.4, 0.6})),
	}
}

// GoColumns are the columns of a log of the Go inliner, with one of its features.
var GoColumns = Columns[int64]("callee_cost", "inlined", "decided_by", "inlining_decision")
