package evaluator

import (
	"fmt"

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
	inputs := make([]Port, len(features))
	var converted []convertedInput
	for i, input := range ev.Inputs() {
		source := binding.Source(i)
		if source < 0 {
			continue
		}
		if inputs[source].Tensor != nil {
			return nil, fmt.Errorf("the feature %q feeds two of the model's inputs", features[source].Name)
		}
		feature := features[source]
		if feature.Type != input.Spec().Type {
			inputs[source].Tensor = tensor.New(feature)
			converted = append(converted, convertedInput{conversion{input: input, feature: feature.Type}, inputs[source].Bytes()})
			continue
		}
		inputs[source].Tensor, err = tensor.Wrap(feature, input.Bytes())
		if err != nil {
			return nil, err
		}
	}
	for i, feature := range features {
		inputs[i].Name = feature.Name
		if inputs[i].Tensor == nil {
			inputs[i].Tensor = tensor.New(feature)
		}
	}
	if len(converted) > 0 {
		return converting{adapted{ev, inputs}, converted}, nil
	}
	return adapted{ev, inputs}, nil
}

type adapted struct {
	Evaluator
	inputs []Port
}

func (a adapted) Inputs() []Port            { return a.inputs }
func (a adapted) Seed(seed uint64)          { seedInner(a.Evaluator, seed) }
func (a adapted) Context(name string) error { return tellContext(a.Evaluator, name) }
