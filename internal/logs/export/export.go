// Package export writes a log's observations in the formats that data tools read.
package export

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Format is a way to write a table.
type Format struct {
	Name  string // also the extension of its files
	Kind  files.Kind
	write func(*bufio.Writer, table) error
}

// Formats lists the formats.
var Formats = []Format{
	{"csv", files.StartsWith("a CSV export", `"context","observation"`), writeCSV},
	{"jsonl", files.StartsWith("a JSON lines export", `{"context":`), writeJSONLines},
	{"npz", files.Kind{Name: "a NumPy export", Match: isOurNPZ}, writeNPZ},
}

// Write writes one row for each observation.
func (f Format) Write(w io.Writer, header logger.Header, rows iter.Seq2[*logfile.Row, error]) error {
	out := bufio.NewWriterSize(w, 256<<10)
	if err := f.write(out, table{columns(header), rows}); err != nil {
		return err
	}
	return out.Flush()
}

// A table has a context and an observation's id before its columns.
type table struct {
	columns []column
	rows    iter.Seq2[*logfile.Row, error]
}

// A column is a feature or the score, under a name that no other has.
type column struct {
	spec.Spec
	start, end int // in a row's data
	isScore    bool
}

// of returns c's bytes in a row, or nil for a score that it lacks.
func (c *column) of(row *logfile.Row) []byte {
	if c.isScore {
		return row.Score
	}
	return row.Data[c.start:c.end]
}

// The columns that are not in a log's header.
const (
	contextColumn      = "context"
	observationColumn  = "observation"
	contextNamesColumn = "context_names"
	scoredColumn       = "scored"
)

func columns(header logger.Header) []column {
	uses := map[string]int{contextColumn: 1, observationColumn: 1, contextNamesColumn: 1, scoredColumn: 1}
	unique := func(s spec.Spec) spec.Spec {
		if uses[s.Name] > 0 {
			s.Name = fmt.Sprintf("%s:%d", s.Name, s.Port)
		}
		for base := s.Name; uses[s.Name] > 0; uses[base]++ {
			s.Name = fmt.Sprintf("%s.%d", base, uses[base])
		}
		uses[s.Name]++
		return s
	}
	var features, score []column
	if header.Score != nil {
		score = append(score, column{Spec: unique(*header.Score), isScore: true})
	}
	offsets := header.Offsets()
	for i, feature := range header.Features {
		features = append(features, column{Spec: unique(feature), start: offsets[i], end: offsets[i+1]})
	}
	return append(features, score...)
}

// appendNumber writes a float32 with a float64's digits, because that is what readers parse it as.
// A whole float keeps a point, or they would take its column for integers and lose the sign of -0.
func appendNumber(t spec.Type, b, data []byte, i int) []byte {
	if t.IsFloat() {
		if x := t.Float(data, i); logfile.IsFinite(x) {
			start := len(b)
			if b = strconv.AppendFloat(b, x, 'g', -1, 64); x == math.Trunc(x) && bytes.IndexByte(b[start:], 'e') < 0 {
				b = append(b, ".0"...)
			}
			return b
		}
	}
	return t.AppendExact(b, data, i)
}
