package inline

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// otherOutputs returns the outputs that a log holds beside the decision.
// That includes the one that decides, if it goes by another name.
func (p *Policy) otherOutputs() []evaluator.Port {
	return slices.DeleteFunc(slices.Clone(p.model.Outputs()), func(port evaluator.Port) bool { return port.Name == goinline.DecisionName })
}

// A Log writes decisions as a training log, with a context for each caller.
type Log struct {
	w       *logger.Writer
	context string
	blank   []byte // the other outputs of a model that was not asked
	row     []byte
}

// NewLog starts a log of the decisions that compilers made under the same model as p.
func (p *Policy) NewLog(out io.Writer) (*Log, error) {
	l := new(Log)
	columns := slices.Clone(goinline.Point.Features)
	if p.model != nil {
		for _, port := range p.otherOutputs() {
			columns = append(columns, port.LogSpec())
			l.blank = append(l.blank, make([]byte, port.Spec().Size())...)
		}
	}
	for _, name := range []string{goinline.InlinedName, goinline.DecidedByName, goinline.DecisionName} {
		columns = append(columns, spec.Of[int64](name, 1))
	}
	var err error
	l.w, err = logger.NewWriter(out, logger.Header{Features: columns})
	return l, err
}

// Write adds one observation.
func (l *Log) Write(d *wire.Decision) error {
	if d.Caller != l.context {
		l.context = d.Caller
		if err := l.w.Context(d.Caller); err != nil {
			return err
		}
	}
	l.row = l.row[:0]
	l.append(d.Features...)
	l.row = append(append(l.row, d.Outputs...), l.blank[len(d.Outputs):]...)
	l.append(int64(bit(d.Inlined)), int64(d.By), int64(bit(d.Answer)))
	return l.w.Observe(l.row)
}

func (l *Log) append(values ...int64) {
	for _, v := range values {
		l.row = binary.NativeEndian.AppendUint64(l.row, uint64(v))
	}
}

// Flush passes everything written so far to the underlying writer.
func (l *Log) Flush() error { return l.w.Flush() }

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
