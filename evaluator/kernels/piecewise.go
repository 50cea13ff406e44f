package kernels

import (
	"math"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Piecewise is a Network of very few inputs, such as a register's priority has. Wherever the same
// units are clamped, a network is a linear function. So planes cut the space of the inputs into
// linear pieces, and a search among those planes takes the place of the layers.
type Piecewise struct {
	Dst    Buffer   // float32s
	Inputs []Buffer // at most MaxPiecewiseInputs, each one float32 or one int64

	// Each node of the search has a linear function: a constant, and MaxPiecewiseInputs slopes. Where that is
	// positive the search goes to the node's Jump, or gives up if that is 0. Elsewhere it goes to the next node.
	// It ends at a Jump that is Leaf, and the functions from there on are the outputs.
	Functions []float64
	Jumps     []int32

	// AtInfinity has, for each input, the outputs when it alone is +Inf. Then it is all that the first layer sees.
	AtInfinity []float32

	// Otherwise runs if the search gives up, or an input is outside [0, PiecewiseLimit].
	Otherwise Network
}

// The limits of a [Piecewise].
const (
	MaxPiecewiseInputs = 3
	PiecewiseLimit     = 1 << 40
)

// A Linear is a constant and the slopes of a [Piecewise]'s inputs.
type Linear [1 + MaxPiecewiseInputs]float64

// At returns f's value. The conversions forbid Go to fuse a product with a sum.
func (f *Linear) At(x, y, z float64) float64 {
	return (f[0] + float64(f[1]*x)) + (float64(f[2]*y) + float64(f[3]*z))
}

func (s *Piecewise) Run(m Memory) error {
	var inputs [MaxPiecewiseInputs]float32
	outside, last := 0, 0
	for i, b := range s.Inputs {
		x := *(*float32)(unsafe.Pointer(&m[b.Offset]))
		if b.Type == spec.Int64 {
			x = float32(*(*int64)(unsafe.Pointer(&m[b.Offset])))
		}
		// A negative number or a NaN has greater bits than any that is inside.
		if math.Float32bits(x) > math.Float32bits(PiecewiseLimit) {
			outside, last = outside+1, i
		}
		inputs[i] = x
	}
	dst := elements[float32](m, s.Dst)
	if outside == 1 && inputs[last] == inf {
		for i := range dst {
			dst[i] = s.AtInfinity[last*len(dst)+i]
		}
		return nil
	}
	if outside > 0 {
		return s.Otherwise.Run(m)
	}

	x, y, z := float64(inputs[0]), float64(inputs[1]), float64(inputs[2])
	jumps := s.Jumps
	functions := unsafe.Slice((*Linear)(unsafe.Pointer(&s.Functions[0])), len(jumps))
	node := 0
	for *element(jumps, node) != Leaf {
		if element(functions, node).At(x, y, z) <= 0 {
			node++
		} else if node = int(*element(jumps, node)); node == 0 {
			return s.Otherwise.Run(m)
		}
	}
	for i := range dst {
		dst[i] = float32(element(functions, node+i).At(x, y, z))
	}
	return nil
}
