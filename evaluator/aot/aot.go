// Package aot is the run-time support of the packages that "mlpolicy compile" generates.
// It gives a model its memory and its ports; the generated code adds the steps.
package aot

import (
	"math"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// Aligned returns weights, less the [Spare] elements at its end, moved to the start of a cache line.
// Go's linker aligns only to half of one, and AVX-512 takes twice as long to load a vector that straddles two.
func Aligned[T float32 | uint8](weights []T) []T {
	n := len(weights) - Spare
	shift := int(-uintptr(unsafe.Pointer(&weights[0])) % tensor.Alignment / unsafe.Sizeof(weights[0]))
	if shift > 0 {
		copy(weights[shift:], weights[:n])
	}
	return weights[shift:][:n]
}

// Spare is how many elements [Aligned] needs as room.
const Spare = tensor.Alignment

// A Layout describes the memory of one model. Goroutines may share it.
type Layout struct {
	Inputs, Outputs []spec.Named
	Offsets         []int          // of each input and then each output, in ascending order
	Size            int            // in bytes
	Constants       []kernels.Fill // what memory starts with, other than zeros
	Converts        bool           // see [evaluator.Port]
}

// An Instance is all of an [evaluator.Sampler] but Evaluate.
// It is not safe for concurrent use.
type Instance struct {
	Memory          kernels.Memory
	inputs, outputs []evaluator.Port
}

// New returns an instance with memory of its own.
func (l *Layout) New() Instance {
	memory := kernels.Memory(tensor.Alloc(l.Size))
	for i := range l.Constants {
		l.Constants[i].Run(memory)
	}
	ports := make([]evaluator.Port, 0, len(l.Offsets))
	for _, list := range [...][]spec.Named{l.Inputs, l.Outputs} {
		for _, port := range list {
			t, err := tensor.Wrap(port.Spec, memory[l.Offsets[len(ports)]:][:port.Spec.Size()])
			if err != nil {
				panic("aot: bad layout: " + err.Error())
			}
			ports = append(ports, evaluator.Port{Name: port.Name, Tensor: t, Converts: l.Converts && len(ports) < len(l.Inputs)})
		}
	}
	n := len(l.Inputs)
	return Instance{memory, ports[:n:n], ports[n:]}
}

// Inputs returns the tensors that Evaluate reads.
func (in *Instance) Inputs() []evaluator.Port { return in.inputs }

// Outputs returns the tensors that Evaluate writes. The first is the decision.
func (in *Instance) Outputs() []evaluator.Port { return in.outputs }

// Seed restarts the stream from which a sampling model draws.
func (in *Instance) Seed(seed uint64) { in.Memory.Seed(seed) }

// Close does nothing: the garbage collector owns all of an instance.
func (in *Instance) Close() error { return nil }

// Values that Go's constants cannot spell.
var (
	Inf     = float32(math.Inf(1))
	NaN     = float32(math.NaN())
	NegZero = math.Float32frombits(1 << 31)
)
