package inspect

import (
	"cmp"
	"errors"
	"iter"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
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
		none := errors.New("there is no such row")
		for log, err := range logfile.Each(paths) {
			if err != nil {
				yield(Row{}, err)
				return
			}
			for r, err := range log.Rows(filter) {
				if cut.Absorb(err) {
					break
				} else if err != nil {
					yield(Row{}, err)
					return
				}
				row := Row{Place: r.Place, Features: logfile.Values(log.Header(), r.Data)}
				if r.Score != nil {
					row.Score = new(logfile.ValueOf(*log.Header().Score, r.Score))
				}
				if none = nil; !yield(row, nil) {
					return
				}
			}
		}
		if err := cmp.Or(cut.Err(), none); err != nil {
			yield(Row{}, err)
		}
	}
}
