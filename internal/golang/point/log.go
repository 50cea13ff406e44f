package point

// This file turns a point's records into a training log. The log has a context for each function, and an
// observation for each decision: its features, the model's other outputs, the outcome, who decided, and the model's answer.

import (
	"io"
	"iter"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// WriteLog writes the records of some packages, which were compiled under the same model as s has.
func (s *Session) WriteLog(out io.Writer, records iter.Seq2[*wire.Record, error]) error {
	p := s.Point
	columns := slices.Clone(p.Features)
	var blank []byte // stands for the other outputs where the model was not asked
	for _, port := range s.others {
		columns = append(columns, port.LogSpec())
		blank = append(blank, make([]byte, port.Spec().Size())...)
	}
	columns = append(columns, spec.Of[int64](p.Outcome, 1), spec.Of[int64](p.DecidedBy, 1), p.Decision)
	w, err := logger.NewWriter(out, logger.Header{Features: columns})
	if err != nil {
		return err
	}

	type question struct{ function, file, subject string }
	logged := make(map[question]bool)
	var last question
	for record, err := range records {
		if err != nil {
			return err
		}
		for _, d := range record.Decisions {
			q := question{d.Func, d.File, d.Subject}
			if logged[q] {
				continue
			}
			if p.LogsOnce {
				logged[q] = true
			}
			// A function and its ABI wrapper have one name, and only their files tell them apart.
			wholeFunction := d.EndLine > 0
			if q.function != last.function || wholeFunction && q.file != last.file {
				if err := w.Context(d.Func); err != nil {
					return err
				}
			}
			last = q
			s.row = spec.AppendInt64s(s.row[:0], d.Features...)
			s.row = append(s.row, d.Outputs...)
			s.row = append(s.row, blank[len(d.Outputs):]...)
			s.row = spec.AppendInt64s(s.row, spec.Bit(d.Outcome), int(d.By), spec.Bit(d.Answer))
			if err := w.Observe(s.row); err != nil {
				return err
			}
		}
	}
	return w.Flush()
}
