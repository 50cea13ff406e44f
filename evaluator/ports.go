package evaluator

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// Input returns the memory of the input that the named feature feeds. It is valid until ev is closed.
func Input[T spec.Element](ev Evaluator, name string) ([]T, error) {
	return elements[T](ev.Inputs(), "input", name)
}

// Output returns the memory of an output, by its logging name or its tensor's name.
// It is valid until ev is closed.
func Output[T spec.Element](ev Evaluator, name string) ([]T, error) {
	return elements[T](ev.Outputs(), "output", name)
}

// elements returns the memory of the port with the given name. Role is "input" or "output", for the error.
func elements[T spec.Element](ports []Port, role, name string) ([]T, error) {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(ports, func(p Port) bool { return slices.Contains(aliases(p), name) })
	}
	if i < 0 {
		return nil, fmt.Errorf("the model has no %s %q%s", role, name, suggest(name, names))
	}
	return tensor.Elements[T](ports[i].Tensor)
}

// LLVM puts "action_" before a feature's name, and TensorFlow's default signature the other.
var prefixes = []string{"action_", "serving_default_"}

// aliases returns the names that stand for a port, the most exact first.
func aliases(p Port) []string {
	s := p.Spec()
	names := []string{fmt.Sprintf("%s:%d", s.Name, s.Port), s.Name, p.Name}
	for _, prefix := range prefixes {
		if bare, ok := strings.CutPrefix(s.Name, prefix); ok {
			names = append(names, bare)
		}
		names = append(names, prefix+p.Name)
	}
	return names
}

const selectorInput = "model_selector"

// Select chooses among the models that share one file, as LLVM's release mode does:
// it sets the input model_selector to the MD5 sum of name. Call it before [Bind].
func Select(ev Evaluator, name string) error {
	selector, err := Input[uint64](ev, selectorInput)
	if err != nil {
		return err
	}
	if len(selector) != 2 {
		return fmt.Errorf("the input %s must have 2 elements, not %d", selectorInput, len(selector))
	}
	sum := md5.Sum([]byte(name))
	selector[0] = binary.LittleEndian.Uint64(sum[8:]) // the high half first
	selector[1] = binary.LittleEndian.Uint64(sum[:8])
	return nil
}
