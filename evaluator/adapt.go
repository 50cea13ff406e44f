package evaluator

// This file gives a model the inputs that a pass has, in place of its own. A feature that the model reads
// shares that input's memory, and any other gets memory that nothing reads.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// Adapt returns ev with exactly the given features as its inputs, matched as [Bind] does.
// So a pass can set, and log, all that it knows, whichever features the model reads.
// Those share the model's memory, so evaluation costs nothing more, unless their type has to be converted.
// The result is a [Sampler] and [Contextual], and passes those calls on to ev.
func Adapt(ev Evaluator, features []spec.Spec) (Evaluator, error) {
	binding, err := Bind(ev, features)
	if err != nil {
		return nil, err
	}
	a := &adapted{Evaluator: ev}
	for _, feature := range features {
		a.inputs = append(a.inputs, Port{Name: feature.Name, Tensor: tensor.New(feature)})
	}
	for i, input := range ev.Inputs() {
		source := binding.Source(i)
		switch {
		case source < 0:
		case slices.Index(binding.sources, source) < i:
			return nil, fmt.Errorf("the feature %q feeds two of the model's inputs", features[source].Name)
		case features[source].Type != input.Spec().Type:
			a.conversions = append(a.conversions, conversion{input, features[source].Type, source})
		default:
			a.inputs[source].Tensor, err = tensor.Wrap(features[source], input.Bytes())
			if err != nil {
				return nil, err
			}
		}
	}
	return a, nil
}

type adapted struct {
	Evaluator
	inputs      []Port
	conversions []conversion // each from one of inputs, by its index
}

func (a *adapted) Inputs() []Port            { return a.inputs }
func (a *adapted) Seed(seed uint64)          { seedInner(a.Evaluator, seed) }
func (a *adapted) Context(name string) error { return tellContext(a.Evaluator, name) }

func (a *adapted) Evaluate() error {
	for _, c := range a.conversions {
		c.apply(a.inputs[c.from].Bytes())
	}
	return a.Evaluator.Evaluate()
}
