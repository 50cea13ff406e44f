package logfile

// This file reads observations as rows that know their place, from one log or from several in turn.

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

// Rows calls visit with each observation that filter chooses. A row is valid only until visit returns.
func (l *Log) Rows(filter Filter, visit func(*Row) error) error {
	row := Row{Place: Place{Log: l.Name, Row: -1}}
	for o, err := range l.Observations() {
		if err != nil {
			return l.Blame(err)
		}
		row.Row++
		row.Context, row.Observation, row.Data, row.Score = o.Context, o.ID, o.Row, o.Score
		if filter.Chooses(row.Row, row.Context) {
			if err := visit(&row); err != nil {
				return err
			}
		}
	}
	return nil
}

// A Joined reads several logs with one header as if they were one.
type Joined struct {
	Header logger.Header
	// Cut has the error of each log that has ended early so far. Reading goes on with the next.
	Cut Cut

	log       *Log // being read, or nil at the end
	firstName string
	nextLog   func() (*Log, error, bool) // pulls from [Each]
	stop      func()
	row       Row
}

// Join opens the first of the logs that is not empty. The caller must call Close.
func Join(paths []string) (*Joined, error) {
	j := new(Joined)
	j.nextLog, j.stop = iter.Pull2(Each(paths))
	if err := j.advance(nil); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// advance moves on to the next log that is not empty, if there is one. Ending is the error that ended the last.
func (j *Joined) advance(ending error) (err error) {
	if err := j.Cut.Absorb(ending); err != nil {
		return err
	}
	j.log, err, _ = j.nextLog()
	if j.log == nil {
		return err
	}
	j.row.Place = Place{Log: j.log.Name, Row: -1}
	if j.firstName == "" {
		j.firstName, j.Header = j.log.Name, j.log.Header()
	}
	if err := j.Header.Compare(j.log.Header()); err != nil {
		return fmt.Errorf("%s and %s: %w", j.firstName, j.log.Name, err)
	}
	return nil
}

// Next returns the next observation without its score, or nil at the end. It is valid until the next call.
// Use either Next or [Joined.Rows].
func (j *Joined) Next() (*Row, error) {
	for j.log != nil {
		record, err := j.log.Next()
		if err == nil {
			if record.Kind != logger.ObservationRecord {
				continue
			}
			j.row.Row++
			j.row.Context, j.row.Observation, j.row.Data = record.Context, record.ID, record.Data
			return &j.row, nil
		}
		if err := j.advance(j.log.Blame(err)); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// Rows is like [Log.Rows], for each log in turn. Call it once.
func (j *Joined) Rows(filter Filter, visit func(*Row) error) (err error) {
	for j.log != nil && err == nil {
		err = j.advance(j.log.Rows(filter, visit))
	}
	return err
}

// Close closes the log that is being read.
func (j *Joined) Close() { j.stop() }
