package logger_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

func rewrite(in io.Reader) ([]byte, error) {
	r, err := logger.NewReader(in)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w, err := logger.NewWriter(&out, r.Header())
	for err == nil {
		var record *logger.Record
		if record, err = r.Next(); err == nil {
			err = w.Write(record)
		}
	}
	if err == io.EOF {
		err = w.Flush()
	}
	return out.Bytes(), err
}

// observations describes what can be read of a log.
func observations(log string) (all []string, err error) {
	r, err := logger.NewReader(strings.NewReader(log))
	if err != nil {
		return nil, err
	}
	for o, err := range r.Observations() {
		if err != nil {
			return all, err
		}
		all = append(all, fmt.Sprintf("%s/%d=%s>%s", o.Context, o.ID, o.Row, o.Score))
	}
	return all, nil
}

func TestRealLogsRewriteToTheSameBytes(t *testing.T) {
	paths, _ := filepath.Glob("../testdata/logs/*.log")
	require.NotEmpty(t, paths)
	if fixtures := os.Getenv("MLPOLICY_FIXTURES"); fixtures != "" {
		more, _ := filepath.Glob(filepath.Join(fixtures, "logs", "*.log"))
		require.NotEmpty(t, more)
		paths = append(paths, more...)
	}
	for _, path := range paths {
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, in := range []io.Reader{bytes.NewReader(want), iotest.OneByteReader(bytes.NewReader(want))} {
			got, err := rewrite(iotest.DataErrReader(in))
			require.NoError(t, err, path)
			assert.True(t, bytes.Equal(want, got), path)
		}
	}
}

const (
	header = `{"features":[{"name":"x","type":"int8_t","port":0,"shape":[2]},{"name":"y","type":"int8_t","port":0,"shape":[]}],` +
		`"score":{"name":"reward","type":"int8_t","port":0,"shape":[1]}}` + "\n"
	body = "{\"context\":\"f\"}\n{\"observation\":0}\na\nc\n{\"outcome\":0}\n+\n{\"observation\":1}\ndef\n" +
		"{\"context\":\"g\"}\n{\"observation\":0}\nghi\n"
)

var bodyObservations = []string{"f/0=a\nc>+", "f/1=def>", "g/0=ghi>"}

func TestObservations(t *testing.T) {
	pythonStyle := strings.NewReplacer(`":`, `": `, "}\n", "}\r\n").Replace
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"empty":       {"", nil},
		"header only": {header, nil},
		"plain":       {header + body, bodyObservations},
		"spaced":      {pythonStyle(header+body) + "\n", bodyObservations},
		"joined":      {header + body + header + header + body, slices.Repeat(bodyObservations, 2)},
		"no context":  {header + body + header + "{\"observation\":0}\nxyz\n", append(slices.Clone(bodyObservations), "/0=xyz>")},
	} {
		got, err := observations(c.log)
		assert.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}

func TestCutLogGivesItsWholeObservations(t *testing.T) {
	for size := 1; size < len(header+body); size++ {
		log := (header + body)[:size]
		got, err := observations(log)
		assert.Len(t, got, strings.Count(log, "a\nc\n")+strings.Count(log, "def\n"), log)
		betweenRecords := slices.ContainsFunc([]string{header, "\"}\n", "c\n", "+\n", "def\n"},
			func(end string) bool { return strings.HasSuffix(log, end) })
		if betweenRecords {
			assert.NoError(t, err, log)
		} else {
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF, log)
		}
	}
}

func TestReaderErrors(t *testing.T) {
	huge := `{"name":"z","type":"int8_t","port":0,"shape":[67108865]}`
	for log, want := range map[string]string{
		"PK\x03\x04":      "not a training log",
		"{oops\n":         "not a training log",
		"{\"name\":1}\n":  `no array of "features"`,
		header[:20]:       "ends early, in its header",
		header + body[:7]: "before the first observation",

		`{"features":[` + huge + "]}\n":                       "z:0 int8_t[67108865] makes an observation larger than the limit",
		"{" + strings.Repeat(" ", logger.MaxLineSize):         "longer than the limit of 16 MiB",
		header + strings.TrimSuffix(body, "i\n"):              `in observation 0 of context "g", 0 bytes into the tensor "y"`,
		header + body + "hello\n":                             fmt.Sprintf(`corrupt at byte %d, after observation 0 of context "g"`, len(header+body)),
		header + body + "{\"observation\":1}\nlong\n":         `observation 1 of context "g" does not end after the 3 bytes`,
		header + body + "{\"outcome\":7}\n+\n":                "does not follow that observation",
		"{\"features\":[]}\n{\"outcome\":0}\n":                "the header has no score",
		header + body + strings.Replace(header, "2", "4", 1):  "headers differ: feature 0 is x:0 int8_t[2] in one and x:0 int8_t[4] in the other",
		header + strings.Replace(header, "score", "other", 1): "the score is reward:0 int8_t[1] in one and absent",
	} {
		_, err := observations(log)
		assert.ErrorContains(t, err, want)
	}
}

func TestPromisedSizeIsNotAllocated(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := observations(`{"features":[{"name":"z","type":"int8_t","port":0,"shape":[60000000]}]}` + "\n{\"observation\":0}\nabc")
	runtime.ReadMemStats(&after)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func TestRowsLargerThanTheBuffer(t *testing.T) {
	log := `{"features":[{"name":"z","type":"int8_t","port":0,"shape":[300000]}]}` + "\n"
	for id, fill := range []string{"a", "b", "c"} {
		log += fmt.Sprintf("{\"observation\":%d}\n%s\n", id, strings.Repeat(fill, 300000))
	}
	got, err := rewrite(strings.NewReader(log))
	require.NoError(t, err)
	assert.True(t, log == string(got))
}

// A compiler on a pipe writes nothing more until it has its answer.
// A reader that has ended hands its buffer on, which must show nothing of its log to the next.
func TestReadersInTurn(t *testing.T) {
	const header = `{"features":[{"name":"x","type":"uint8_t","port":0,"shape":[2]}]}` + "\n"
	const row = `{"observation":0}` + "\n"
	for range 3 {
		long, err := observations(header + strings.Repeat(row+"ab\n", 3))
		require.NoError(t, err)
		assert.Equal(t, []string{"/0=ab>", "/0=ab>", "/0=ab>"}, long)
		cut, err := observations(header + row + "cd\n" + row + "e")
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
		assert.Equal(t, []string{"/0=cd>"}, cut)
	}
}

func TestNextDoesNotReadAhead(t *testing.T) {
	blocked := errors.New("blocked")
	r, err := logger.NewReader(io.MultiReader(strings.NewReader(header+"{\"observation\":0}\nabc\n"), iotest.ErrReader(blocked)))
	require.NoError(t, err)
	record, err := r.Next()
	require.NoError(t, err)
	assert.Equal(t, "abc", string(record.Data))
	_, err = r.Next()
	assert.ErrorIs(t, err, blocked)
}

func TestWriterErrors(t *testing.T) {
	x := spec.Of[int8]("x", 2)
	_, err := logger.NewWriter(io.Discard, logger.Header{Score: &spec.Spec{Name: "untyped"}})
	assert.ErrorContains(t, err, "untyped")
	_, err = logger.NewWriter(io.Discard, logger.Header{Score: new(spec.Of[int8]("reward", logger.MaxScoreSize+1))})
	assert.ErrorContains(t, err, "limit of 4 KiB")
	_, err = logger.NewWriter(io.Discard, logger.Header{Features: make([]spec.Spec, logger.MaxFeatures+1)})
	assert.ErrorContains(t, err, "65537 features")

	reader, closed := io.Pipe()
	reader.Close()
	w, err := logger.NewWriter(closed, logger.Header{Features: []spec.Spec{x}, Score: &x})
	require.NoError(t, err)
	assert.ErrorContains(t, w.Observe([]byte("a")), "2 bytes, not 1")
	assert.ErrorContains(t, w.Outcome([]byte("ab")), "no observation")
	assert.NoError(t, w.Observe([]byte("ab")))
	assert.ErrorContains(t, w.Outcome(nil), "2 bytes, not 0")
	assert.ErrorIs(t, w.Flush(), io.ErrClosedPipe)
	assert.ErrorIs(t, w.Observe([]byte("ab")), io.ErrClosedPipe)
}

func TestRowsAllocateNothing(t *testing.T) {
	const rows = 10000
	r, err := logger.NewReader(strings.NewReader(header + strings.Repeat("{\"observation\":0}\nabc\n{\"outcome\":0}\n+\n", 2*rows)))
	require.NoError(t, err)
	w, err := logger.NewWriter(io.Discard, r.Header())
	require.NoError(t, err)
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		for range 2 * rows {
			record, _ := r.Next()
			err = w.Write(record)
		}
	}))
	assert.NoError(t, err)
}

func FuzzReader(f *testing.F) {
	f.Add([]byte(header + body))
	f.Add([]byte(header + "{\"context\": \"\\u0008\\\"\"}\n" + header))
	f.Fuzz(func(t *testing.T, log []byte) {
		observations(string(log))
		once, err := rewrite(bytes.NewReader(log))
		if err != nil {
			return
		}
		twice, err := rewrite(iotest.OneByteReader(bytes.NewReader(once)))
		require.NoError(t, err)
		assert.Equal(t, once, twice)
	})
}

func BenchmarkLog(b *testing.B) {
	for _, name := range []string{"inline-small-clang19", "priority-small-clang19"} {
		log, err := os.ReadFile("../testdata/logs/" + name + ".log")
		require.NoError(b, err)
		start := bytes.IndexByte(log, '\n') + 1
		r, err := logger.NewReader(io.MultiReader(bytes.NewReader(log[:start]), &endless{data: log[start:]}))
		require.NoError(b, err)
		b.Run("read/"+name, func(b *testing.B) {
			for b.Loop() {
				if _, err := r.Next(); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("header/"+name, func(b *testing.B) {
			for b.Loop() {
				logger.NewReader(bytes.NewReader(log[:start]))
			}
		})
		b.Run("write/"+name, func(b *testing.B) {
			w, err := logger.NewWriter(io.Discard, r.Header())
			require.NoError(b, err)
			row := make([]byte, r.Header().RowSize())
			for b.Loop() {
				w.Observe(row)
			}
		})
	}
}

type endless struct {
	data []byte
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.data[e.at:])
	e.at = (e.at + n) % len(e.data)
	return n, nil
}
