package replay

// The last bits of a sum depend on its order, which differs between runtimes and between releases. So where two
// scores nearly tie, the model that wrote a log can now decide otherwise. This file tells such a row from a real
// difference. It moves each result of the model's last layer a little, and sees whether that gives the log's answers.
// So it works whatever turns those results into a decision: a threshold, an argmax, or the point's decoder.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// maxScores bounds the work for one row, which is two evaluations for each score.
const maxScores = 256

// A nudger is an evaluator that moves one result of its last layer.
type nudger struct {
	*interp.Evaluator
	last      *interp.Call
	score     int
	direction float64
}

func (n *nudger) Evaluate() error {
	return n.Trace(func(call *interp.Call, result *tensor.Tensor) {
		if call == n.last {
			t := result.Spec().Type
			x := t.Float(result.Bytes(), n.score)
			// Half of the tolerance leaves the score itself a match, should the log record it.
			t.SetFloat(result.Bytes(), n.score, x+n.direction*logfile.Tolerance/2*max(1, math.Abs(x)))
		}
	})
}

// newNudger returns nil if a program has no layers.
func newNudger(encoded []byte) *nudger {
	program, err := interp.Decode(encoded)
	if err != nil {
		return nil
	}
	for i, call := range slices.Backward(program.Calls) {
		switch call.Step.(type) {
		case *kernels.Network, *kernels.Piecewise:
			return &nudger{Evaluator: interp.New(program), last: &program.Calls[i]}
		}
	}
	return nil
}

// isNearTie reports whether the model of job.Program differs from a row of log, but would not if a score moved a little.
func isNearTie(job *Job, log *logfile.Log, row []byte) bool {
	n := newNudger(job.Program)
	if n == nil || n.last.Result.Len > maxScores || reset(n, job.Select) != nil {
		return false
	}
	model, err := bind(n, log.Header())
	if err != nil {
		return false
	}
	c, err := newChecker(job, model, log)
	if err != nil {
		return false
	}
	agrees := func() bool { return model.evaluate(row, true) == nil && c.agrees(row) }
	if agrees() { // so it is the backend that differs
		return false
	}
	for n.score = range int(n.last.Result.Len) {
		for _, n.direction = range []float64{1, -1} {
			if agrees() {
				return true
			}
		}
	}
	return false
}
