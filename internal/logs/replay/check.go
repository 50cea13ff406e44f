package replay

// This file decides whether a model agrees with a log. Before the first row it pairs each of the model's
// outputs with the column that records it. For each row it then compares every pair, and sets aside
// the rows whose inputs are not finite if their differences only come from an overflow.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A checker compares a model with one log. Each output is compared with the column that records it,
// and the decision that the outputs express is compared with the log's.
type checker struct {
	Result
	job         *Job
	log         *logfile.Log
	show        int
	finiteOnly  bool
	comparisons []comparison
	floatInputs []policies.Column
}

// A comparison pairs a column of the log with what the model gives for it.
type comparison struct {
	logged policies.Column
	model  spec.Spec
	got    []byte
	output *Output // takes the counts
}

func newChecker(job *Job, model *boundModel, log *logfile.Log) (*checker, error) {
	c := &checker{job: job, log: log, show: job.Show, finiteOnly: job.Finite, floatInputs: model.floatInputs}
	answer := model.columns.Answer

	c.Outputs = make([]Output, len(model.Outputs()))
	for i, port := range model.Outputs() {
		output := &c.Outputs[i]
		*output = Output{Name: outputName(port), Sampled: slices.Contains(job.Sampled, i)}
		logged := findOutput(model.all, port)
		if model.decides(i) && answer.Found() && answer.Type == model.columns.Point.Decision.Type {
			c.add(comparison{answer, answer.Spec, model.decision, output})
			if logged.Found() && logged.Index == answer.Index {
				continue
			}
		}
		if !logged.Found() {
			continue
		}
		given := port.Spec()
		if !alike(logged.Spec, given) {
			return nil, fmt.Errorf("the log records %q as %v%v, but the model gives %v%v", logged.Name, logged.Type, logged.Shape, given.Type, given.Shape)
		}
		logged.Name, given.Name = output.Name, output.Name
		c.add(comparison{logged, given, port.Bytes(), output})
	}

	// Samples depend on the random numbers, so they count only if there is nothing else.
	exact := slices.DeleteFunc(slices.Clone(c.comparisons), func(x comparison) bool { return x.output.Sampled })
	if len(exact) > 0 {
		c.comparisons = exact
	}
	if len(c.comparisons) == 0 {
		c.Unrecorded = []string{log.Name}
	}
	return c, nil
}

func (c *checker) add(x comparison) {
	x.output.Recorded = true
	c.comparisons = append(c.comparisons, x)
}

// alike reports whether two tensors can be compared. Integers of any two types can.
func alike(a, b spec.Spec) bool {
	bothIntegers := !a.Type.IsFloat() && !b.Type.IsFloat()
	return a.Len() == b.Len() && (a.Type == b.Type || bothIntegers)
}

// findOutput looks for an output by its logging name, then by its tensor's name and port.
// The last match wins, because a replay appends its outputs to those that the log had.
func findOutput(columns []policies.Column, port evaluator.Port) policies.Column {
	s := port.Spec()
	withPort := fmt.Sprintf("%s:%d", s.Name, s.Port)
	var byTensor policies.Column
	for _, column := range slices.Backward(columns) {
		if column.Name == port.Name && port.Name != s.Name {
			return column
		}
		sameTensor := column.Name == s.Name && column.Port == s.Port || column.Name == withPort
		if sameTensor && !byTensor.Found() {
			byTensor = column
		}
	}
	return byTensor
}

// outputName tells apart the outputs that have no logging name and differ only by port.
func outputName(port evaluator.Port) string {
	s := port.Spec()
	if port.Name == s.Name && s.Port != 0 {
		return fmt.Sprintf("%s:%d", s.Name, s.Port)
	}
	return port.Name
}

// compare counts the row that the model has just evaluated.
func (c *checker) compare(row int, record *logger.Record) {
	if len(c.comparisons) == 0 {
		return
	}
	switch {
	case c.finiteOnly && !logfile.AllFinite(c.floatInputs, record.Data):
		c.NotFinite++
	case c.agrees(record.Data):
		c.Compared++
		c.Agree++
	case !logfile.AllFinite(c.floatInputs, record.Data) && c.overflowed(record.Data):
		c.Overflowed++
	// After one real difference this is not the model that wrote the log, and looking for ties would only be slow.
	case c.Agree == c.Compared && isNearTie(c.job, c.log, record.Data):
		c.Compared++
		c.Agree++
		c.NearTies++
	default:
		c.Compared++
		c.differ(row, record)
	}
}

func (c *checker) agrees(row []byte) bool {
	for i := range c.comparisons {
		if !c.comparisons[i].matches(row) {
			return false
		}
	}
	return true
}

func (x *comparison) matches(row []byte) bool {
	logged := x.logged.Bytes(row)
	if x.logged.Type == x.model.Type {
		return logfile.Match(x.model.Type, logged, x.got)
	}
	for i := range x.model.Len() {
		if x.logged.Type.Bits(logged, i) != x.model.Type.Bits(x.got, i) {
			return false
		}
	}
	return true
}

// overflow is the size of an output that can only come from an infinite input.
const overflow = 1e30

// overflowed reports whether the only differences are between floats that have both overflowed
// in the same direction. TFLite clamps Inf to the largest float in each layer, so what is left
// depends on the order of the additions: its own kernels disagree there by several percent.
func (c *checker) overflowed(row []byte) bool {
	for _, x := range c.comparisons {
		if x.matches(row) {
			continue
		}
		t := x.model.Type
		if !t.IsFloat() {
			return false
		}
		for start := 0; start < len(x.got); start += t.Size() {
			want := x.logged.Bytes(row)[start:][:t.Size()]
			got := x.got[start:][:t.Size()]
			a, b := t.Float(want, 0), t.Float(got, 0)
			bothOverflowed := min(a, b) > overflow || max(a, b) < -overflow
			if !bothOverflowed && !logfile.Match(t, want, got) {
				return false
			}
		}
	}
	return true
}

// differ counts the outputs that differ in a row, and describes the first few such rows.
func (c *checker) differ(row int, record *logger.Record) {
	describe := len(c.Differences) < c.show
	var d Difference
	var counted *Output // the output that decides may have two comparisons
	for i := range c.comparisons {
		x := &c.comparisons[i]
		if x.matches(record.Data) {
			continue
		}
		if x.output != counted {
			x.output.Differ++
			counted = x.output
		}
		if describe {
			d.Logged = append(d.Logged, logfile.ValueOf(x.logged.Spec, x.logged.Bytes(record.Data)))
			d.Model = append(d.Model, logfile.ValueOf(x.model, x.got))
		}
	}
	if describe {
		d.Place = c.log.Place(row, record)
		d.Features = logfile.Values(c.log.Header(), record.Data)
		c.Differences = append(c.Differences, d)
	}
}

func (c *checker) result() Result {
	for _, x := range c.comparisons {
		x.output.Compared = c.Compared
	}
	return c.Result
}
