package train

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A pass makes up a compiler's log. Its draw returns the elements of a row, and then its reward if it has one.
type pass struct {
	columns []spec.Spec
	rewards bool
	draw    func(random *rand.Rand, i int) []float64
}

const episodeLength, functions = 4, 50

func (p pass) log(t *testing.T, seed uint64, rows int) string {
	var b bytes.Buffer
	header := logger.Header{Features: p.columns}
	if p.rewards {
		header.Score = new(spec.Of[float32]("reward", 1))
	}
	w, err := logger.NewWriter(&b, header)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range rows {
		if i > 0 && i%(episodeLength*functions) == 0 { // the same functions are compiled again
			require.NoError(t, w.Flush())
			w, err = logger.NewWriter(&b, header)
			require.NoError(t, err)
		}
		if i%episodeLength == 0 {
			require.NoError(t, w.Context(fmt.Sprint("f", i/episodeLength%functions)))
		}
		var row []byte
		values := p.draw(random, i)
		take := func(s spec.Spec) []byte {
			x := graph.ConstOf(values[:s.Len()], s.Len())
			v, _ := graph.Cast(x, s.Type).Apply([]graph.Value{x.Value})
			values = values[s.Len():]
			return v.Encode(s.Type)
		}
		for _, column := range p.columns {
			row = append(row, take(column)...)
		}
		require.NoError(t, w.Observe(row))
		if p.rewards {
			require.NoError(t, w.Outcome(take(*header.Score)))
		}
	}
	require.NoError(t, w.Flush())
	path := filepath.Join(t.TempDir(), "pass.log")
	require.NoError(t, os.WriteFile(path, b.Bytes(), 0o666))
	return path
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func scalars(names ...string) (columns []spec.Spec) {
	for _, name := range names {
		columns = append(columns, spec.Of[int64](name, 1))
	}
	return columns
}

var inlining = pass{columns: scalars("cost", "uses", llvm.InliningDefault, llvm.Inline.Decision.Name), draw: func(r *rand.Rand, _ int) []float64 {
	cost, uses := r.IntN(200), 1+r.IntN(8)
	decision := truth(cost*uses < 300)
	return []float64{float64(cost), float64(uses), decision, decision}
}}

// A logRun holds the arguments of [Logs].
type logRun struct {
	Options
	Logs []string
}

func options(t *testing.T, logs ...string) logRun {
	return logRun{
		Options: Options{Out: t.TempDir(), Seed: 1, Hidden: []int{16, 8}, Epochs: 25, Memory: 1 << 24, Notes: io.Discard, Progress: func(string) {}},
		Logs:    logs,
	}
}

func mustTrain(t *testing.T, o logRun) *Record {
	r, err := Logs(t.Context(), o.Logs, o.Options)
	require.NoError(t, err)
	return r
}

// answers returns a model's decisions on a log, and the log's last column.
// Under the build tag tflite, it also checks that the real TFLite decides the same.
func answers(t *testing.T, dir, path string) (got, logged []float64) {
	ev, err := mlpolicy.Open(dir, mlpolicy.Interp)
	require.NoError(t, err)
	got, logged = evaluate(t, ev, path)

	if native, err := mlpolicy.Open(dir, mlpolicy.TFLite); !errors.Is(err, errors.ErrUnsupported) {
		require.NoError(t, err)
		defer native.Close()
		want, _ := evaluate(t, native, path)
		assert.Equal(t, 1.0, agreement(got, want, 1e-4), "agreement with TFLite")
	}
	return got, logged
}

func evaluate(t *testing.T, ev evaluator.Evaluator, path string) (got, logged []float64) {
	log, err := logfile.Open(path)
	require.NoError(t, err)
	defer log.Close()
	features := log.Header().Features
	binding, err := evaluator.Bind(ev, features)
	require.NoError(t, err)
	for o, err := range log.Observations() {
		require.NoError(t, err)
		binding.Feed(o.Row)
		require.NoError(t, ev.Evaluate())
		out, last := ev.Outputs()[0], features[len(features)-1]
		got = append(got, out.Spec().Type.Float(out.Bytes(), 0))
		logged = append(logged, last.Type.Float(o.Row[len(o.Row)-last.Size():], 0))
	}
	return got, logged
}

func agreement(got, want []float64, tolerance float64) float64 {
	agreed := 0.0
	for i := range want {
		agreed += truth(math.Abs(got[i]-want[i]) <= tolerance*max(1, math.Abs(want[i])))
	}
	return agreed / float64(len(want))
}

func TestImitatesEachKindOfDecision(t *testing.T) {
	eviction := pass{
		columns: []spec.Spec{spec.Of[int64](learn.Mask, 1, 4), spec.Of[float32]("weight", 1, 4), spec.Of[float32]("progress", 1), spec.Of[int64]("index_to_evict", 1)},
		draw: func(r *rand.Rand, _ int) []float64 {
			mask, weights := []float64{1, 1, 1, 1}, []float64{r.Float64(), r.Float64(), r.Float64(), r.Float64()}
			masked := r.IntN(4)
			mask[masked], weights[(masked+1)%4] = 0, math.Inf(1)
			legal := slices.Clone(weights)
			legal[masked] = math.Inf(1)
			return slices.Concat(mask, weights, []float64{r.Float64(), float64(slices.Index(legal, slices.Min(legal)))})
		},
	}
	amount := func(decision spec.Spec) pass {
		return pass{columns: append(scalars("size", "stage"), decision), draw: func(r *rand.Rand, _ int) []float64 {
			size, stage := float64(100+r.IntN(900)), float64(r.IntN(2))
			return []float64{size, stage, size * (1 + 9*stage)}
		}}
	}
	threeWays := pass{columns: []spec.Spec{spec.Of[float32]("xy", 2), spec.Of[int32]("choice")}, draw: func(r *rand.Rand, _ int) []float64 {
		x, y := r.NormFloat64(), r.NormFloat64()
		return []float64{x, y, truth(x > 0) + truth(y > 0)}
	}}
	for name, p := range map[string]pass{
		"inlining": inlining, "eviction": eviction, "three ways": threeWays,
		"priority": amount(spec.Of[float32]("priority", 1)), "integer amount": amount(spec.Of[int64]("count", 1)),
	} {
		t.Run(name, func(t *testing.T) {
			o := options(t, p.log(t, 1, 3000))
			record := mustTrain(t, o)
			got, want := answers(t, o.Out, p.log(t, 2, 500))
			assert.Greater(t, agreement(got, want, 0.1), 0.94)
			assert.InDelta(t, 100*agreement(got, want, 0.1), record.HeldOut.Rows[0].Values[2], 5, "the card's figure")
		})
	}
}

func TestFollowsRewards(t *testing.T) {
	// The logged decisions are right only one time in three.
	dense := pass{columns: scalars("x", "decision"), rewards: true, draw: func(r *rand.Rand, _ int) []float64 {
		x, right := r.IntN(10), r.IntN(3) == 0
		return []float64{float64(x), truth(x < 5 == right), truth(right)}
	}}
	// As above for a whole function, whose size swamps the reward and which is told only at the end.
	var right bool
	sparse := pass{columns: dense.columns, rewards: true, draw: func(r *rand.Rand, i int) []float64 {
		if i%episodeLength == 0 {
			right = r.IntN(3) == 0
		}
		x, size := r.IntN(10), float64(i/episodeLength%functions*100)
		return []float64{float64(x), truth(x < 5 == right), truth(i%episodeLength == episodeLength-1) * (truth(right) - size)}
	}}
	best := pass{columns: dense.columns, draw: func(_ *rand.Rand, i int) []float64 { return []float64{float64(i), truth(i < 5)} }}
	for _, p := range []pass{dense, sparse} {
		o := options(t, p.log(t, 1, 2000))
		mustTrain(t, o)
		got, want := answers(t, o.Out, best.log(t, 1, 10))
		assert.Equal(t, want, got)
	}
}

// Where a rule, a profile or a plan decides, the Go compiler logs 0 as the model's answer.
func TestLearnsAModelsAnswerOnlyWhereItWasAsked(t *testing.T) {
	point := goinline.Point
	p := pass{columns: scalars("callee_cost", point.DecidedBy, point.Outcome, point.Decision.Name), draw: func(r *rand.Rand, i int) []float64 {
		cost, by := float64(r.IntN(10)), policies.Decider(i%4)
		answer := truth(by == policies.ByModel && cost < 5)
		return []float64{cost, float64(by), truth(cost < 5), answer}
	}}
	o := options(t, p.log(t, 1, 2000))
	o.Columns.Label = point.Decision.Name
	assert.Contains(t, mustTrain(t, o).Summary, "imitates 500 logged")
	costs := pass{columns: scalars("callee_cost", "want"), draw: func(_ *rand.Rand, i int) []float64 { return []float64{float64(i), truth(i < 5)} }}
	got, want := answers(t, o.Out, costs.log(t, 1, 10))
	assert.Equal(t, want, got)
}

func TestLearnsARareDecisionFromATinyLog(t *testing.T) {
	p := pass{columns: scalars("x", "decision"), draw: func(_ *rand.Rand, i int) []float64 { return []float64{float64(i), truth(i < 7)} }}
	o := options(t, p.log(t, 1, 254))
	o.Epochs = 0
	mustTrain(t, o)
	got, want := answers(t, o.Out, o.Logs[0])
	assert.Equal(t, want, got)
}

// The first release left testdata/released when it was stopped during this training.
func TestResumesAReleasedCheckpoint(t *testing.T) {
	o := options(t, "../../testdata/logs/priority-small-clang19.log")
	o.Columns.Label, o.Hidden, o.Memory = "stage", []int{2}, 256<<20
	require.NoError(t, os.CopyFS(o.Out, os.DirFS("testdata/released")))
	var notes bytes.Buffer
	o.Notes, o.Epochs = &notes, 100000
	ctx, cancel := context.WithCancel(t.Context())
	o.Progress = interruptAt(5, cancel)
	_, err := Logs(ctx, o.Logs, o.Options)
	require.ErrorIs(t, err, context.Canceled)
	assert.Contains(t, notes.String(), "resuming after epoch")
}

func modelBytes(t *testing.T, o logRun) []byte {
	mustTrain(t, o)
	data, err := os.ReadFile(filepath.Join(o.Out, modelFile))
	require.NoError(t, err)
	return data
}

// interruptAt returns a Progress that ends a run at its nth line.
func interruptAt(n int32, cancel func()) func(string) {
	var lines atomic.Int32
	return func(string) {
		if lines.Add(1) == n {
			cancel()
		}
	}
}

func TestResumesToTheSameModel(t *testing.T) {
	interval := checkpointInterval
	checkpointInterval = 0
	t.Cleanup(func() { checkpointInterval = interval })
	logs := []string{inlining.log(t, 1, 1000), inlining.log(t, 2, 1000)}
	for _, memory := range []int{1 << 24, 1 << 15} { // the second streams
		fresh := func() logRun {
			o := options(t, logs...)
			o.Memory = memory
			return o
		}
		o := fresh()
		want := modelBytes(t, o)
		got, logged := answers(t, o.Out, logs[0])
		assert.Greater(t, agreement(got, logged, 0), 0.95)

		o = fresh()
		ctx, cancel := context.WithCancel(t.Context())
		o.Progress = interruptAt(10, cancel)
		_, err := Logs(ctx, o.Logs, o.Options)
		require.ErrorIs(t, err, context.Canceled)
		assert.NoFileExists(t, filepath.Join(o.Out, modelFile))

		var notes bytes.Buffer
		o.Notes = &notes
		assert.Equal(t, want, modelBytes(t, o))
		assert.Contains(t, notes.String(), "resuming after epoch")
		left, _ := filepath.Glob(filepath.Join(o.Out, ".*"))
		assert.Empty(t, left)

		o.Seed++
		assert.NotEqual(t, want, modelBytes(t, o))
	}
}

func TestFineTunesAnImportedModel(t *testing.T) {
	const starter = "../../testdata/models/go-starter"
	p := pass{
		columns: scalars("callee_cost", "arg_words", "const_args", "loop_depth", "inline_depth", llvm.InliningDefault, llvm.Inline.Decision.Name),
		draw: func(r *rand.Rand, _ int) []float64 {
			cost, loops := r.IntN(80), r.IntN(2)
			return []float64{float64(cost), float64(r.IntN(6)), 0, float64(loops), 0, 1, truth(cost < 20+40*loops)}
		},
	}
	o, unseen := options(t, p.log(t, 1, 3000)), p.log(t, 2, 500)
	before, want := answers(t, starter, unseen)
	initial, err := LoadInitial(starter)
	require.NoError(t, err)
	o.Init, o.Epochs = initial, 100
	mustTrain(t, o)
	after, _ := answers(t, o.Out, unseen)
	assert.Less(t, agreement(before, want, 0), 0.8)
	assert.Greater(t, agreement(after, want, 0), 0.95)
}

func FuzzCheckpoint(f *testing.F) {
	f.Add([]byte(`{"version":1,"done":1,"curve":{"rows":[{"values":[1]}]},"learners":[{"weights":[1],"adam":{"mean":[0],"square":[0]}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		x := graph.Input("x", spec.Float32, 1)
		g := &graph.Graph{Inputs: []graph.Port{{Named: spec.Named{Name: "x", Spec: spec.Of[float32]("x", 1)}, Node: x}}}
		learn.AddOutput(g, "y", graph.MatMul(x, graph.ConstOf([]float32{1}, 1, 1)))
		l, err := learn.New(g, []spec.Spec{g.Inputs[0].Spec})
		require.NoError(t, err)
		r := Record{Curve: Table{Columns: []string{"epoch", "loss"}}}
		c, err := parseCheckpoint(data, 1)
		if err == nil && c.restore(l) == nil {
			r.Curve.Rows = c.Curve.Rows
			require.NoError(t, learn.Descent[learn.Encoded]{Learner: l}.Step(t.Context(), nil, 0.1))
			r.card()
		}
	})
}
