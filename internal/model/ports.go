package model

import (
	"fmt"
	"slices"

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
