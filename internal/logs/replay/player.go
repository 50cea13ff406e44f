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
	ev evaluator.Evaluator

	out    io.Writer
	writer *logger.Writer
	header logger.Header // of the logs that writer copies
	row    []byte
}

// bind first makes the evaluator as new, so that no log depends on those before it.
func (p *player) bind(header logger.Header) (*evaluator.Binding, error) {
	for _, input := range p.ev.Inputs() {
		clear(input.Bytes())
	}
	if sampler, ok := p.ev.(evaluator.Sampler); ok {
		sampler.Seed(0)
	}
	if p.Select != "" {
		if err := evaluator.Select(p.ev, p.Select); err != nil {
			return nil, err
		}
	}
	return evaluator.Bind(p.ev, header.Features)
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
	binding, err := p.bind(log.Header())
	if err != nil {
		return Result{}, log.Blame(err)
	}
	c, err := newChecker(&p.Job, p.ev, binding, log)
	if err == nil && p.Write {
		err = p.startWriting(log.Header())
	}
	if err != nil {
		return Result{}, log.Blame(err)
	}
	if err = p.loop(log, binding, c); c.Cut.Absorb(err) {
		err = nil
	}
	return c.result(), err
}

func (p *player) loop(log *logfile.Log, binding *evaluator.Binding, c *checker) error {
	filtered := !p.Filter.All()
	chosen := true // the latest observation
	for row := -1; ; {
		record, err := log.Next()
		if err != nil {
			return log.Blame(err)
		}
		if record.Kind != logger.ObservationRecord {
			if p.Write && (!filtered || chosen && record.Kind == logger.OutcomeRecord) {
				if err := p.writer.Write(record); err != nil {
					return err
				}
			}
			continue
		}
		row++
		if chosen = !filtered || p.Filter.Chooses(row, record.Context); !chosen {
			continue
		}
		c.Observations++
		asked := c.decidedBy == nil || c.asked(record.Data)
		if !asked {
			if c.NotAsked++; !p.Write {
				continue
			}
		}
		if p.Before != nil {
			p.Before(log.Place(row, record))
		}
		binding.Feed(record.Data)
		if err := p.ev.Evaluate(); err != nil {
			// Not %w: a backend's own unexpected EOF is not the end of this log.
			return fmt.Errorf("%v: %v", log.Place(row, record), err)
		}
		if asked {
			c.compare(row, record)
		}
		if p.Write {
			if err := p.write(*record); err != nil {
				return err
			}
		}
	}
}

func (p *player) startWriting(header logger.Header) (err error) {
	if p.writer != nil {
		if err := p.header.Compare(header); err != nil {
			return fmt.Errorf("cannot share one output with the logs before it: %w", err)
		}
		return nil
	}
	p.header = header
	header.Features = slices.Clone(header.Features)
	for _, output := range p.ev.Outputs() {
		header.Features = append(header.Features, output.LogSpec())
	}
	p.writer, err = logger.NewWriter(p.out, header)
	return err
}

func (p *player) write(record logger.Record) error {
	p.row = append(p.row[:0], record.Data...)
	for _, output := range p.ev.Outputs() {
		p.row = append(p.row, output.Bytes()...)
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
