package cache

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestWaitingForAnotherBuildEndsWithTheContext(t *testing.T) {
	tempCache(t)
	_, err := Get(NewKey("k"), func(string) error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := GetContext(ctx, NewKey("k"), nil)
		return err
	})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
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

func TestDirIsInsideGosCache(t *testing.T) {
	settings := filepath.Join(t.TempDir(), "env")
	require.NoError(t, os.WriteFile(settings, []byte("GOFLAGS=-v\nGOCACHE="+t.TempDir()+"\n"), 0o666))
	for name, env := range map[string]map[string]string{
		"default":   {"GOENV": "off"},
		"go env -w": {"GOENV": settings},
		"variable":  {"GOENV": settings, "GOCACHE": t.TempDir()},
		"no home":   {"GOCACHE": t.TempDir(), "HOME": "", "XDG_CACHE_HOME": "", "LocalAppData": ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("MLPOLICY_CACHE", "")
			t.Setenv("GOCACHE", "")
			for variable, value := range env {
				t.Setenv(variable, value)
			}
			goCache, err := exec.Command("go", "env", "GOCACHE").Output()
			require.NoError(t, err)
			dir, err := Dir()
			require.NoError(t, err)
			assert.Equal(t, filepath.Join(strings.TrimSpace(string(goCache)), "mlpolicy"), dir)
		})
	}
}

func TestProgramIsKnownByItsBuildID(t *testing.T) {
	start, err := ProgramStart(os.Args[0])
	require.NoError(t, err)
	installed := func(start string, at int64) string {
		info, err := fstest.MapFS{"program": {ModTime: time.Unix(at, 0)}}.Stat("program")
		require.NoError(t, err)
		return identify(start, info)
	}
	id, err := exec.Command("go", "tool", "buildid", os.Args[0]).Output()
	require.NoError(t, err)
	assert.Contains(t, installed(start, 1), strings.TrimSpace(string(id)))
	assert.Equal(t, installed(start, 1), installed(start, 2))
	assert.NotEqual(t, installed("no ID", 1), installed("no ID", 2))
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
