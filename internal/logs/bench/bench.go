// Package bench times an evaluator on the rows of a log.
// It needs only the standard library, so that it can be built together with a generated model.
package bench

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Sample is the first observations of a log.
type Sample struct {
	Features []spec.Spec
	Rows     [][]byte
}

// These bound a sample, so that one pass over it is short and memory is constant.
const (
	maxRows  = 4096
	maxBytes = 16 << 20
)

// Read returns a sample of the log at path.
func Read(path string) (Sample, error) {
	log, err := logfile.Open(path)
	if err != nil {
		return Sample{}, err
	}
	defer log.Close()
	s := Sample{Features: log.Header().Features}
	for o, err := range log.Observations() {
		if err != nil {
			return s, log.Blame(err)
		}
		s.Rows = append(s.Rows, bytes.Clone(o.Row))
		if len(s.Rows) == maxRows || len(s.Rows)*len(o.Row) >= maxBytes {
			break
		}
	}
	if len(s.Rows) == 0 {
		return s, fmt.Errorf("%s has no observations to time", log.Name)
	}
	return s, nil
}

// A Job times one backend.
type Job struct {
	Sample Sample
	Time   time.Duration
}

// A Result has the fastest of many tries, since a busy machine only ever adds time.
type Result struct {
	Decision float64 `json:"ns_per_decision"` // with the copying of its inputs
	Load     float64 `json:"load_us"`
}

// Run times the evaluators that open returns.
func (j Job) Run(open func() (evaluator.Evaluator, error), _ io.Writer) (Result, error) {
	load := time.Duration(math.MaxInt64)
	for i, start := 0, time.Now(); i < 2 || i < 100 && time.Since(start) < j.Time/10; i++ {
		before := time.Now()
		ev, err := open()
		if err != nil {
			return Result{}, err
		}
		load = min(load, time.Since(before))
		if err := ev.Close(); err != nil {
			return Result{}, err
		}
	}

	ev, err := open()
	if err != nil {
		return Result{}, err
	}
	defer ev.Close()
	decision, err := j.fastestDecision(ev)
	return Result{math.Round(10*decision) / 10, float64(load.Nanoseconds()) / 1e3}, err
}

// minPass is long against the clock's resolution, and short against a time slice.
const minPass = 500 * time.Microsecond

// fastestDecision cycles through the sample on one goroutine, and returns the nanoseconds of a decision in the fastest pass.
func (j Job) fastestDecision(ev evaluator.Evaluator) (float64, error) {
	binding, err := evaluator.Bind(ev, j.Sample.Features)
	if err != nil {
		return 0, err
	}
	rows, repeats, best := j.Sample.Rows, 1, math.Inf(1)
	for start := time.Now(); math.IsInf(best, 1) || time.Since(start) < j.Time; {
		before := time.Now()
		for range repeats {
			for _, row := range rows {
				binding.Feed(row)
				if err := ev.Evaluate(); err != nil {
					return 0, err
				}
			}
		}
		if elapsed := time.Since(before); elapsed >= minPass {
			best = min(best, float64(elapsed)/float64(repeats*len(rows)))
		} else {
			repeats *= 2
		}
	}
	return best, nil
}
