package compare

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func limit(t *testing.T, text string) (l Limit) {
	if text != "" {
		require.NoError(t, l.Set(text))
	}
	return l
}

// result has one program of 10 MB under stock, and one benchmark whose time is known to within 2%.
func result(bytes int64, time float64, benchmark string) *Result {
	times := [Builds]Interval{Policy: {time, time - 0.02, time + 0.02}}
	return &Result{
		Programs:   []Program{{Part: Part{Name: "app", Bytes: [Builds]int64{Stock: 10e6, Policy: bytes}}}},
		Benchmarks: []Benchmark{{Name: benchmark, Ratio: times}},
		Time:       &times,
	}
}

func TestGate(t *testing.T) {
	now := result(9e6, 1.05, "Parse-8")
	for _, test := range []struct {
		size, slowdown string
		baseline       *Result
		want           string
	}{
		{},
		{size: "-10%", slowdown: "6%"},
		{size: "-11%", want: "app has 9000000 bytes, -10.00% against stock, past the limit of -11%"},
		{size: "9 MB"},
		{size: "8.5MiB", want: "app has 9000000 bytes, past the limit of 8.5MiB"},
		{slowdown: "4%", want: "everything together takes +5.0% against stock, past the limit of 4%"},
		{slowdown: "2%", want: "Parse-8 takes +5.0% against stock, past the limit of 2%;everything together takes +5.0% against stock, past the limit of 2%"},
		{baseline: result(9e6, 1.02, "Parse-2")},
		{baseline: result(9e6, 1, "Parse-2"), want: "Parse-8 takes +5.0% against the baseline, past the limit of 0%"},
		{baseline: result(8.9e6, 1.05, "Other"), want: "app has 9000000 bytes, +1.12% against the baseline, past the limit of 0%"},
		{baseline: result(8.9e6, 1.04, "Parse"), size: "2%", slowdown: "2%"},
		{baseline: &Result{}, slowdown: "2%", want: "app is not in the baseline;the baseline has no times"},
	} {
		gate := Gate{MaxSize: limit(t, test.size), MaxSlowdown: limit(t, test.slowdown), Baseline: test.baseline}
		assert.Equal(t, test.want, strings.Join(gate.Failures(now), ";"))
	}
}

func TestLimitsThatMeanNothing(t *testing.T) {
	for _, text := range []string{"", "5", "-3MB", "-100%", "NaN%", "12 parsecs"} {
		assert.Error(t, new(Limit).Set(text), text)
	}
}

func TestReadResult(t *testing.T) {
	read := func(text string) error {
		path := filepath.Join(t.TempDir(), "saved.json")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
		_, err := ReadResult(path)
		return err
	}
	assert.NoError(t, read("\ufeff"+`{"builds":["stock","-l","policy"],"programs":[{"name":"app","bytes":[3,2,1]}]}`+"\r\n"))
	assert.ErrorContains(t, read(`{"version":2}`), "has version 2")
	assert.ErrorContains(t, read(`{}`), "no programs")
	assert.ErrorContains(t, read("Stripped binaries"), "is not what compare --json prints")
}

func TestBenchmarksKeepWhatTheyAllocate(t *testing.T) {
	r := new(Result)
	for range MinCount {
		for build, figures := range []string{"100 ns/op 16 B/op 1 allocs/op", "300 ns/op 64 B/op 4 allocs/op", "110 ns/op 24 B/op 2 allocs/op"} {
			r.Benchmarks = record(r.Benchmarks, goPackage{}, build, []byte("BenchmarkParse-2 1000 "+figures+"\nPASS\n"))
		}
	}
	r.summarizeTimes(MinCount)
	assert.Equal(t, &[Builds]float64{1, 4, 2}, r.Benchmarks[0].Allocs)
	assert.Equal(t, &[Builds]float64{16, 64, 24}, r.Benchmarks[0].Bytes)
	assert.InDelta(t, 1.1, r.Time[Policy].Median, 1e-9)
}
