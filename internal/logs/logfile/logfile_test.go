package logfile

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
)

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("logs/deep/none", 0o777))
	for _, name := range []string{"logs/b.log", "logs/deep/a.log", "logs/._b.log", "logs/notes.txt"} {
		require.NoError(t, os.WriteFile(name, nil, 0o666))
	}
	found, err := Find([]string{"logs/notes.txt", "-", "logs"})
	require.NoError(t, err)
	assert.Equal(t, []string{"logs/notes.txt", "-", filepath.FromSlash("logs/b.log"), filepath.FromSlash("logs/deep/a.log")}, found)

	_, err = Find([]string{"logs/deep/none"})
	assert.ErrorContains(t, err, "has no *.log files")
	_, err = Find([]string{"-", "-"})
	assert.ErrorContains(t, err, "only once")
}

func floats(xs ...float64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, xs)
	return data
}

func TestMatch(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, pair := range [][2]float64{{0, 9e-5}, {1000, 1000.09}, {nan, -nan}, {inf, inf}, {0, math.Copysign(0, -1)}} {
		assert.True(t, Match(spec.Float64, floats(1, pair[0]), floats(1.00001, pair[1])), pair)
	}
	for _, pair := range [][2]float64{{0, 2e-4}, {1000, 1000.2}, {nan, 0}, {0, nan}, {inf, 1e300}, {1e300, inf}, {inf, -inf}} {
		assert.False(t, Match(spec.Float64, floats(1, pair[0]), floats(1, pair[1])), pair)
	}
	assert.False(t, Match(spec.Int64, floats(1), floats(math.Nextafter(1, 2))), "integers have no tolerance")
}

func TestValue(t *testing.T) {
	v := ValueOf(spec.Of[float64]("x", 2, 2), floats(0.5, math.NaN(), math.Inf(-1), 3))
	assert.Equal(t, `[0.5,"NaN","-Infinity",3]`, string(v.Value))
	assert.Equal(t, "[0.5 NaN -Infinity 3]", v.Text(0))
	assert.Equal(t, "[0.5 … 3 more]", v.Text(1))
	assert.Equal(t, `"\x1b[2J"`, Printable("\x1b[2J"))
}

func TestRanges(t *testing.T) {
	var rows Ranges
	require.NoError(t, rows.Set("0, 5-9,100-"))
	assert.Equal(t, Ranges{{0, 0}, {5, 9}, {100, math.MaxInt}}, rows)
	for _, bad := range []string{"", "-1", "9-5", "1-2-3", "x"} {
		assert.Error(t, rows.Set(bad), bad)
	}
}

func TestRanking(t *testing.T) {
	r := Ranking{Size: 2, By: func(c Context) int { return c.Observations }}
	for _, name := range "abbcccdbb" {
		r.Enter(string(name)).Observations++
	}
	assert.Equal(t, []Context{{Name: "b", Observations: 4}, {Name: "c", Observations: 3}}, r.Top())
}

func FuzzRanges(f *testing.F) {
	f.Add("0, 5-9,100-")
	f.Fuzz(func(t *testing.T, text string) {
		var first, again Ranges
		if first.Set(text) == nil {
			require.NoError(t, again.Set(first.String()))
			assert.Equal(t, first, again)
		}
	})
}
