package diff

import (
	"bytes"
	"container/list"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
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
				if compared++; a[id][2] == b[id][2] {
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
