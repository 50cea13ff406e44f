package replay

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/logs/logtest"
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

func writeLog(t *testing.T, features []string, rows ...[]float64) string {
	return logtest.Write(t, logtest.Columns[float32](features...), rows...)
}

func TestWhichRowsAreCompared(t *testing.T) {
	inf := math.Inf(1)
	for name, c := range map[string]struct {
		job  Job
		row  []float64 // x, y, n, decided_by
		want string
	}{
		"same":             {row: []float64{2, 2, 1, 0}, want: "agree"},
		"first differs":    {row: []float64{2, 3, 1, 0}, want: "differ"},
		"second differs":   {row: []float64{2, 2, 9, 0}, want: "differ"},
		"sample differs":   {job: Job{Sampled: []int{1}}, row: []float64{2, 2, 9, 0}, want: "agree"},
		"only samples":     {job: Job{Sampled: []int{0, 1}}, row: []float64{2, 2, 9, 0}, want: "differ"},
		"a rule decided":   {row: []float64{2, 3, 1, 1}, want: "not asked"},
		"infinite":         {row: []float64{inf, 3, 1, 0}, want: "differ"},
		"finite only":      {job: Job{Finite: true}, row: []float64{inf, 3, 1, 0}, want: "not finite"},
		"overflow":         {row: []float64{inf, 3e38, 1, 0}, want: "overflowed"},
		"opposite":         {row: []float64{inf, -3e38, 1, 0}, want: "differ"},
		"overflow and bug": {row: []float64{inf, 3e38, 9, 0}, want: "differ"},
		"large but finite": {row: []float64{2e38, 3e38, 1, 0}, want: "differ"},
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
		job.Logs = append(job.Logs, writeLog(t, []string{"x", "n"}, []float64{0, 1}, []float64{0, 2}, []float64{0, -1}))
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
		job := Job{Logs: []string{writeLog(t, []string{"x", "y"}, slices.Repeat([][]float64{{1, 1}, {1, 2}}, rows/2)...)}}
		return testing.AllocsPerRun(1, func() { job.Run(openEcho, nil) })
	}
	assert.InDelta(t, allocations(10000), allocations(50000), 50)
}

func run(t *testing.T, job Job, model evaluator.Evaluator) (r Result, written string) {
	written = filepath.Join(t.TempDir(), "out.log")
	out, err := os.Create(written)
	require.NoError(t, err)
	defer out.Close()
	r, err = job.Run(func() (evaluator.Evaluator, error) { return model, nil }, out)
	require.NoError(t, err)
	return r, written
}

func TestEveryFormOfDecisionIsChecked(t *testing.T) {
	// A limit of 10 made this log. A rule inlined the last call.
	logs := []string{logtest.Write(t, logtest.GoColumns, []float64{5, 1, 0, 1}, []float64{15, 0, 0, 0}, []float64{5, 1, 1, 0})}
	for form, model := range logtest.Inliners(10) {
		r, _ := run(t, Job{Logs: logs}, model)
		assert.NoError(t, r.Check(), form)
		assert.Equal(t, []int{2, 1}, []int{r.Agree, r.NotAsked}, form)
	}
	for form, model := range logtest.Inliners(20) {
		r, written := run(t, Job{Logs: logs, Show: 1, Write: true}, model)
		assert.EqualError(t, r.Check(), "the model differs from the log on 1 of 2 decisions", form)
		assert.Equal(t, []logfile.Value{{Name: "inlining_decision", Value: []byte("1")}}, r.Differences[0].Model, form)

		// What it wrote has its own decisions, as integers that any other model is held to.
		r, _ = run(t, Job{Logs: []string{written}}, model)
		assert.NoError(t, r.Check(), form)
		r, _ = run(t, Job{Logs: []string{written}}, logtest.Inliners(20)["integer"])
		assert.NoError(t, r.Check(), form)
		r, _ = run(t, Job{Logs: []string{written}}, logtest.Inliners(10)[form])
		assert.Equal(t, 1, r.Outputs[0].Differ, form)
	}
}

func TestAClassifierOnAUsersLog(t *testing.T) {
	outputs := []spec.Spec{spec.Of[int64]("label", 1), spec.Of[float32]("probabilities", 3)}
	model := logtest.Model(spec.Of[int64]("trips", 1), outputs, func(trips float64) []float64 { return []float64{trips / 2, 0, 1, 0} })

	log := logtest.Write(t, logtest.Columns[int64]("trips", "factor"), []float64{8, 4}, []float64{4, 2}, []float64{2, 2})
	r, _ := run(t, Job{Logs: []string{log}}, model)
	assert.EqualError(t, r.Check(), "the model differs from the log on 1 of 3 decisions")

	onlyFeatures := logtest.Write(t, logtest.Columns[int64]("body", "trips"), []float64{1, 0})
	r, _ = run(t, Job{Logs: []string{onlyFeatures}}, model)
	assert.ErrorContains(t, r.Check(), "records none of the model's outputs")
}
