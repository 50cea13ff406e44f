package mlpolicy

import (
	"flag"
	"io"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/logs/replay"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/models/size"
)

const clangPolicy = "testdata/models/inline-clang19"

func TestBackends(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	open := func(name string, b Backend) evaluator.Evaluator {
		ev, err := Open(name, b)
		require.NoError(t, err)
		return ev
	}
	assert.IsType(t, &size.Model{}, open("size", Auto))
	assert.IsType(t, &interp.Evaluator{}, open("size", Interp))
	assert.IsType(t, &interp.Evaluator{}, open("size/shape", Auto))
	assert.IsType(t, &interp.Evaluator{}, open(clangPolicy, Auto))
	assert.ElementsMatch(t, model.Bundled(), slices.Collect(maps.Keys(generated)))

	for b, want := range map[Backend]string{
		AOT: "//go:generate mlpolicy compile", TFLite: "not a TFLite model", SavedModel: "no saved_model.pb", "xla": "auto interp aot",
	} {
		ev, err := Open("internal/model/testdata/models/torch-attention-dynamo", b)
		assert.ErrorContains(t, err, want)
		assert.Nil(t, ev)
	}
}

func TestBackendFlag(t *testing.T) {
	var b Backend
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.TextVar(&b, "backend", Auto, "")
	assert.ErrorContains(t, flags.Parse([]string{"-backend=jit"}), `unknown backend "jit"`)
	assert.Equal(t, Auto, b)
	require.NoError(t, flags.Parse([]string{"-backend=aot"}))
	assert.Equal(t, AOT, b)
}

// TestGoroutinesShareAModel is meant for the race detector too.
func TestGoroutinesShareAModel(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	m, err := Load(clangPolicy)
	require.NoError(t, err)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			job := replay.Job{Logs: []string{clangPolicy + "/golden.log"}}
			result, err := job.Run(func() (evaluator.Evaluator, error) { return m.New(Interp) }, io.Discard)
			assert.NoError(t, err)
			assert.NoError(t, result.Check())
		})
	}
	group.Wait()
}
