// Package export writes a log's observations in the formats that data tools read.
package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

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

// Write writes one row for each observation that filter chooses.
func (f Format) Write(w io.Writer, logs *logfile.Joined, filter logfile.Filter) error {
	out := bufio.NewWriterSize(w, 256<<10)
	err := f.write(out, table{columns(logs.Header), logs, filter})
	return cmp.Or(err, out.Flush()) // Even after an error, a pipe's reader gets whole lines.
}

// A table has a context and an observation's id before its columns.
type table struct {
	columns []column
	logs    *logfile.Joined
	filter  logfile.Filter
}

// A column is a feature or the score, under a name that no other has.
type column struct {
	spec.Spec
	start, end int  // in a row's data
	scalar     bool // whether it has exactly one element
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

// columns returns the features and then any score. A name that is taken gets its port, and then a count.
func columns(header logger.Header) []column {
	uses := map[string]int{contextColumn: 1, observationColumn: 1, contextNamesColumn: 1, scoredColumn: 1}
	unique := func(s spec.Spec) spec.Spec {
		if uses[s.Name] > 0 {
			s.Name = fmt.Sprintf("%s:%d", s.Name, s.Port)
		}
		base := s.Name
		for uses[s.Name] > 0 {
			s.Name = fmt.Sprintf("%s.%d", base, uses[base])
			uses[base]++
		}
		uses[s.Name]++
		return s
	}
	var features, score []column
	if header.Score != nil {
		score = append(score, column{Spec: unique(*header.Score), scalar: header.Score.Len() == 1, isScore: true})
	}
	offsets := header.Offsets()
	for i, feature := range header.Features {
		features = append(features, column{Spec: unique(feature), start: offsets[i], end: offsets[i+1], scalar: feature.Len() == 1})
	}
	return append(features, score...)
}
