package rollout

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

const program = `package main

import "errors"

type counter struct{ n int }

func (c *counter) add(n int) { c.n += n }

func newCounter() *counter { return &counter{} }

func check(ok bool, why string) error {
	if !ok {
		return errors.New(why)
	}
	return nil
}

func main() {
	c := newCounter()
	for i := range 10 {
		for range i {
			c.add(2)
		}
	}
	if err := check(c.n > 0, "empty"); err != nil {
		c.add(c.n)
		panic(err)
	}
}
`

func TestRolloutDescribesACommand(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	require.NoError(t, os.WriteFile("go.mod", []byte("module example.com/app\n\ngo 1.26\n"), 0o666))
	require.NoError(t, os.WriteFile("main.go", []byte(program), 0o666))
	corpus, err := NewCorpus([]string{"."})
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, train.RunJob(t.Context(), dir, &Job{Corpus: corpus}))
	assert.NoDirExists(t, filepath.Join(dir, "scratch"))
	_, r, err := train.ReadResult[Result](dir)
	require.NoError(t, err)
	require.NoError(t, r.Check())

	find := func(name string) int {
		i := slices.IndexFunc(r.Funcs, func(f Func) bool { return f.Name == "example.com/app."+name })
		require.GreaterOrEqual(t, i, 0, name)
		return i
	}
	p, sum := r.Programs[0], 0
	assert.Contains(t, p.Kept, find("main"))
	assert.NotContains(t, p.Kept, find("check"), "its only call is inlined")
	for _, i := range p.Kept {
		sum += r.Funcs[i].Bytes
	}
	assert.InDelta(t, 0.75, float64(sum)/float64(p.Bytes), 0.2, "the share of the binary that is functions")

	byLine := map[int]map[string]int64{
		13: {"inline_depth": 1, "known_args": 1, "const_args": 0, "error_path": 1, "callee_imported": 1, "callee_standard": 1, "callee_reach": 3},
		19: {"callee_returns_fresh": 1, "callee_uses": 1, "result_use": 1, "callee_reach": 0, "loop_depth": 0},
		22: {"loop_depth": 2, "const_args": 1, "arg_words": 2, "callee_uses": 2, "callee_stores": 1, "callee_kind": 1, "result_use": 0, "panic_path": 0},
		25: {"callee_branches": 1, "callee_returns": 2, "callee_small_calls": 1, "callee_returns_error": 1, "arg_words": 3},
		26: {"error_path": 1, "panic_path": 1, "branch_depth": 1, "const_args": 0},
	}
	sites := r.Funcs[find("main")].Sites
	assert.Len(t, sites, len(byLine))
	for _, s := range sites {
		for name, want := range byLine[s.Line] {
			assert.Equal(t, want, s.Features[goinline.FeatureIndex(name)], "%s on line %d", name, s.Line)
		}
	}
}

func FuzzResult(f *testing.F) {
	dir := f.TempDir()
	r := &Result{Funcs: []Func{{Name: "f", Sites: []Site{{Parent: -1, Features: make([]int64, len(goinline.Point.Features))}}}}, Programs: []Program{{Bytes: 1, Kept: []int{0}}}}
	require.NoError(f, r.write(dir))
	seed, err := os.ReadFile(filepath.Join(dir, "result"))
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "result"), data, 0o666))
		if _, r, err := train.ReadResult[Result](dir); err == nil && r.Check() == nil {
			for _, p := range r.Programs {
				for _, i := range p.Kept {
					assert.Less(t, i, len(r.Funcs))
				}
			}
		}
	})
}
