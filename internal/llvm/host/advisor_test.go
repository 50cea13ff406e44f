//go:build unix

package host

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

const (
	recorded19 = "../../../testdata/logs/inline-small-clang19.log"
	recorded22 = "../../../testdata/logs/inline-small-clang22.log"
)

// column returns an int64 feature's values in a log.
func column(t *testing.T, path, feature string) (values []byte) {
	r, err := logger.NewReader(bytes.NewReader(must(os.ReadFile(path))))
	require.NoError(t, err)
	i := r.Header().Index(feature)
	require.GreaterOrEqual(t, i, 0, feature)
	for o, err := range r.Observations() {
		require.NoError(t, err)
		values = append(values, o.Row[r.Header().Offsets()[i]:][:wordSize]...)
	}
	return values
}

func TestEachCompilationHasALog(t *testing.T) {
	dir, questions := t.TempDir(), must(os.ReadFile(recorded22))
	header, _, _ := bytes.Cut(questions, []byte(`{"context"`))
	logs := &logSet{dir: dir, point: llvm.Inline, units: Units{Sources: []Unit{{Name: "a.c"}, {Name: "empty.c"}, {Name: "sub/a.c"}}}}
	a := &advisor{point: llvm.Inline, policy: Heuristic, units: logs.units, defaults: &sentDefault{}, logs: logs}
	var answers bytes.Buffer
	require.NoError(t, a.serve(bytes.NewReader(slices.Concat(questions, header, questions)), &answers))
	assert.Empty(t, must(filepath.Glob(dir+"/*.log")))
	require.NoError(t, logs.commit(nil))

	want := column(t, recorded22, llvm.InliningDefault)
	assert.Equal(t, slices.Concat(want, want), answers.Bytes())
	paths := must(filepath.Glob(dir + "/*"))
	require.Len(t, paths, 3)
	assert.Equal(t, want, column(t, paths[0], "inlining_decision"))
	assert.Equal(t, want, column(t, paths[1], "inlining_decision"))
	assert.Regexp(t, `/empty\.c-\w+\.inline\.log$`, paths[2])
	assert.Empty(t, column(t, paths[2], "inlining_decision"))
}

// TestRun goes through the pipes, with a recording for a compiler.
func TestRun(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("MLPOLICY_CACHE", dir)
	n := len(column(t, recorded19, llvm.CalleeBlockCount)) / wordSize
	out, err := exec.Command("run-inliner", "../../../testdata/models/inline-clang19",
		"replay-clang", "-log", recorded19, "-n", strconv.Itoa(n), "-answers", dir+"/answers").CombinedOutput()
	require.NoError(t, err, "%s", out)
	// The model learnt the heuristic, whose choices on this source the other recording has.
	assert.Equal(t, column(t, recorded22, llvm.InliningDefault), must(os.ReadFile(dir+"/answers")))
}

func TestStaleProbe(t *testing.T) {
	a := &advisor{point: llvm.Inline, policy: Heuristic, defaults: &misplacedDefault{}}
	assert.ErrorIs(t, a.serve(bytes.NewReader(must(os.ReadFile(recorded22))), new(bytes.Buffer)), errStaleProbe)
}

func TestRehearsalMustMatch(t *testing.T) {
	a := &advisor{point: llvm.Inline, policy: Heuristic, defaults: &rehearsedDefault{choices: []choice{{question: 1}}}}
	assert.ErrorContains(t, a.serve(bytes.NewReader(must(os.ReadFile(recorded19))), new(bytes.Buffer)), "other questions")
}

type evictionRow struct {
	Mask           [4]int64
	Urgent, Weight [4]float32
	Progress       float32
}

func newGuard(t *testing.T) (*evictionGuard, func(evictionRow, int64) (int64, error)) {
	g := new(evictionGuard)
	require.NoError(t, g.bind(logger.Header{Advice: new(spec.Of[int64]("index_to_evict", 1)), Features: []spec.Spec{
		spec.Of[int64]("mask", 1, 4), spec.Of[float32]("nr_urgent", 1, 4), spec.Of[float32]("use_def_density", 1, 4), spec.Of[float32]("progress", 1),
	}}))
	return g, func(row evictionRow, slot int64) (int64, error) {
		question := &logger.Record{Context: "f", Data: must(binary.Append(nil, binary.NativeEndian, row))}
		sent, err := g.check(question, must(binary.Append(nil, binary.NativeEndian, slot)))
		if err != nil {
			return 0, err
		}
		return int64(word(sent, 0)), nil
	}
}

func TestIllegalEvictions(t *testing.T) {
	g, check := newGuard(t)
	nan := float32(math.NaN())
	row := evictionRow{Mask: [4]int64{0, 1, 1, 1}, Urgent: [4]float32{1: 1}, Weight: [4]float32{0, 0.1, 0.5, nan}}
	assert.EqualValues(t, 1, must(check(row, 1)))
	assert.Empty(t, g.summary())
	for _, illegal := range []int64{0, -1, 4, math.MaxInt64} {
		assert.EqualValues(t, 2, must(check(row, illegal)), "the lightest that is not urgent")
	}
	assert.Contains(t, g.summary(), "4 illegal eviction(s), first in f")
	_, err := check(evictionRow{}, 0)
	assert.ErrorContains(t, err, "nothing to evict")
}

func TestEndlessLoop(t *testing.T) {
	g, check := newGuard(t)
	const ranges = 50
	var sent []int64
	for i := 0; ; i++ {
		slot, err := check(evictionRow{Mask: [4]int64{1, 1, 0, 1}, Weight: [4]float32{1, 0.5, 0, 0.1}, Progress: float32(7+i%2) / ranges}, 0)
		if err != nil {
			assert.ErrorContains(t, err, "no progress in f")
			break
		}
		sent = append(sent, slot)
	}
	const budget = ranges * questionsPerRange
	assert.Equal(t, []int64{0}, slices.Compact(sent[:budget-1]), "first the model's own")
	assert.Equal(t, []int64{3}, slices.Compact(sent[budget:2*budget-1]), "then the best")
	assert.ElementsMatch(t, []int64{0, 1, 3}, sent[2*budget:][:3], "then each")
	assert.Contains(t, g.summary(), "endlessly repeated")

	g.nextFunction()
	assert.EqualValues(t, 0, must(check(evictionRow{Mask: [4]int64{1, 0, 0, 1}}, 0)))
}

func FuzzLogName(f *testing.F) {
	f.Add("../.a.c")
	f.Add("-")
	f.Fuzz(func(t *testing.T, source string) {
		assert.Regexp(t, `^logs/[^./][^/]*\.inline\.log$`, (&logSet{dir: "logs", point: llvm.Inline}).path(0, source))
	})
}

func FuzzServe(f *testing.F) {
	f.Add(must(os.ReadFile(recorded22))[:4000])
	f.Add([]byte(`{"features":[{"name":"mask","type":"int64_t","port":0,"shape":[1]}],"advice":{"name":"a","type":"int64_t","port":0,"shape":[1]}}` + "\n"))
	f.Fuzz(func(t *testing.T, questions []byte) {
		for _, a := range []*advisor{
			{point: llvm.Inline, defaults: &sentDefault{}}, {point: llvm.Inline, defaults: &rehearsal{}},
			{point: llvm.Inline, defaults: &rehearsedDefault{}}, {point: llvm.Evict}, {point: llvm.Inline, added: &addedFeatures{withCallee: true}},
		} {
			var answers bytes.Buffer
			a.policy = Heuristic
			a.serve(bytes.NewReader(questions), &answers)
			assert.Zero(t, answers.Len()%wordSize)
		}
	})
}
