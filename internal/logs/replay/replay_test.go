package replay

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// echo's output y is x, clamped as TFLite would. Its output n counts evaluations since it was seeded.
type echo struct{ x, y, n [1]float32 }

func openEcho() (evaluator.Evaluator, error) { return new(echo), nil }

func port(name string, memory *[1]float32) evaluator.Port {
	t, _ := tensor.WrapSlice(spec.Of[float32](name, 1), memory[:])
	return evaluator.Port{Name: name, Tensor: t}
}

func (e *echo) Inputs() []evaluator.Port  { return []evaluator.Port{port("x", &e.x)} }
func (e *echo) Outputs() []evaluator.Port { return []evaluator.Port{port("y", &e.y), port("n", &e.n)} }
func (e *echo) Seed(uint64)               { e.n[0] = 0 }
func (e *echo) Close() error              { return nil }
func (e *echo) Evaluate() error {
	e.y[0] = min(e.x[0], math.MaxFloat32)
	e.n[0]++
	return nil
}

func writeLog(t *testing.T, features []string, rows ...[]float32) string {
	var header logger.Header
	for _, name := range features {
		header.Features = append(header.Features, spec.Of[float32](name, 1))
	}
	var file bytes.Buffer
	w, err := logger.NewWriter(&file, header)
	require.NoError(t, err)
	for _, row := range rows {
		data, _ := binary.Append(nil, binary.LittleEndian, row)
		require.NoError(t, w.Observe(data))
	}
	require.NoError(t, w.Flush())
	path := filepath.Join(t.TempDir(), "test.log")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
	return path
}

func TestWhichRowsAreCompared(t *testing.T) {
	inf := float32(math.Inf(1))
	for name, c := range map[string]struct {
		job  Job
		row  []float32 // x, y, n, decided_by
		want string
	}{
		"same":             {row: []float32{2, 2, 1, 0}, want: "agree"},
		"first differs":    {row: []float32{2, 3, 1, 0}, want: "differ"},
		"second differs":   {row: []float32{2, 2, 9, 0}, want: "differ"},
		"sample differs":   {job: Job{Sampled: []int{1}}, row: []float32{2, 2, 9, 0}, want: "agree"},
		"only samples":     {job: Job{Sampled: []int{0, 1}}, row: []float32{2, 2, 9, 0}, want: "differ"},
		"a rule decided":   {row: []float32{2, 3, 1, 1}, want: "not asked"},
		"infinite":         {row: []float32{inf, 3, 1, 0}, want: "differ"},
		"finite only":      {job: Job{Finite: true}, row: []float32{inf, 3, 1, 0}, want: "not finite"},
		"overflow":         {row: []float32{inf, 3e38, 1, 0}, want: "overflowed"},
		"opposite":         {row: []float32{inf, -3e38, 1, 0}, want: "differ"},
		"overflow and bug": {row: []float32{inf, 3e38, 9, 0}, want: "differ"},
		"large but finite": {row: []float32{2e38, 3e38, 1, 0}, want: "differ"},
	} {
		c.job.Logs = []string{writeLog(t, []string{"x", "y", "n", "decided_by"}, c.row)}
		r, err := c.job.Run(openEcho, nil)
		require.NoError(t, err)
		counts := map[string]int{"agree": r.Agree, "differ": r.Compared - r.Agree, "not asked": r.NotAsked, "not finite": r.NotFinite, "overflowed": r.Overflowed}
		assert.Equal(t, 1, counts[c.want], name)
		assert.Equal(t, c.want == "differ", r.Check() != nil, name)
	}
}

func TestLogsAreIndependentAndInOrder(t *testing.T) {
	job := Job{Show: 5}
	var want []string
	for i := range 20 {
		job.Logs = append(job.Logs, writeLog(t, []string{"x", "n"}, []float32{0, 1}, []float32{0, 2}, []float32{0, -1}))
		want = append(want, fmt.Sprint(job.Logs[i], 2))
	}
	r, err := job.Run(openEcho, nil)
	require.NoError(t, err)
	assert.Equal(t, []Output{{Name: "y"}, {Name: "n", Recorded: true, Compared: 60, Differ: 20}}, r.Outputs)
	var got []string
	for _, d := range r.Differences {
		got = append(got, fmt.Sprint(d.Log, d.Row))
	}
	assert.Equal(t, want[:5], got)
}

func TestRowsAllocateNothing(t *testing.T) {
	allocations := func(rows int) float64 {
		job := Job{Logs: []string{writeLog(t, []string{"x", "y"}, slices.Repeat([][]float32{{1, 1}, {1, 2}}, rows/2)...)}}
		return testing.AllocsPerRun(1, func() { job.Run(openEcho, nil) })
	}
	assert.InDelta(t, allocations(10000), allocations(50000), 50)
}
