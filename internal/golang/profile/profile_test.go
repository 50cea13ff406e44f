package profile

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/profile/profiletest"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

func read(t *testing.T, profiles ...[]byte) (*Profile, error) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	var paths []string
	for i, data := range profiles {
		paths = append(paths, filepath.Join(t.TempDir(), "cpu.pprof"))
		require.NoError(t, os.WriteFile(paths[i], data, 0o666))
	}
	return Read(paths)
}

func TestHeat(t *testing.T) {
	busy := slices.Repeat([]string{"a.io/p.leaf<a.io/p.Loop[go.shape.int] main.main"}, 9000)
	busy = append(busy, slices.Repeat([]string{"runtime.mallocgc a.io/q%2ev1.New.func2.1 main.main", "main.init.func7 main.init"}, 9)...)
	p, err := read(t, profiletest.Encode(append(busy, "main.once main.main")...), profiletest.Encode("b.io/brief.Run"))
	require.NoError(t, err)
	for name, want := range map[string]wire.Heat{
		"a.io/p.Loop": wire.Hot, "a.io/p.leaf": wire.Seen,
		"a.io/q.v1.New":   wire.Hot, // around a literal
		"main.init.func7": wire.Hot, "main.init": 0,
		"main.once":      0,        // one sample in 9,000
		"b.io/brief.Run": wire.Hot, // all of another profile
	} {
		assert.Equal(t, want, p.Heat[symbol.NameID(name)], name)
	}
	assert.Equal(t, wire.Hot, p.Heat[wire.EdgeID("a.io/p.Loop", "a.io/p.leaf")])
	assert.Equal(t, wire.Seen, p.Heat[wire.EdgeID("a.io/q.v1.New.func2.1", "runtime.mallocgc")])
	assert.Equal(t, wire.Hot, p.Heat[wire.PackageID("a.io/p")])
	assert.Zero(t, p.Heat[wire.PackageID("a.io/q.v1")])
}

func TestCheck(t *testing.T) {
	p, err := read(t, profiletest.Encode(
		"strconv.Itoa main.format main.main", "main.parse main.main", "runtime.mallocgc main.parse main.main", "runtime.gcDrain"))
	require.NoError(t, err)
	check := func(names ...string) (string, error) {
		built := make(map[symbol.ID]bool)
		for _, name := range append(names, "main.main", "runtime.gcDrain", "runtime.mallocgc", "strconv.Itoa") {
			built[symbol.NameID(name)] = true
		}
		return p.Check(built)
	}
	warning, err := check("main.parse")
	assert.NoError(t, err)
	assert.Empty(t, warning)
	warning, err = check("main.format")
	assert.NoError(t, err)
	assert.Contains(t, warning, "only 33% of the time")
	_, err = check()
	assert.ErrorContains(t, err, "matches almost nothing", "every program has the runtime and the standard library")
}

func TestRefusals(t *testing.T) {
	var heap, bomb bytes.Buffer
	require.NoError(t, pprof.WriteHeapProfile(&heap))
	zip, _ := gzip.NewWriterLevel(&bomb, gzip.BestSpeed)
	zip.Write(make([]byte, MaxSize+1))
	require.NoError(t, zip.Close())
	whole := profiletest.Encode("main.f")
	for want, data := range map[string][]byte{
		"it measures \"alloc_objects": heap.Bytes(),
		"larger than the limit":       bomb.Bytes(),
		"no samples":                  profiletest.Encode(),
		"unexpected EOF":              whole[:len(whole)/2],
		"empty":                       nil,
	} {
		_, err := read(t, data)
		assert.ErrorContains(t, err, "cpu.pprof is not a CPU profile")
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	zipped, err := gzip.NewReader(bytes.NewReader(profiletest.Encode("a.io/p.f<a.io/p.G[int].func1 main.main", "runtime.gc")))
	require.NoError(f, err)
	seed, err := io.ReadAll(zipped)
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := parse(data); err == nil {
			assert.NotEmpty(t, p.Heat)
			for _, share := range p.Witnesses {
				assert.LessOrEqual(t, share, 1.001)
			}
		}
	})
}
