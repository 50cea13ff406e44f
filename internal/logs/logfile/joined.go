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
	if err := j.advance(); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// advance moves on to the next log that is not empty, if there is one.
func (j *Joined) advance() (err error) {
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
		err = j.log.Blame(err)
		if err != nil && !j.Cut.Absorb(err) {
			return nil, err
		}
		if err := j.advance(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// Rows is like [Log.Rows], for each log in turn. Call it once.
func (j *Joined) Rows(filter Filter) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		for j.log != nil {
			for row, err := range j.log.Rows(filter) {
				if j.Cut.Absorb(err) {
					break
				}
				if !yield(row, err) || err != nil {
					return
				}
			}
			if err := j.advance(); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// Close closes the log that is being read.
func (j *Joined) Close() { j.stop() }
