package diff

import (
	"bytes"
	"container/list"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/logs/logtest"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A row is a context's name, a feature and a decision.
type row [3]byte

func logOf(t require.TestingT, path string, rows []row, features ...string) *logfile.Joined {
	var header logger.Header
	for _, name := range features {
		header.Features = append(header.Features, spec.Of[uint8](name, 1))
	}
	var file bytes.Buffer
	w, err := logger.NewWriter(&file, header)
	require.NoError(t, err)
	for _, r := range rows {
		require.NoError(t, w.Write(&logger.Record{Kind: logger.ObservationRecord, Context: string(r[:1]), Data: r[1:]}))
	}
	require.NoError(t, w.Flush())
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
	log, err := logfile.Join([]string{path})
	require.NoError(t, err)
	return log
}

func TestLogsPairByContextAndID(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var logs [2]*logfile.Joined
		var byContext [2][4][]row
		var total [2]int
		for side, name := range []string{"a", "b"} {
			rows := rapid.SliceOf(rapid.Custom(func(t *rapid.T) row {
				return row{rapid.ByteMax(3).Draw(t, "context"), rapid.ByteMax(1).Draw(t, "x"), rapid.ByteMax(1).Draw(t, "decision")}
			})).Draw(t, name)
			for _, r := range rows {
				byContext[side][r[0]] = append(byContext[side][r[0]], r)
			}
			logs[side], total[side] = logOf(t, filepath.Join(dir, name), rows, "x", "choice"), len(rows)
			defer logs[side].Close()
		}
		compared, agree := 0, 0
		for context, a := range byContext[0] {
			b := byContext[1][context]
			for id := range min(len(a), len(b)) {
				compared++
				if a[id][2] == b[id][2] {
					agree++
				}
			}
		}
		got, err := Logs(logs, "", 2)
		require.NoError(t, err)
		assert.Equal(t, []int{compared, agree, total[0] - compared, total[1] - compared, min(compared-agree, 2)},
			[]int{got.Compared, got.Agree, got.Unpaired[0], got.Unpaired[1], len(got.Differences)})
	})
}

func TestLogsWithOtherFeatures(t *testing.T) {
	t.Chdir(t.TempDir())
	a := logOf(t, "a", []row{{'f', 1, 9}, {'g', 1, 9}}, "priority", "old")
	defer a.Close()
	b := logOf(t, "b", []row{{'f', 8, 1}, {'g', 8, 0}}, "new", "priority")
	defer b.Close()
	got, err := Logs([2]*logfile.Joined{a, b}, "", 5)
	require.NoError(t, err)
	assert.Equal(t, "priority", got.Decision)
	assert.Equal(t, [2][]string{{"old"}, {"new"}}, got.Unshared)
	assert.Equal(t, []Change{{"priority", 1}}, got.Changed)
	assert.Equal(t, []logfile.Context{{Name: "g", Observations: 1, Differ: 1}}, got.Contexts)
}

func TestWaitingRowsAreBounded(t *testing.T) {
	s := side{byKey: make(map[key][]*list.Element)}
	data := make([]byte, maxWaiting/4)
	for id := range 5 {
		s.wait(waiter{Row: &logfile.Row{Place: logfile.Place{Observation: id}, Data: data}})
	}
	assert.Nil(t, s.take(key{id: 1}).Row)
	assert.NotNil(t, s.take(key{id: 2}).Row)
	assert.Len(t, s.byKey, 2)
}

func open(t *testing.T, columns []spec.Spec, rows ...[]float64) *logfile.Joined {
	log, err := logfile.Join([]string{logtest.Write(t, columns, rows...)})
	require.NoError(t, err)
	t.Cleanup(log.Close)
	return log
}

func TestLogsAreComparedOnWhatTheCompilerDid(t *testing.T) {
	// The columns are callee_cost, inlined, decided_by and inlining_decision.
	logs := func() [2]*logfile.Joined {
		return [2]*logfile.Joined{
			open(t, logtest.GoColumns, []float64{5, 1, 0, 1}, []float64{6, 1, 0, 1}, []float64{90, 0, 0, 0}, []float64{7, 1, 0, 1}),
			// A rule does as the first log, the model too, a profile inlines more, and the model less.
			open(t, logtest.GoColumns, []float64{5, 1, 1, 0}, []float64{6, 1, 0, 1}, []float64{90, 1, 2, 0}, []float64{7, 0, 0, 0}),
		}
	}
	got, err := Logs(logs(), "", 5)
	require.NoError(t, err)
	assert.Equal(t, []int{4, 2}, []int{got.Compared, got.Agree})
	assert.Equal(t, []int{2, 3}, []int{got.Differences[0].Row, got.Differences[1].Row})
	assert.Equal(t, []Change{{"inlined", 2}, {"decided_by", 1}, {"inlining_decision", 1}}, got.Changed)

	got, err = Logs(logs(), "inlining_decision", 5)
	require.NoError(t, err)
	assert.Equal(t, []int{2, 1, 2}, []int{got.Compared, got.Agree, got.NotAsked})
}

func TestAReplayIsComparedWhereItsModelWouldBeAsked(t *testing.T) {
	replayed := slices.Concat(logtest.GoColumns, logtest.Columns[int64]("inlining_decision"))
	got, err := Logs([2]*logfile.Joined{
		open(t, logtest.GoColumns, []float64{5, 1, 1, 0}, []float64{6, 1, 0, 1}),
		open(t, replayed, []float64{5, 1, 1, 0, 0}, []float64{6, 1, 0, 1, 0}),
	}, "", 5)
	require.NoError(t, err)
	require.Len(t, got.Differences, 1)
	assert.Equal(t, 1, got.Differences[0].Row)
}

func TestModelsOfAnyTwoFormsAreCompared(t *testing.T) {
	for logName, log := range map[string]func() *logfile.Joined{
		"Go's": func() *logfile.Joined {
			return open(t, logtest.GoColumns, []float64{5, 1, 0, 1}, []float64{15, 0, 0, 0}, []float64{25, 0, 0, 0}, []float64{16, 1, 1, 0})
		},
		"a user's": func() *logfile.Joined {
			return open(t, logtest.Columns[int64]("callee_cost", "expand"), []float64{5, 1}, []float64{15, 0}, []float64{25, 0})
		},
	} {
		for formA, a := range logtest.Inliners(10) {
			for formB, b := range logtest.Inliners(20) {
				got, err := Models([2]Model{{formA, a}, {formB, b}}, log(), 5)
				require.NoError(t, err)
				assert.Equal(t, []int{3, 2}, []int{got.Compared, got.Agree}, "%s and %s on %s log", formA, formB, logName)
			}
		}
	}
}
