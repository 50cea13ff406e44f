// Package kernels holds the steps that optimized models are made of. The interpreter runs
// a list of them and generated code spells the same list out, so the two agree bit for bit.
//
// A step gives the same bits on every CPU: its fields fix the order of each sum, and whether a product
// is rounded before it is added, in assembly and in Go alike. Only the payload of a NaN may differ.
// The build tag purego leaves the assembly out.
//
// The package is public only because generated code imports it. Steps trust their fields,
// so leave writing them to the optimizer. They never change, and goroutines may share them.
package kernels

import (
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

//go:generate go -C gen run -tags purego . ..

// Version3 is named by generated code, which stops compiling when the steps change meaning.
// Running go generate again brings it up to date.
const Version3 = true

// Lanes is the number of float32s in a vector. Steps read and write whole vectors,
// so each buffer that one writes is padded to a multiple of Lanes, and so is the end of memory.
const Lanes = 8

// inVectors reports whether the assembly can take a run of n integers, which must fill a vector.
func inVectors(n int) bool { return useAsm && n >= Lanes }

// Memory holds one evaluator's inputs, outputs and intermediate results.
type Memory []byte

// A Buffer is a run of elements in a Memory.
type Buffer struct {
	Offset int32 // in bytes
	Len    int32 // in elements
	Type   spec.Type
}

// Bytes returns the part of m that b covers.
func (m Memory) Bytes(b Buffer) []byte {
	end := int(b.Offset) + int(b.Len)*b.Type.Size()
	return m[b.Offset:end:end]
}

// at returns the n Ts that start offset bytes into m.
func at[T spec.Element](m Memory, offset, n int32) []T {
	_ = m[int(offset)+int(n)*int(unsafe.Sizeof(T(0)))]
	return unsafe.Slice((*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(m)), offset)), uint32(n))
}

func elements[T spec.Element](m Memory, b Buffer) []T { return at[T](m, b.Offset, b.Len) }

// A Step is one kernel with its operands.
type Step interface {
	Run(Memory) error
}

// Steps has one of each kind of Step, for those who store them.
var Steps = []Step{
	new(Fill), new(Convert), new(Window), new(Join), new(Gather), new(Check),
	new(Map), new(Reduce), new(Choose), new(MatMul), new(Bucketize), new(Random), new(Network), new(Forest),
	new(Piecewise),
}

// typed is the part of each kernel that depends on the element type.
type typed interface {
	fill(*Fill, Memory)
	convert(*Convert, Memory)
	window(*Window, Memory)
	join(*Join, Memory)
	apply(*Map, Memory)
	reduce(*Reduce, Memory)
	matMul(*MatMul, Memory)
}

// of implements typed for elements of type T.
type of[T spec.Element] struct{}

var byType = [...]typed{
	spec.Float32: of[float32]{}, spec.Float64: of[float64]{},
	spec.Int8: of[int8]{}, spec.Uint8: of[uint8]{},
	spec.Int16: of[int16]{}, spec.Uint16: of[uint16]{},
	spec.Int32: of[int32]{}, spec.Uint32: of[uint32]{},
	spec.Int64: of[int64]{}, spec.Uint64: of[uint64]{},
}

func isFloat[T spec.Element]() bool { return T(1)/2 != 0 }
