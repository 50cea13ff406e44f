package model

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// A Runtime loads a model from disk by itself, and names the ports after their tensors.
type Runtime func(path string) (evaluator.Evaluator, error)

// OpenTFLite runs m's .tflite file on a native runtime.
func (m *Model) OpenTFLite(open Runtime) (evaluator.Evaluator, error) {
	if !tflite.Detect(m.data) {
		return nil, fmt.Errorf("%s is not a TFLite model, which the tflite backend needs", m.source())
	}
	if !m.Bundled {
		return m.openNative(open, m.Path, false)
	}
	dir, err := os.MkdirTemp("", "mlpolicy")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, tfliteFile)
	if err := os.WriteFile(path, m.data, 0o666); err != nil {
		return nil, err
	}
	return m.openNative(open, path, false)
}

// OpenSavedModel runs m's SavedModel on a native runtime.
func (m *Model) OpenSavedModel(open Runtime) (evaluator.Evaluator, error) {
	dir := m.SavedModel()
	if dir == "" {
		return nil, fmt.Errorf("%s has no %s, which the savedmodel backend needs", m.Name, savedModelFiles[0])
	}
	return m.openNative(open, dir, true)
}

// openNative gives a native runtime's ports the names and the order that they have on every other backend.
// With rename, so do the output tensors, which the conversion to TFLite may have renamed.
func (m *Model) openNative(open Runtime, path string, rename bool) (evaluator.Evaluator, error) {
	native, err := open(path)
	if err != nil {
		return nil, err
	}
	a := &adapted{Evaluator: native, inputs: slices.Clone(native.Inputs())}
	for i, in := range a.inputs {
		a.inputs[i].Name = nn.FeatureName(in.Spec().Name, "")
	}
	a.inputs, err = m.splitNativeRow(a.inputs)
	if err != nil {
		native.Close()
		return nil, err
	}
	var specs []spec.Spec
	var signature []string
	for _, out := range native.Outputs() {
		specs = append(specs, out.Spec())
		signature = append(signature, out.Name)
	}
	if !rename {
		signature = m.signatureNames() // TFLite's library knows only the tensors' names
	}
	err = m.selectOutputs(specs, signature, func(want spec.Named, i int) {
		t := native.Outputs()[i].Tensor
		if renamed, err := tensor.Wrap(want.Spec, t.Bytes()); rename && err == nil {
			t = renamed
		}
		a.outputs = append(a.outputs, evaluator.Port{Name: want.Name, Tensor: t})
	})
	if err != nil {
		native.Close()
		return nil, err
	}
	return a, nil
}

type adapted struct {
	evaluator.Evaluator
	inputs, outputs []evaluator.Port
}

func (a *adapted) Inputs() []evaluator.Port  { return a.inputs }
func (a *adapted) Outputs() []evaluator.Port { return a.outputs }
