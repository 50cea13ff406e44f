package profile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	google "github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/profile/profiletest"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/models"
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
	busy = append(busy, slices.Repeat([]string{"runtime.mallocgc a.io/q%2ev1.New.func2.1 main.wait", "main.init.func7 main.init"}, 20)...)
	p, err := read(t, profiletest.Encode(append(busy, "main.once main.main")...), profiletest.Encode("b.io/brief.Run"))
	require.NoError(t, err)
	for name, want := range map[string]wire.Heat{
		"a.io/p.Loop": wire.Hot, "a.io/p.leaf": wire.Seen,
		"a.io/q.v1.New":   wire.Hot, // around a literal
		"main.init.func7": wire.Hot, "main.init": 0,
		"main.wait":      wire.Seen, // it has no time of its own
		"main.once":      0,         // one sample in 9,000
		"b.io/brief.Run": wire.Hot,  // all of another profile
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

// retyped returns a profile whose columns have other types. Column i has all its time in main.fi.
func retyped(t *testing.T, period string, kinds ...string) []byte {
	var stacks []string
	for i := range kinds {
		stacks = append(stacks, fmt.Sprint("main.f", i))
	}
	p, err := google.ParseData(profiletest.Encode(stacks...))
	require.NoError(t, err)
	p.PeriodType, p.SampleType = &google.ValueType{Type: period}, nil
	for i, kind := range kinds {
		p.SampleType = append(p.SampleType, &google.ValueType{Type: kind})
		p.Sample[i].Value = make([]int64, len(kinds))
		p.Sample[i].Value[i] = 1
	}
	var out bytes.Buffer
	require.NoError(t, p.Write(&out))
	return out.Bytes()
}

func TestSampleTypes(t *testing.T) {
	for types, column := range map[string]int{
		"cpu samples cpu": 1, "wall wall cpu": 1, " cycles:u_sample": 0, " cycles:u_sample cycles:u_event": 1,
		" cache-misses_event cpu_core/cycles/P_sample": 1, " cpu-clock:pppH_sample": 0,
	} {
		kinds := strings.Split(types, " ")
		p, err := parse(retyped(t, kinds[0], kinds[1:]...))
		require.NoError(t, err, types)
		assert.Equal(t, wire.Hot, p.Heat[symbol.NameID(fmt.Sprint("main.f", column))], types)
	}
	for types, want := range map[string]string{
		"wallclock samples time": "wall-clock", " samples time": "wall-clock", "wall samples": "wall-clock",
		" cache-misses_sample": `it measures "cache-misses_sample"`,
	} {
		kinds := strings.Split(types, " ")
		_, err := parse(retyped(t, kinds[0], kinds[1:]...))
		assert.ErrorContains(t, err, want, types)
	}
}

// The compiler's own profile is large and real, and Go's tool says what its calls weigh.
func TestCallsAreThoseOfPreprofile(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src/cmd/compile/default.pgo"))
	require.NoError(t, err)
	// The tool takes the first column, and we take the time. Leave only one.
	full, err := google.ParseData(data)
	require.NoError(t, err)
	full.SampleType = full.SampleType[:1]
	for _, s := range full.Sample {
		s.Value = s.Value[:1]
	}
	var counts bytes.Buffer
	require.NoError(t, full.WriteUncompressed(&counts))
	p, err := read(t, counts.Bytes())
	require.NoError(t, err)
	want, err := exec.Command("go", "tool", "preprofile", "-i", p.Files[0]).Output()
	require.NoError(t, err)
	assert.Greater(t, len(p.Calls), 1000)
	assert.True(t, bytes.Equal(want, p.PGO()))
}

func TestMergedProfilesCountAlike(t *testing.T) {
	long, brief := profiletest.Encode(slices.Repeat([]string{"p.g p.f:3"}, 100)...), profiletest.Encode("p.h p.f:4", "p.g p.f:3")
	for _, order := range [][][]byte{{long, brief}, {brief, long}} {
		p, err := read(t, order...)
		require.NoError(t, err)
		assert.Equal(t, "GO PREPROFILE V1\np.f\np.g\n2 150\np.f\np.h\n3 50\n", string(p.PGO()))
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

func TestTheBundledProfileKnowsIdleFunctions(t *testing.T) {
	data, err := models.FS.ReadFile("size/std.pgo")
	require.NoError(t, err)
	p, err := read(t, data)
	require.NoError(t, err)
	for name, want := range map[string]wire.Heat{
		"runtime.printpanics":    wire.Idle,
		"runtime.mallocgc":       wire.Hot,
		"archive/tar.NewReader":  0, // too few of the training programs link it
		"time.(*Time).GobDecode": wire.Idle,
	} {
		assert.Equal(t, want, p.Heat[symbol.NameID(name)], name)
	}
}
