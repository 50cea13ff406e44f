package model

// This file chooses the outputs that callers see, and their order. It goes by output_spec.json,
// or without that by the names in the model. Every backend asks here, so all of them agree.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/known"
	"github.com/mlpolicy/mlpolicy/spec"
)

// selectOutputs calls keep, in order, with what the spec says of each output that callers see, and its index.
// Signature is what the model's signature calls the outputs, or nil.
func (m *Model) selectOutputs(outputs []spec.Spec, signature []string, keep func(want spec.Named, index int)) error {
	if m.outputSpec == nil {
		keepAll(outputs, signature, keep)
		return nil
	}
	wanted, err := spec.ParseOutputs(m.outputSpec)
	if err != nil {
		return fmt.Errorf("%s: %w", m.specPath(), err)
	}
	for _, want := range wanted {
		i, err := findOutput(outputs, want.Spec)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", m.specPath(), want.Name, err)
		}
		keep(want, i)
	}
	return nil
}

// findOutput matches as LLVM does, by size and not by shape. LLVM also binds an unknown name
// to the first output, and its own test models rely on that; we do where only one output fits.
func findOutput(outputs []spec.Spec, want spec.Spec) (int, error) {
	fits := func(s spec.Spec) bool { return s.Type == want.Type && s.Len() == want.Len() }
	i := slices.IndexFunc(outputs, func(s spec.Spec) bool { return s.Name == want.Name && s.Port == want.Port })
	if i >= 0 {
		if got := outputs[i]; !fits(got) {
			return 0, fmt.Errorf("the spec says %v %v, but the model's output is %v %v", want.Type, want.Shape, got.Type, got.Shape)
		}
		return i, nil
	}
	i = slices.IndexFunc(outputs, fits)
	if i < 0 || slices.ContainsFunc(outputs[i+1:], fits) {
		return 0, fmt.Errorf("the model has no output %v; it has %v", want, outputs)
	}
	return i, nil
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
