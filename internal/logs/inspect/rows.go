package inspect

// This file shows chosen observations in full, where the rest of the package sums them up.

import (
	"cmp"
	"errors"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
)

// A Row is one observation in full.
type Row struct {
	logfile.Place
	Features []logfile.Value `json:"features"`
	Score    *logfile.Value  `json:"score,omitempty"`
}

// Rows calls visit with each row that filter chooses. Choosing none is an error.
func Rows(paths []string, filter logfile.Filter, visit func(Row) error) error {
	var cut logfile.Cut
	noRows := errors.New("there is no such row")
	for log, err := range logfile.Each(paths) {
		if err == nil {
			err = log.Rows(filter, func(row *logfile.Row) error {
				noRows = nil
				return visit(describeRow(log.Header(), row))
			})
		}
		if err := cut.Absorb(err); err != nil {
			return err
		}
	}
	return cmp.Or(cut.Err(), noRows)
}

func describeRow(header logger.Header, row *logfile.Row) Row {
	described := Row{Place: row.Place, Features: logfile.Values(header, row.Data)}
	if row.Score != nil {
		described.Score = new(logfile.ValueOf(*header.Score, row.Score))
	}
	return described
}
