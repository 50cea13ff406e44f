// Package evaluator defines the one interface that every backend implements.
//
// A pass takes each input once, with [Input], and then only stores features and calls
// Evaluate. A host whose observations are packed rows, as in a log, uses [Bind].
//
// No type here is safe for concurrent use. Give each goroutine its own evaluator:
// those of one program or generated package share its weights.
package evaluator

import (
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// An Evaluator runs one model over buffers that never move.
// It is not safe for concurrent use: give each goroutine its own.
type Evaluator interface {
	// Inputs returns the tensors that Evaluate reads.
	// They start at zero and keep their values between evaluations.
	Inputs() []Port
	// Outputs returns the tensors that Evaluate writes. The first is the decision.
	Outputs() []Port
	// Evaluate computes the outputs from the inputs.
	Evaluate() error
	// Close releases what the backend holds outside Go's heap.
	Close() error
}

// A Port is an input or an output of a model.
type Port struct {
	// Name is the feature that feeds an input, or the name under which an output is logged.
	// The tensor's spec has the model's own name for it.
	Name string
	*tensor.Tensor
	// Converts marks an input that is one column of a table, as those of decision trees are.
	// [Bind] and [Adapt] feed it from a feature of any type.
	Converts bool
}

// LogSpec returns the spec under which a log records p.
func (p Port) LogSpec() spec.Spec {
	s := p.Spec()
	s.Name = p.Name
	return s
}

// A Sampler is an Evaluator whose model may draw random numbers.
type Sampler interface {
	Evaluator
	// Seed restarts the stream of random numbers. A new evaluator has seed 0.
	Seed(seed uint64)
}

// Contextual is an Evaluator that wants to know what its decisions are about, as a log and an interactive host do.
type Contextual interface {
	Evaluator
	// Context names what the next decisions belong to, such as the function being compiled.
	Context(name string) error
}

// An evaluator that wraps another is always a Sampler and Contextual, and passes on what the other can take.

func seedInner(inner Evaluator, seed uint64) {
	if sampler, ok := inner.(Sampler); ok {
		sampler.Seed(seed)
	}
}

func tellContext(inner Evaluator, name string) error {
	if contextual, ok := inner.(Contextual); ok {
		return contextual.Context(name)
	}
	return nil
}
