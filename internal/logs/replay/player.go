package replay

// This file takes one log through the model, record by record. It hands each row to the checker,
// and for --out copies it with the model's outputs at its end.

import (
	"fmt"
	"io"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
)

// A player replays one log after another on one evaluator.
type player struct {
	Job
	ev    evaluator.Evaluator
	model *boundModel // ev, bound to the latest log

	// For Job.Write:
	out    io.Writer
	writer *logger.Writer
	added  [][]byte // the columns that it adds to them
	row    []byte
}

func (p *player) play(path string) (Result, error) {
	log, err := logfile.Open(path)
	if err != nil {
		return Result{}, err
	}
	defer log.Close()
	if log.Empty() {
		return Result{}, nil
	}
	c, err := p.start(log)
	if err != nil {
		return Result{}, log.Blame(err)
	}
	err = c.Cut.Absorb(p.playRecords(log, c))
	return c.result(), err
}

// start prepares the model, the checker and any output for a log.
func (p *player) start(log *logfile.Log) (*checker, error) {
	if err := reset(p.ev, p.Select); err != nil {
		return nil, err
	}
	if p.writer != nil {
		if err := p.model.header.Compare(log.Header()); err != nil {
			return nil, fmt.Errorf("cannot share one output with the logs before it: %w", err)
		}
	} else if p.model == nil || p.model.header.Compare(log.Header()) != nil {
		model, err := bind(p.ev, log.Header())
		if err != nil {
			return nil, err
		}
		p.model = model
	}
	c, err := newChecker(&p.Job, p.model, log)
	if err == nil && p.Write && p.writer == nil {
		var header logger.Header
		header, p.added = p.model.written()
		p.writer, err = logger.NewWriter(p.out, header)
	}
	return c, err
}

func (p *player) playRecords(log *logfile.Log, c *checker) error {
	filtered := !p.Filter.All()
	chosen := true // whether the filter chose the latest observation
	row := -1
	for {
		record, err := log.Next()
		if err != nil {
			return log.Blame(err)
		}
		switch record.Kind {
		case logger.ObservationRecord:
			row++
			chosen = !filtered || p.Filter.Chooses(row, record.Context)
			if chosen {
				err = p.playRow(row, record, c)
			}
		case logger.OutcomeRecord:
			if p.Write && chosen {
				err = p.writer.Write(record)
			}
		case logger.ContextRecord:
			// With a filter, the writer starts the contexts that have chosen rows.
			if p.Write && !filtered {
				err = p.writer.Write(record)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (p *player) playRow(row int, record *logger.Record, c *checker) error {
	c.Observations++
	asked := p.model.columns.Asked(record.Data)
	if !asked {
		c.NotAsked++
		if !p.Write {
			return nil
		}
	}
	if p.Before != nil {
		p.Before(c.log.Place(row, record))
	}
	if err := p.model.evaluate(record.Data, asked); err != nil {
		// Not %w: a backend's own unexpected EOF is not the end of this log.
		return fmt.Errorf("%v: %v", c.log.Place(row, record), err)
	}
	if asked {
		c.compare(row, record)
	}
	if p.Write {
		return p.write(*record)
	}
	return nil
}

func (p *player) write(record logger.Record) error {
	p.row = append(p.row[:0], record.Data...)
	for _, data := range p.added {
		p.row = append(p.row, data...)
	}
	record.Data = p.row
	return p.writer.Write(&record)
}

func (p *player) flush() error {
	if p.writer == nil {
		return nil
	}
	return p.writer.Flush()
}
