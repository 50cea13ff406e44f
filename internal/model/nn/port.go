package nn

// This file makes a model's inputs and outputs from what its file declares, so that every format
// names and shapes them in the same way.

import (
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// FeatureName returns the feature that feeds an input tensor: its name without the prefix that
// TensorFlow adds for a signature, or the one that LLVM expects. The signature may be empty.
func FeatureName(tensor, signature string) string {
	for _, prefix := range []string{signature, "action", "serving_default"} {
		if name, ok := strings.CutPrefix(tensor, prefix+"_"); ok && prefix != "" && name != "" {
			return name
		}
	}
	return tensor
}

// UnknownSize stands in a declared shape for a size that the model leaves open.
const UnknownSize = -1

// NewPort returns the port of a node that the file knows by a tensor's name and port number.
func NewPort(tensor string, number int, n *graph.Node) graph.Port {
	port := graph.NewPort(tensor, n)
	port.Spec.Port = number
	if n.Rank() == 0 {
		port.Spec.Shape = []int{1} // as MLGO's specs write a scalar
	}
	return port
}

// NewInput returns the port of a new input, under the name of the feature that feeds it.
// It takes each unknown size as 1.
func NewInput(declared spec.Spec, signature string) graph.Port {
	name := FeatureName(declared.Name, signature)
	var shape, unknown []int
	for axis, size := range declared.Shape {
		if size == UnknownSize {
			size = 1
			if axis > 0 { // The first is the batch.
				unknown = append(unknown, axis)
			}
		}
		shape = append(shape, size)
	}
	port := NewPort(declared.Name, declared.Port, graph.Input(name, declared.Type, shape...))
	port.Name, port.UnknownAxes = name, unknown
	return port
}
