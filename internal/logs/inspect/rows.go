package inspect

import (
	"errors"
	"iter"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
)

// A Row is one observation in full.
type Row struct {
	logfile.Place
	Features []logfile.Value `json:"features"`
	Score    *logfile.Value  `json:"score,omitempty"`
}

// Rows yields the rows that filter chooses, and then any error. Choosing none is an error.
func Rows(paths []string, filter logfile.Filter) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var cut logfile.Cut
		found := false
		for log, err := range logfile.Each(paths) {
			if err != nil {
				yield(Row{}, err)
				return
			}
			for row, err := range log.Rows(filter) {
				if cut.Absorb(err) {
					break
				}
				if err != nil {
					yield(Row{}, err)
					return
				}
				found = true
				if !yield(describeRow(log.Header(), row), nil) {
					return
				}
			}
		}
		switch {
		case len(cut) > 0:
			yield(Row{}, cut.Err())
		case !found:
			yield(Row{}, errors.New("there is no such row"))
		}
	}
}

func describeRow(header logger.Header, row *logfile.Row) Row {
	described := Row{Place: row.Place, Features: logfile.Values(header, row.Data)}
	if row.Score != nil {
		described.Score = new(logfile.ValueOf(*header.Score, row.Score))
	}
	return described
}
