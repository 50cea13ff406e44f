package evaluator

import (
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// NewHeuristic returns an evaluator with no model: it takes a pass's features, and its
// one output, named decision, is what decide returns. Wrapped by [NewLogged], it collects
// the data for a first model.
func NewHeuristic[T spec.Element](features []spec.Spec, decision string, decide func() T) (Evaluator, error) {
	h := &heuristic[T]{decide: decide}
	for _, feature := range features {
		if err := feature.Validate(); err != nil {
			return nil, err
		}
		h.inputs = append(h.inputs, Port{Name: feature.Name, Tensor: tensor.New(feature)})
	}
	output, err := tensor.WrapSlice(spec.Of[T](decision, 1), h.decision[:])
	h.outputs = []Port{{Name: decision, Tensor: output}}
	return h, err
}

type heuristic[T spec.Element] struct {
	inputs, outputs []Port
	decide          func() T
	decision        [1]T
}

func (h *heuristic[T]) Inputs() []Port  { return h.inputs }
func (h *heuristic[T]) Outputs() []Port { return h.outputs }
func (h *heuristic[T]) Close() error    { return nil }

func (h *heuristic[T]) Evaluate() error {
	h.decision[0] = h.decide()
	return nil
}
