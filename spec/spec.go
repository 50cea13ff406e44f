// Package spec describes tensors as LLVM's TensorSpec does.
//
// Specs are plain values. Goroutines may share one as long as none changes its shape.
package spec

import (
	"fmt"
	"slices"
)

// A Spec names a tensor and gives its element type and row-major shape.
// An empty shape holds one element.
type Spec struct {
	Name  string
	Type  Type
	Port  int
	Shape []int
}

// Of returns the Spec of a tensor of Ts on port 0.
func Of[T Element](name string, shape ...int) Spec {
	return Spec{Name: name, Type: TypeOf[T](), Shape: shape}
}

// Len returns the number of elements.
func (s Spec) Len() int {
	n := 1
	for _, dim := range s.Shape {
		n *= dim
	}
	return n
}

// Size returns the size of the tensor in bytes.
func (s Spec) Size() int { return s.Len() * s.Type.Size() }

// Equal reports whether s and t have the same name, type, port and shape.
func (s Spec) Equal(t Spec) bool {
	return s.Name == t.Name && s.Type == t.Type && s.Port == t.Port && slices.Equal(s.Shape, t.Shape)
}

// String returns s in the form "name:0 int64_t[1 33]".
func (s Spec) String() string {
	return fmt.Sprintf("%s:%d %v%v", s.Name, s.Port, s.Type, s.Shape)
}

// A Named is one of a model's tensors and the name that compilers and logs know it by:
// the feature that feeds an input, or the logging_name of an output.
type Named struct {
	Name string
	Spec Spec
}

// The limits on a valid Spec, far above what any policy uses.
const (
	MaxSize = 256 << 20 // bytes
	MaxRank = 32        // dimensions
)

// Validate reports why s cannot describe a tensor, or is past the limits.
// Len and Size mean nothing for a spec that is not valid.
func (s Spec) Validate() error {
	switch {
	case !s.Type.valid():
		return fmt.Errorf("tensor %q has no valid element type", s.Name)
	case s.Port < 0:
		return fmt.Errorf("tensor %q has the negative port %d", s.Name, s.Port)
	case len(s.Shape) > MaxRank:
		return fmt.Errorf("tensor %q has %d dimensions; the limit is %d", s.Name, len(s.Shape), MaxRank)
	}
	size := float64(s.Type.Size()) // a float, which cannot overflow
	for _, dim := range s.Shape {
		if dim < 0 {
			return fmt.Errorf("tensor %q has the negative dimension %d", s.Name, dim)
		}
		size *= float64(max(dim, 1))
	}
	if size > MaxSize {
		return fmt.Errorf("tensor %q of shape %v is larger than the limit of %d MiB", s.Name, s.Shape, MaxSize>>20)
	}
	return nil
}
