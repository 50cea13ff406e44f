package logger

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/mlpolicy/mlpolicy/spec"
)

const (
	contextPrefix     = `{"context":`
	observationPrefix = `{"observation":`
	outcomePrefix     = `{"outcome":`
)

// flushSize is how many bytes a Writer gathers before it passes them on.
const flushSize = 64 << 10

// A Writer writes a log, byte for byte as LLVM does. It buffers: call Flush at the end.
// It passes on only whole records, so the log of a program that crashes still reads to its end.
// Once the underlying writer has failed, every method returns that error.
type Writer struct {
	out     io.Writer
	buf     []byte
	err     error
	rowSize int
	score   *spec.Spec
	context string
	next    int            // id of the next observation in context
	resume  map[string]int // next, for the other contexts that have observations
}

// NewWriter starts a log with the given header.
func NewWriter(w io.Writer, header Header) (*Writer, error) {
	line, err := header.line()
	if err != nil {
		return nil, err
	}
	return &Writer{out: w, buf: line, rowSize: header.RowSize(), score: header.Score, resume: map[string]int{}}, nil
}

// Context starts a context, or goes back to an earlier one.
func (w *Writer) Context(name string) error {
	buf := append(w.buf, contextPrefix...)
	buf = spec.AppendQuoted(buf, name)
	buf = append(buf, "}\n"...)
	if len(buf)-len(w.buf) > MaxLineSize {
		return errLongLine
	}
	if w.next > 0 {
		w.resume[w.context] = w.next
	}
	w.buf, w.context, w.next = buf, name, w.resume[name]
	return w.flushIfFull()
}

// Observe writes an observation.
func (w *Writer) Observe(row []byte) error {
	if len(row) != w.rowSize {
		return fmt.Errorf("an observation of this log has %d bytes, not %d", w.rowSize, len(row))
	}
	w.next++
	return w.finish(append(w.buf, observationPrefix...), row)
}

// Outcome writes the score of the context's latest observation.
func (w *Writer) Outcome(score []byte) error {
	switch {
	case w.score == nil:
		return errors.New("the log's header has no score")
	case len(score) != w.score.Size():
		return fmt.Errorf("the score %v has %d bytes, not %d", w.score, w.score.Size(), len(score))
	case w.next == 0:
		return fmt.Errorf("context %q has no observation to score", w.context)
	}
	return w.finish(append(w.buf, outcomePrefix...), score)
}

// Write writes a record that a [Reader] gave. Observations are numbered afresh.
func (w *Writer) Write(r *Record) error {
	if r.Kind == ContextRecord || r.Context != w.context {
		if err := w.Context(r.Context); err != nil {
			return err
		}
	}
	switch r.Kind {
	case ObservationRecord:
		return w.Observe(r.Data)
	case OutcomeRecord:
		return w.Outcome(r.Data)
	}
	return nil
}

// finish completes the record whose prefix ends buf.
func (w *Writer) finish(buf, data []byte) error {
	buf = strconv.AppendUint(buf, uint64(w.next-1), 10)
	buf = append(buf, "}\n"...)
	buf = append(buf, data...)
	w.buf = append(buf, '\n')
	return w.flushIfFull()
}

func (w *Writer) flushIfFull() error {
	if len(w.buf) < flushSize {
		return w.err
	}
	return w.Flush()
}

// Flush passes everything written so far to the underlying writer.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buf) > 0 {
		_, w.err = w.out.Write(w.buf)
	}
	w.buf = w.buf[:0]
	return w.err
}
