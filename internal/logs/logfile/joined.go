package logfile

import (
	"fmt"
	"iter"

	"github.com/mlpolicy/mlpolicy/logger"
)

// A Row is an observation and where it came from.
type Row struct {
	Place
	Data  []byte
	Score []byte // nil if it has no outcome
}

// Rows yields the observations that filter chooses, each valid until the next, and then any error.
func (l *Log) Rows(filter Filter) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		row := Row{Place: Place{Log: l.Name, Row: -1}}
		for o, err := range l.Observations() {
			if err != nil {
				yield(nil, l.Blame(err))
				return
			}
			row.Row++
			row.Context, row.Observation, row.Data, row.Score = o.Context, o.ID, o.Row, o.Score
			if filter.Chooses(row.Row, row.Context) && !yield(&row, nil) {
				return
			}
		}
	}
}

// A Joined reads several logs with one header as if they were one.
type Joined struct {
	Header logger.Header
	// Cut has the error of each log that has ended early so far. Reading goes on with the next.
	Cut Cut

	first *Log // nil if all are empty
	rest  []string
}

// Join opens the first of the logs that is not empty. The caller must call Close.
func Join(paths []string) (*Joined, error) {
	for i, path := range paths {
		log, err := Open(path)
		if err != nil {
			return nil, err
		}
		if !log.Empty() {
			return &Joined{Header: log.Header(), first: log, rest: paths[i+1:]}, nil
		}
		log.Close()
	}
	return new(Joined), nil
}

// Rows is like [Log.Rows], for each log in turn. Call it once.
func (j *Joined) Rows(filter Filter) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		more := func(log *Log) bool {
			for row, err := range log.Rows(filter) {
				if !j.Cut.Absorb(err) && (!yield(row, err) || err != nil) {
					return false
				}
			}
			return true
		}
		if j.first == nil || !more(j.first) {
			return
		}
		for log, err := range Each(j.rest) {
			if err == nil {
				if err = j.Header.Compare(log.Header()); err != nil {
					err = fmt.Errorf("%s and %s: %w", j.first.Name, log.Name, err)
				}
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !more(log) {
				return
			}
		}
	}
}

// Close closes what Join opened.
func (j *Joined) Close() {
	if j.first != nil {
		j.first.Close()
	}
}
