package cache

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tempCache(t testing.TB) string {
	root := t.TempDir()
	t.Setenv("MLPOLICY_CACHE", root)
	return root
}

func built() ([]byte, error) { return []byte("built"), nil }

func TestKeysKeepPartsApart(t *testing.T) {
	assert.NotEqual(t, NewKey("k", "ab", "c"), NewKey("k", "a", "bc"))
}

func TestParallelCallersBuildOnce(t *testing.T) {
	tempCache(t)
	var builds atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			data, err := Bytes(NewKey("k"), func() ([]byte, error) {
				builds.Add(1)
				time.Sleep(20 * time.Millisecond)
				return built()
			})
			assert.NoError(t, err)
			assert.Equal(t, "built", string(data))
		})
	}
	callers.Wait()
	assert.EqualValues(t, 1, builds.Load())
}

func TestUnfinishedBuildIsNotTrusted(t *testing.T) {
	key, failure := NewKey("k"), errors.New("disk full")
	half := func(dir string) error {
		require.NoError(t, os.WriteFile(filepath.Join(dir, dataFile), []byte("bu"), 0o666))
		if os.Getenv("DIE_IN_BUILD") != "" {
			os.Exit(3)
		}
		return failure
	}
	if os.Getenv("DIE_IN_BUILD") == "" {
		tempCache(t)
	}
	_, err := Get(key, half)
	assert.ErrorIs(t, err, failure)

	child := exec.Command(os.Args[0], "-test.run="+t.Name())
	child.Env = append(os.Environ(), "DIE_IN_BUILD=1")
	assert.EqualError(t, child.Run(), "exit status 3")

	data, err := Bytes(key, built)
	require.NoError(t, err)
	assert.Equal(t, "built", string(data))
}

func TestEntryThatLostItsFileIsRebuilt(t *testing.T) {
	root, key := tempCache(t), NewKey("k")
	for range 2 {
		data, err := Bytes(key, built)
		require.NoError(t, err)
		assert.Equal(t, "built", string(data))
		require.NoError(t, os.Remove(filepath.Join(root, string(key), dataFile)))
	}
}

func TestEntryThatLostAnyFileIsRebuilt(t *testing.T) {
	tempCache(t)
	for _, lost := range []string{"a/b", "a", manifest, "a/b"} {
		dir, err := Get(NewKey("k"), func(dir string) error {
			return os.CopyFS(dir, fstest.MapFS{"a/b": {}, "c": {}})
		})
		require.NoError(t, err)
		assert.FileExists(t, filepath.Join(dir, "a/b"))
		require.NoError(t, os.RemoveAll(filepath.Join(dir, lost)))
	}
}

func TestUserWithNoHome(t *testing.T) {
	for _, name := range []string{"MLPOLICY_CACHE", "HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, "")
	}
	goCache := t.TempDir()
	t.Setenv("GOCACHE", goCache)
	dir, err := Dir()
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(goCache, "mlpolicy"), dir)
}

func TestTrimAndCleanSpareOtherFiles(t *testing.T) {
	root := tempCache(t)
	idle, used, fresh := NewKey("idle"), NewKey("used"), NewKey("fresh")
	old := time.Now().Add(-2 * maxIdle)
	for _, name := range []string{string(idle), string(used), tempName(string(used)), "my-notes"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, name), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(root, name, manifest), nil, 0o666))
		require.NoError(t, os.Chtimes(filepath.Join(root, name), old, old))
	}
	t.Chdir(root)
	Lookup(used)
	_, err := Bytes(fresh, built)
	require.NoError(t, err)
	left, _ := filepath.Glob("*")
	assert.ElementsMatch(t, []string{string(used), string(fresh), "my-notes"}, left)

	require.NoError(t, Clean())
	left, _ = filepath.Glob("*")
	assert.Equal(t, []string{"my-notes"}, left)
}

func BenchmarkLookup(b *testing.B) {
	tempCache(b)
	_, err := Bytes(NewKey("k"), built)
	require.NoError(b, err)
	for b.Loop() {
		Lookup(NewKey("k"))
	}
}
