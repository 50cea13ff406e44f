package export

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

func export(t *testing.T, format int, header logger.Header, rows ...logfile.Row) string {
	var log, out bytes.Buffer
	w, err := logger.NewWriter(&log, header)
	require.NoError(t, err)
	require.NoError(t, w.Flush())
	for _, row := range rows { // A Writer would number them afresh.
		fmt.Fprintf(&log, "{\"context\":%s}\n{\"observation\":%d}\n%s\n", spec.AppendQuoted(nil, row.Context), row.Observation, row.Data)
		if row.Score != nil {
			fmt.Fprintf(&log, "{\"outcome\":%d}\n%s\n", row.Observation, row.Score)
		}
	}
	path := filepath.Join(t.TempDir(), "test.log")
	require.NoError(t, os.WriteFile(path, log.Bytes(), 0o666))
	logs, err := logfile.Join([]string{path})
	require.NoError(t, err)
	defer logs.Close()

	require.NoError(t, Formats[format].Write(&out, logs, logfile.Filter{}))
	assert.True(t, Formats[format].Kind.Match(out.Bytes()), "an export may replace an earlier one")
	return out.String()
}

func pack(values ...any) (data []byte) {
	for _, v := range values {
		data, _ = binary.Append(data, binary.LittleEndian, v)
	}
	return data
}

func TestText(t *testing.T) {
	header := logger.Header{Features: []spec.Spec{spec.Of[float32]("=f", 2), spec.Of[uint64]("context", 1)}, Score: new(spec.Of[int8]("reward"))}
	rows := []logfile.Row{
		{Place: logfile.Place{Context: `a,"b"`}, Data: pack(float32(0.1), float32(math.Inf(-1)), uint64(math.MaxUint64)), Score: pack(int8(-1))},
		{Place: logfile.Place{Observation: 7}, Data: pack(uint32(1<<31), float32(math.NaN()), uint64(0))},
	}
	assert.Equal(t, `"context","observation","'=f[0]","'=f[1]","context:0","reward"
"a,""b""",0,0.10000000149011612,-inf,18446744073709551615,-1
"",7,-0.0,nan,0,
`, export(t, 0, header, rows...))
	assert.Equal(t, `{"context":"a,\"b\"","observation":0,"=f":[0.10000000149011612,"-Infinity"],"context:0":18446744073709551615,"reward":-1}
{"context":"","observation":7,"=f":[-0.0,"NaN"],"context:0":0,"reward":null}
`, export(t, 1, header, rows...))
}

func TestStaysText(t *testing.T) {
	for _, text := range []string{"=1+1", "+x", "-x", "@x", "\t=x", " =x", "'x", "007", "1e5", "2024-01-02", "(5)", "TRUE"} {
		assert.False(t, staysText(text), text)
	}
	for _, text := range []string{"main.(*T).f", "_Z3foov", "2mm.c", "./a.c", "e", ""} {
		assert.True(t, staysText(text), text)
	}
}

func TestColumnNamesAreUnique(t *testing.T) {
	x := spec.Of[int8]("x")
	var names []string
	for _, c := range columns(logger.Header{Features: []spec.Spec{x, x, x, spec.Of[int8]("x:0.2"), x}}) {
		names = append(names, c.Name)
	}
	assert.Equal(t, []string{"x", "x:0", "x:0.1", "x:0.2", "x:0.3"}, names)
}

func TestNPZAcrossBlocks(t *testing.T) {
	const wide = blockSize / 3
	header := logger.Header{Features: []spec.Spec{spec.Of[uint8]("../wide", 1, wide), spec.Of[int16]("n", 1)}}
	var rows []logfile.Row
	var wantWide []byte
	for i, context := range []string{"é", "é", "ab", "ab", "ab"} {
		fill := bytes.Repeat([]byte{byte(i)}, wide)
		wantWide = append(wantWide, fill...)
		rows = append(rows, logfile.Row{Place: logfile.Place{Context: context}, Data: pack(fill, int16(-i))})
	}
	file := export(t, 2, header, rows...)
	archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	for name, want := range map[string]struct {
		header string
		data   []byte
	}{
		"context_names": {"'<U2', 'fortran_order': False, 'shape': (2,)}", pack([]rune("é\x00ab"))},
		"context":       {"'<i8', 'fortran_order': False, 'shape': (5,)}", pack([]int64{0, 0, 1, 1, 1})},
		"n":             {"'<i2', 'fortran_order': False, 'shape': (5,)}", pack([]int16{0, -1, -2, -3, -4})},
		"..%2Fwide":     {"'<u1', 'fortran_order': False, 'shape': (5, 1, 349525,)}", wantWide},
	} {
		member, err := fs.ReadFile(archive, name+".npy")
		require.NoError(t, err)
		header, data, _ := bytes.Cut(member, []byte("\n"))
		assert.Contains(t, string(header), want.header)
		assert.True(t, bytes.Equal(want.data, data), name)
	}
}
