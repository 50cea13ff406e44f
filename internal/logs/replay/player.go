package replay

import (
	"fmt"
	"io"
	"slices"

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
	header logger.Header // of the logs that writer copies
	added  [][]byte      // the columns that it adds to them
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
	err = p.playRecords(log, c)
	if c.Cut.Absorb(err) {
		err = nil
	}
	return c.result(), err
}

// start prepares the model, the checker and any output for a log.
func (p *player) start(log *logfile.Log) (*checker, error) {
	if err := reset(p.ev, p.Select); err != nil {
		return nil, err
	}
	if p.model == nil || p.model.header.Compare(log.Header()) != nil {
		model, err := bind(p.ev, log.Header())
		if err != nil {
			return nil, err
		}
		p.model = model
	}
	c, err := newChecker(&p.Job, p.model, log)
	if err == nil && p.Write {
		err = p.startWriting(log.Header())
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
	if err := p.model.evaluate(record.Data); err != nil {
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

func (p *player) startWriting(header logger.Header) (err error) {
	columns, data := p.model.written()
	p.added = data
	if p.writer != nil {
		if err := p.header.Compare(header); err != nil {
			return fmt.Errorf("cannot share one output with the logs before it: %w", err)
		}
		return nil
	}
	p.header = header
	header.Features = slices.Concat(header.Features, columns)
	p.writer, err = logger.NewWriter(p.out, header)
	return err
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
