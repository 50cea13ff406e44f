package replay

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A checker compares a model's outputs with those in one log.
type checker struct {
	Result
	log        *logfile.Log
	show       int
	outputs    []recorded
	decidedBy  *column  // nil if the model was asked on every row
	floats     []column // the features that could feed the model NaN or Inf
	finiteOnly bool
}

// A column is a feature and its offset in a row.
type column struct {
	spec.Spec
	offset int
}

// A recorded is an output that the log has too.
type recorded struct {
	column
	model spec.Spec
	got   []byte
	tally *Output
}

func newChecker(job *Job, ev evaluator.Evaluator, binding *evaluator.Binding, log *logfile.Log) (*checker, error) {
	header := log.Header()
	offsets := header.Offsets()
	at := func(i int) column { return column{header.Features[i], offsets[i]} }

	c := &checker{log: log, show: job.Show, finiteOnly: job.Finite}
	c.Outputs = make([]Output, len(ev.Outputs()))
	for i, port := range ev.Outputs() {
		found := findOutput(header.Features, port)
		c.Outputs[i] = Output{Name: outputName(port), Recorded: found >= 0, Sampled: slices.Contains(job.Sampled, i)}
		if found < 0 {
			continue
		}
		logged, want := at(found), port.Spec()
		if logged.Type != want.Type && (logged.Type.IsFloat() || want.Type.IsFloat()) || logged.Len() != want.Len() {
			return nil, fmt.Errorf("the log records %q as %v%v, but the model gives %v%v", logged.Name, logged.Type, logged.Shape, want.Type, want.Shape)
		}
		logged.Name, want.Name = c.Outputs[i].Name, c.Outputs[i].Name
		c.outputs = append(c.outputs, recorded{logged, want, port.Bytes(), &c.Outputs[i]})
	}
	if slices.ContainsFunc(c.outputs, func(r recorded) bool { return !r.tally.Sampled }) {
		c.outputs = slices.DeleteFunc(c.outputs, func(r recorded) bool { return r.tally.Sampled })
	}
	if len(c.outputs) == 0 {
		c.Unrecorded = []string{log.Name}
	}
	if i := header.Index("decided_by"); i >= 0 && header.Features[i].Len() == 1 {
		c.decidedBy = new(at(i))
	}
	for input := range ev.Inputs() {
		if i := binding.Source(input); i >= 0 && header.Features[i].Type.IsFloat() {
			c.floats = append(c.floats, at(i))
		}
	}
	return c, nil
}

// findOutput looks for an output by its logging name, then by its tensor's name and port.
// The last match wins, because a replay appends its outputs to those that the log had.
func findOutput(features []spec.Spec, port evaluator.Port) int {
	s, byTensor := port.Spec(), -1
	withPort := fmt.Sprintf("%s:%d", s.Name, s.Port)
	for i, feature := range slices.Backward(features) {
		if feature.Name == port.Name && port.Name != s.Name {
			return i
		}
		if feature.Name == s.Name && feature.Port == s.Port || feature.Name == withPort {
			byTensor = max(byTensor, i)
		}
	}
	return byTensor
}

// outputName tells apart the outputs that have no logging name and differ only by port.
func outputName(port evaluator.Port) string {
	if s := port.Spec(); port.Name == s.Name && s.Port != 0 {
		return fmt.Sprintf("%s:%d", s.Name, s.Port)
	}
	return port.Name
}

// asked reports whether the model decided a row, and not a safety rule, a profile or a plan.
func (c *checker) asked(row []byte) bool {
	return c.decidedBy.Type.Bits(row[c.decidedBy.offset:], 0) == 0
}

func (c *checker) compare(row int, record *logger.Record) {
	if len(c.outputs) == 0 {
		return
	}
	agree := true
	for i := range c.outputs {
		agree = agree && c.outputs[i].matches(record.Data)
	}
	switch {
	case c.finiteOnly && !c.finite(record.Data):
		c.NotFinite++
	case agree:
		c.Compared++
		c.Agree++
	case !c.finite(record.Data) && c.overflowed(record.Data):
		c.Overflowed++
	default:
		c.Compared++
		c.differ(row, record)
	}
}

func (r *recorded) matches(row []byte) bool {
	if r.Type == r.model.Type {
		return logfile.Match(r.Type, row[r.offset:][:len(r.got)], r.got)
	}
	// A compiler logs a decision as int64, whichever integer the model gives.
	for i := range r.Len() {
		if r.Type.Bits(row[r.offset:], i) != r.model.Type.Bits(r.got, i) {
			return false
		}
	}
	return true
}

func (c *checker) finite(row []byte) bool {
	for _, input := range c.floats {
		for i := range input.Len() {
			if !logfile.IsFinite(input.Type.Float(row[input.offset:], i)) {
				return false
			}
		}
	}
	return true
}

// overflow is the size of an output that can only come from an infinite input.
const overflow = 1e30

// overflowed reports whether the only differences are between floats that have both overflowed
// in the same direction. TFLite clamps Inf to the largest float in each layer, so what is left
// depends on the order of the sums: its own kernels disagree there by several percent.
func (c *checker) overflowed(row []byte) bool {
	for _, output := range c.outputs {
		if output.matches(row) {
			continue
		}
		if !output.Type.IsFloat() {
			return false
		}
		for i, size := 0, output.Type.Size(); i < len(output.got); i += size {
			want, got := row[output.offset+i:][:size], output.got[i:][:size]
			x, y := output.Type.Float(want, 0), output.Type.Float(got, 0)
			if both := min(x, y) > overflow || max(x, y) < -overflow; !both && !logfile.Match(output.Type, want, got) {
				return false
			}
		}
	}
	return true
}

func (c *checker) differ(row int, record *logger.Record) {
	var d Difference
	describe := len(c.Differences) < c.show
	for i := range c.outputs {
		output := &c.outputs[i]
		if output.matches(record.Data) {
			continue
		}
		output.tally.Differ++
		if describe {
			d.Logged = append(d.Logged, logfile.ValueOf(output.Spec, record.Data[output.offset:]))
			d.Model = append(d.Model, logfile.ValueOf(output.model, output.got))
		}
	}
	if describe {
		d.Place, d.Features = c.log.Place(row, record), logfile.Values(c.log.Header(), record.Data)
		c.Differences = append(c.Differences, d)
	}
}

func (c *checker) result() Result {
	for _, output := range c.outputs {
		output.tally.Compared = c.Compared
	}
	return c.Result
}
