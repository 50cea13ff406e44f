package tflite

import (
	"fmt"
	"math"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A tensor is what the file says of one operand.
type tensor struct {
	source table
	kind   string    // TFLite's name for its type
	typ    spec.Type // zero if that is unsupported
	shape  []int     // a dynamic axis is 1; only that of an input or a constant is relied on

	// A quantised element q stands for scale·(q - zero). There is one pair, or one for each index of axis.
	scales []float32
	zeros  []int64
	axis   int

	value *graph.Node // of a constant, once decoded
}

func (im *importer) readTensor(source table) *tensor {
	t := &tensor{source: source, kind: fmt.Sprint("number ", source.enum(tensorType))}
	n := source.enum(tensorType)
	if n < len(elementTypes) {
		t.kind, t.typ = elementTypes[n].name, elementTypes[n].typ
	}
	const tensorCost = 8 // against the limit on operators and operands, which so bounds memory too
	im.Step(tensorCost + source.count(tensorShape) + source.count(tensorOpenShape))
	t.shape = source.ints(tensorShape)
	for i, dim := range t.shape {
		if dim == nn.UnknownSize {
			t.shape[i] = 1
		}
	}
	q := source.table(tensorQuantization)
	if q.enum(quantDetails) != 0 {
		graph.Failf("tensor %q: blockwise and custom quantisation are not supported", t.name())
	}
	if q.count(quantScale) > 0 && (t.kind == "int8" || t.kind == "uint8" || t.kind == "int16") {
		im.Spend(int64(q.count(quantScale)))
		t.scales, t.axis = q.floats(quantScale), q.int(quantAxis)
		t.zeros = elements(q.vector(quantZero, 8), 8, flatbuffers.GetInt64)
		if len(t.zeros) != len(t.scales) {
			graph.Failf("tensor %q has %d scales but %d zero points", t.name(), len(t.scales), len(t.zeros))
		}
		for i, scale := range t.scales {
			r := t.limits()
			if !(scale >= 0 && scale <= math.MaxFloat32) || float64(t.zeros[i]) < r.lo || float64(t.zeros[i]) > r.hi {
				graph.Failf("tensor %q has scale %v and zero point %d", t.name(), scale, t.zeros[i])
			}
		}
	}
	return t
}

func (t *tensor) name() string { return t.source.string(tensorName) }

func (t *tensor) quantized() bool { return t != nil && t.scales != nil }

// zero returns the element that stands for 0.
func (t *tensor) zero() float64 {
	if !t.quantized() {
		return 0
	}
	return float64(t.zeros[0])
}

// scale returns the one scale of t.
func (t *tensor) scale() float32 {
	if len(t.scales) != 1 {
		graph.Failf("tensor %q must be quantised with one scale, but has %d", t.name(), len(t.scales))
	}
	return t.scales[0]
}

// limits returns the range of a quantised t's elements.
func (t *tensor) limits() bounds {
	switch t.typ {
	case spec.Uint8:
		return bounds{0, math.MaxUint8}
	case spec.Int16:
		return bounds{math.MinInt16, math.MaxInt16}
	}
	return bounds{math.MinInt8, math.MaxInt8}
}

func (t *tensor) supportedType() spec.Type {
	if t.typ == 0 {
		graph.Failf("tensor %q has the unsupported type %s", t.name(), t.kind)
	}
	return t.typ
}

// carrier returns the type of t's node. Quantised values travel as whole float32s,
// which hold them exactly and run on the vector kernels.
func (t *tensor) carrier() spec.Type {
	if t.quantized() {
		return spec.Float32
	}
	return t.supportedType()
}

// constant returns the value of a tensor that no operator has written.
func (im *importer) constant(t *tensor) *graph.Node {
	if t.value != nil {
		return t.value
	}
	graph.CheckShape(t.shape)
	data, n := im.buffer(t.source.int(tensorBuffer)), graph.Product(t.shape)
	size := t.supportedType().Size()
	if t.kind == "float16" {
		size = 2
	}
	switch {
	case t.source.table(tensorSparsity).exists():
		graph.Failf("tensor %q is sparse, which is not supported", t.name())
	case len(data) == 0 && t.source.bool(tensorIsVariable):
		// A recurrent layer's state, as TFLite resets it.
		t.value = nn.Fill(t.carrier(), t.zero(), t.shape...)
		return t.value
	case len(data) < n*size:
		graph.Failf("tensor %q of shape %v has %d bytes of data: %s", t.name(), t.shape, len(data), corrupt)
	}
	im.Spend(int64(n))
	data = data[:n*size]
	if t.kind == "float16" {
		t.value = graph.Const(t.typ, nn.DecodeFloat16(data), t.shape...)
	} else {
		t.value = graph.Cast(graph.Const(t.typ, graph.Decode(t.typ, data), t.shape...), t.carrier())
	}
	return t.value
}

// buffer returns the bytes of a constant. They may follow the FlatBuffer instead of lying in it.
func (im *importer) buffer(index int) []byte {
	b, file := im.model.at(modelBuffers, index), im.model.Bytes
	offset, size := b.uint64(bufferOffset), b.uint64(bufferSize)
	if offset <= 1 {
		return b.vector(bufferData, 1)
	}
	if offset > uint64(len(file)) || size > uint64(len(file))-offset {
		graph.Failf(corrupt)
	}
	return file[offset:][:size]
}
