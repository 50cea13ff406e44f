// Package conformance holds the one test that every backend must pass.
package conformance

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interactive"
	"github.com/mlpolicy/mlpolicy/internal/logs/replay"
	"github.com/mlpolicy/mlpolicy/internal/logs/standalone"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

const (
	testdata  = "../../../testdata/models/"
	starter   = testdata + "go-starter"
	embedding = testdata + "keras-embedding"

	embeddingRows = 50
)

// pipe names the interactive backend, with a host that answers from the interpreter.
const pipe mlpolicy.Backend = "interactive"

// Each backend has a model that it can run in this process.
var backends = map[mlpolicy.Backend]string{
	mlpolicy.Interp:     starter,
	mlpolicy.AOT:        "size",
	mlpolicy.TFLite:     starter,
	mlpolicy.SavedModel: starter,
	pipe:                starter,
}

func isNative(b mlpolicy.Backend) bool { return b == mlpolicy.TFLite || b == mlpolicy.SavedModel }

func forEachBackend(t *testing.T, test func(t *testing.T, b mlpolicy.Backend)) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	for b, name := range backends {
		t.Run(string(b), func(t *testing.T) {
			ev, err := open(name, b)
			if errors.Is(err, errors.ErrUnsupported) {
				require.ErrorContains(t, err, "go install -tags "+string(b))
				t.Skip("needs the build tag")
			}
			require.NoError(t, err)
			require.NoError(t, ev.Close())
			test(t, b)
		})
	}
}

func open(name string, b mlpolicy.Backend) (evaluator.Evaluator, error) {
	if b != pipe {
		return mlpolicy.Open(name, b)
	}
	ev, err := mlpolicy.Open(name, mlpolicy.Interp)
	if err != nil {
		return nil, err
	}
	var features []spec.Spec
	for _, input := range ev.Inputs() {
		features = append(features, input.Spec())
	}
	binding, err := evaluator.Bind(ev, features)
	if err != nil {
		return nil, err
	}
	compiler, host := net.Pipe()
	go func() {
		defer host.Close()
		questions, _ := logger.NewReader(host)
		for o, err := range questions.Observations() {
			if err != nil {
				return
			}
			binding.Feed(o.Row)
			if ev.Evaluate() != nil {
				return
			}
			host.Write(ev.Outputs()[0].Bytes())
		}
	}()
	return interactive.New(compiler, features, ev.Outputs()[0].Spec())
}

func mustOpen(t *testing.T, name string, b mlpolicy.Backend) evaluator.Evaluator {
	ev, err := open(name, b)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, ev.Close()) })
	return ev
}

func snapshot(ports []evaluator.Port) (all [][]byte) {
	for _, port := range ports {
		all = append(all, bytes.Clone(port.Bytes()))
	}
	return all
}

// TestContract checks what the Evaluator interface promises, against the interpreter's answers.
func TestContract(t *testing.T) {
	forEachBackend(t, func(t *testing.T, b mlpolicy.Backend) {
		name := backends[b]
		ev, bystander, reference := mustOpen(t, name, b), mustOpen(t, name, b), mustOpen(t, name, mlpolicy.Interp)
		require.Len(t, ev.Inputs(), len(reference.Inputs()))
		// The slices are taken once: the buffers must never move.
		var inputs, referenceInputs [][]int64
		for _, port := range reference.Inputs() {
			input, err := evaluator.Input[int64](ev, port.Name)
			require.NoError(t, err)
			assert.Equal(t, make([]int64, port.Spec().Len()), input, "inputs start at zero")
			referenceInput, err := evaluator.Input[int64](reference, port.Name)
			require.NoError(t, err)
			inputs, referenceInputs = append(inputs, input), append(referenceInputs, referenceInput)
		}
		decision, untouched := ev.Outputs()[0].Bytes(), snapshot(bystander.Inputs())

		random, answers := rand.New(rand.NewPCG(1, 2)), make(map[string]bool)
		for range 2000 {
			i := random.IntN(len(inputs)) // the others must keep their values
			inputs[i][0] = random.Int64N(2 << random.IntN(7))
			referenceInputs[i][0] = inputs[i][0]
			before := snapshot(ev.Inputs())
			require.NoError(t, ev.Evaluate())
			require.NoError(t, reference.Evaluate())
			require.Equal(t, before, snapshot(ev.Inputs()))
			require.Equal(t, reference.Outputs()[0].Bytes(), decision)
			answers[string(decision)] = true
		}
		assert.Len(t, answers, 2, "the inputs should reach both decisions")
		assert.Equal(t, untouched, snapshot(bystander.Inputs()))
		assert.NoError(t, ev.Close(), "and the cleanup closes it again")
	})
}

// play replays a log on a backend. For a model that is not bundled, aot builds a program.
func play(t *testing.T, name string, b mlpolicy.Backend, job replay.Job) (replay.Result, error) {
	if b != mlpolicy.AOT {
		return job.Run(func() (evaluator.Evaluator, error) { return open(name, b) }, io.Discard)
	}
	m, err := model.Load(name)
	require.NoError(t, err)
	return standalone.Run(m, b, job, io.Discard, func(string) {})
}

var sampling = regexp.MustCompile(`"stochastic": *true`)

// TestGoldens holds each backend to the real runtime's answers, on every model that it can open.
func TestGoldens(t *testing.T) {
	root := testdata
	fixtures := os.Getenv("MLPOLICY_FIXTURES")
	if fixtures != "" {
		root = filepath.Join(fixtures, "models")
	}
	goldens, err := filepath.Glob(filepath.Join(root, "*", "golden.log"))
	require.NoError(t, err)
	forEachBackend(t, func(t *testing.T, b mlpolicy.Backend) {
		var matched, refused []string
		for _, golden := range goldens {
			dir := filepath.Dir(golden)
			has := func(name string) bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
			manifest, _ := os.ReadFile(filepath.Join(dir, "manifest.json"))
			switch {
			case sampling.Match(manifest): // each runtime has random numbers of its own
				continue
			case b == mlpolicy.TFLite && !has("model.tflite"), b == mlpolicy.SavedModel && !has("saved_model"):
				continue
			case b == mlpolicy.AOT && filepath.Base(dir) != filepath.Base(embedding): // a build takes seconds
				continue
			}
			result, err := play(t, dir, b, replay.Job{Logs: []string{golden}, Finite: isNative(b)})
			if err != nil && b == mlpolicy.TFLite {
				refused = append(refused, filepath.Base(dir))
			} else if assert.NoError(t, err, dir) && assert.NoError(t, result.Check(), dir) && assert.Positive(t, result.Agree, dir) {
				matched = append(matched, filepath.Base(dir))
			}
		}
		assert.NotEmpty(t, matched)
		// TFLite 2.9 cannot run dense layers that are quantized per channel.
		assert.Subset(t, []string{"keras-dynamic-range", "keras-int8", "keras-int8-io"}, refused)
		t.Logf("%d models match; refused: %v", len(matched), refused)
	})
}

func TestIndexOutsideEmbedding(t *testing.T) {
	forEachBackend(t, func(t *testing.T, b mlpolicy.Backend) {
		for _, index := range []int32{embeddingRows, -embeddingRows - 1, 1<<31 - 1, -1 << 31} {
			ids := []int32{0, 1, index, 2}
			path := filepath.Join(t.TempDir(), "ids.log")
			require.NoError(t, os.WriteFile(path, embeddingLog(t, ids), 0o666))
			_, err := play(t, embedding, b, replay.Job{Logs: []string{path}})
			if b == pipe {
				assert.ErrorContains(t, err, interactive.ErrHostGone.Error())
			} else {
				assert.Regexp(t, `(?i)ind(ex|ices)`, err, "index %d", index)
			}
		}
		if b == pipe || b == mlpolicy.AOT {
			return
		}
		ev := mustOpen(t, embedding, b)
		ids, err := evaluator.Input[int32](ev, "ids")
		require.NoError(t, err)
		require.NoError(t, ev.Evaluate())
		want := snapshot(ev.Outputs())
		ids[0] = embeddingRows - 1
		require.NoError(t, ev.Evaluate())
		ids[0] = embeddingRows
		require.Error(t, ev.Evaluate())
		ids[0] = 0
		require.NoError(t, ev.Evaluate(), "an error must not spoil the evaluator")
		assert.Equal(t, want, snapshot(ev.Outputs()))
	})
}

func embeddingLog(t *testing.T, ids []int32) []byte {
	var log bytes.Buffer
	features := []spec.Spec{spec.Of[int32]("ids", 1, len(ids)), spec.Of[float32]("x", 1, 6)}
	blank, err := evaluator.NewHeuristic(features, "unused", func() int64 { return 0 })
	require.NoError(t, err)
	ev, err := evaluator.NewLogged(blank, &log, evaluator.LogOptions{})
	require.NoError(t, err)
	input, err := evaluator.Input[int32](ev, "ids")
	require.NoError(t, err)
	copy(input, ids)
	require.NoError(t, errors.Join(ev.Context("test"), ev.Evaluate(), ev.Close()))
	return log.Bytes()
}
