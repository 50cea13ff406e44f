package model

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/onnx"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/known"
	"github.com/mlpolicy/mlpolicy/spec"
)

// UnknownAxes returns the axes whose size the model's file leaves open, and which the import
// takes as 1, by the name of their input. It leaves out each first axis, which is the batch.
func (m *Model) UnknownAxes() (map[string][]int, error) {
	var unknown map[string][]int
	var err error
	switch {
	case tflite.Detect(m.data):
		unknown, err = tflite.UnknownAxes(m.data)
	case onnx.Detect(m.data):
		unknown, err = onnx.UnknownAxes(m.data)
	}
	for input, axes := range unknown {
		unknown[input] = slices.DeleteFunc(axes, func(axis int) bool { return axis == 0 })
	}
	return unknown, err
}

// signatureNames returns what the model's signature calls each output, or nil if it has no signature.
func (m *Model) signatureNames() []string {
	if !tflite.Detect(m.data) {
		return nil
	}
	names, _ := tflite.OutputNames(m.data) // whoever loads the model reports a corrupt one
	return names
}

// keepAll is selectOutputs for a model with no output_spec.json. An output that its tensor or
// the signature names as a decision comes first. The others keep their order.
func keepAll(outputs []spec.Spec, signature []string, keep func(want spec.Named, index int)) {
	var decisions, others []int
	for i, out := range outputs {
		if isDecision(out.Name) || i < len(signature) && isDecision(signature[i]) {
			decisions = append(decisions, i)
		} else {
			others = append(others, i)
		}
	}
	for _, i := range slices.Concat(decisions, others) {
		keep(spec.Named{Name: outputs[i].Name, Spec: outputs[i]}, i)
	}
}

func isDecision(name string) bool {
	return slices.ContainsFunc(known.Points, func(p *policies.Point) bool { return p.Decision.Name == name })
}
