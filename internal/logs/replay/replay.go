// Package replay runs a model on the observations in logs, and compares its decisions and its
// other outputs with those that the logs record.
// It needs only the standard library, so that it can be built together with a generated model.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

// A Job says what to replay.
type Job struct {
	Logs   []string
	Filter logfile.Filter
	// Select names the model to choose behind a model_selector input.
	Select string
	// Sampled lists the outputs that depend on random numbers.
	// They are compared only with a log that records no other.
	Sampled []int
	// Program is the model's encoded program, if it has one. Without it a near tie counts as a difference.
	Program []byte
	// Finite leaves rows that feed the model NaN or Inf out of the comparison.
	Finite bool
	// Show is how many differences to describe.
	Show int
	// Write asks for a log of the features and the model's outputs.
	Write bool
	// Before, if set, is called before each evaluation, and logs are replayed one at a time.
	Before func(logfile.Place) `json:"-"`
}

// A Result sums up a replay.
type Result struct {
	Observations int `json:"observations"`
	// Compared counts the observations whose outputs were compared, and Agree those where all matched.
	Compared int `json:"compared"`
	Agree    int `json:"agree"`
	// NearTies counts those of Agree that match only once a score is moved by less than the tolerance.
	NearTies int `json:"near_ties,omitempty"`
	// NotAsked, NotFinite and Overflowed count the observations left out of the comparison.
	NotAsked    int          `json:"not_asked"`
	NotFinite   int          `json:"not_finite"`
	Overflowed  int          `json:"overflowed"`
	Outputs     []Output     `json:"outputs"`
	Differences []Difference `json:"differences,omitempty"`
	// Unrecorded names the logs that record none of the model's outputs.
	Unrecorded []string `json:"unrecorded,omitempty"`
	// Cut has the error of each log that ends early. Its whole observations were replayed.
	Cut logfile.Cut `json:"cut,omitempty"`
}

// An Output sums up one of the model's outputs.
type Output struct {
	Name     string `json:"name"`
	Recorded bool   `json:"recorded"`
	Sampled  bool   `json:"sampled,omitempty"`
	Compared int    `json:"compared"`
	Differ   int    `json:"differ"`
}

// A Difference is an observation on which the model and the log disagree.
type Difference struct {
	logfile.Place
	// Logged and Model hold the outputs that differ.
	Logged   []logfile.Value `json:"logged"`
	Model    []logfile.Value `json:"model"`
	Features []logfile.Value `json:"features"`
}

// Run replays the logs, several at once, each worker on an evaluator of its own.
// The result is the same as if they had been taken in turn. If j.Write is set, the log goes to out.
func (j Job) Run(open func() (evaluator.Evaluator, error), out io.Writer) (Result, error) {
	workers := max(min(runtime.GOMAXPROCS(0), len(j.Logs)), 1)
	if j.Write || j.Before != nil {
		workers = 1
	}
	var (
		results    = make([]Result, len(j.Logs))
		logErrs    = make([]error, len(j.Logs))
		workerErrs = make([]error, workers)
		taken      atomic.Int64 // how many logs the workers have started
		failed     atomic.Bool
		group      sync.WaitGroup
	)
	work := func() error {
		ev, err := open()
		if err != nil {
			return err
		}
		p := &player{Job: j, ev: ev, out: out}
		for !failed.Load() {
			i := int(taken.Add(1)) - 1
			if i >= len(j.Logs) {
				break
			}
			results[i], logErrs[i] = p.play(j.Logs[i])
			if logErrs[i] != nil {
				failed.Store(true)
			}
			p.Show -= len(results[i].Differences) // these come before any that this worker has yet to find
		}
		return errors.Join(p.flush(), ev.Close())
	}
	for w := range workers {
		group.Go(func() { workerErrs[w] = work() })
	}
	group.Wait()
	if err := cmp.Or(append(logErrs, workerErrs...)...); err != nil {
		return Result{}, err
	}

	var total Result
	for _, r := range results {
		total.add(r)
	}
	total.Differences = total.Differences[:min(len(total.Differences), max(j.Show, 0))]
	return total, nil
}

func (r *Result) add(other Result) {
	r.Observations += other.Observations
	r.Compared += other.Compared
	r.Agree += other.Agree
	r.NearTies += other.NearTies
	r.NotAsked += other.NotAsked
	r.NotFinite += other.NotFinite
	r.Overflowed += other.Overflowed
	r.Differences = append(r.Differences, other.Differences...)
	r.Unrecorded = append(r.Unrecorded, other.Unrecorded...)
	r.Cut = append(r.Cut, other.Cut...)
	if r.Outputs == nil {
		r.Outputs = other.Outputs
		return
	}
	for i, output := range other.Outputs {
		r.Outputs[i].Recorded = r.Outputs[i].Recorded || output.Recorded
		r.Outputs[i].Compared += output.Compared
		r.Outputs[i].Differ += output.Differ
	}
}

// Check returns an error unless the logs record outputs of the model, and all of those match.
func (r Result) Check() error {
	var names []string
	recorded := false
	for _, output := range r.Outputs {
		names = append(names, output.Name)
		recorded = recorded || output.Recorded
	}
	switch {
	case len(r.Unrecorded) > 0:
		return fmt.Errorf("%s records none of the model's outputs, which are %q", r.Unrecorded[0], names)
	case !recorded:
		return errors.New("the log is empty, so it records none of the model's outputs")
	case r.Agree < r.Compared:
		return fmt.Errorf("the model differs from the log on %d of %d decisions", r.Compared-r.Agree, r.Compared)
	case r.NearTies > max(1, r.Compared/100): // a model whose scores always tie would pass with any log
		return fmt.Errorf("the model's scores nearly tie, and fall the other way, on %d of %d decisions: too many for rounding", r.NearTies, r.Compared)
	}
	return nil
}
