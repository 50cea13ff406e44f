package onnx

// This file decodes constants, which ONNX stores as raw bytes, as lists of numbers, or in a file beside the model.

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A tensor is a constant, decoded when it is first used.
type tensor struct {
	source   message
	name     string
	external map[string]string // its location, offset and length, if it is in another file
	value    *graph.Node
}

func (im *importer) parseTensor(m message) *tensor {
	im.Step(structCost)
	t := &tensor{source: m, name: im.name(m.Message(tensorName))}
	if m.Int(tensorIsExternal) != 0 {
		t.external = make(map[string]string)
		for entry := range m.Messages(tensorExternal) {
			t.external[im.name(entry.Message(entryKey))] = im.name(entry.Message(entryValue))
		}
		im.locations[t.external["location"]] = true
	}
	return t
}

func (im *importer) constant(t *tensor) *graph.Node {
	if t.value == nil {
		nn.Within(func() string { return fmt.Sprintf("tensor %q", t.name) }, func() { t.value = im.decode(t) })
	}
	return t.value
}

func (im *importer) decode(t *tensor) *graph.Node {
	m, kind := t.source, t.source.Int(tensorType)
	shape := nn.Saturate(m.Ints(tensorDims))
	graph.CheckShape(shape)
	im.Spend(int64(graph.Product(shape)))

	// Half-precision weights are read as their bits, and widened.
	half, stored := kind == float16Type || kind == bfloat16Type, spec.Uint16
	if !half {
		stored = im.elementType(kind)
	}
	data, size := []byte(m.Message(tensorRaw)), graph.Product(shape)*stored.Size()
	switch {
	case t.external != nil:
		data = im.externalData(t, size)
	case data != nil:
	case stored == spec.Float32:
		data = m.Packed(tensorFloats)
	case stored == spec.Float64:
		data = m.Packed(tensorDoubles)
	default:
		data = graph.Value{Ints: slices.Concat(m.Ints(tensorInt32s), m.Ints(tensorInt64s), m.Ints(tensorUint64s))}.Encode(stored)
	}
	if len(data) != size {
		graph.Failf("shape %v takes %d bytes, but there are %d: %s", shape, size, len(data), corrupt)
	}
	switch kind {
	case float16Type:
		return graph.Const(spec.Float32, nn.DecodeFloat16(data), shape...)
	case bfloat16Type:
		var floats []float32
		for _, bits := range graph.Decode(stored, data).Ints {
			floats = append(floats, math.Float32frombits(uint32(bits)<<16))
		}
		return graph.ConstOf(floats, shape...)
	}
	return graph.Const(stored, graph.Decode(stored, data), shape...)
}

func (im *importer) externalData(t *tensor, size int) []byte {
	location := t.external["location"]
	file := im.files[location]
	offset, err := strconv.Atoi(cmp.Or(t.external["offset"], "0"))
	length := t.external["length"]
	if err != nil || offset < 0 || length != "" && length != strconv.Itoa(size) {
		graph.Failf("its %d bytes are said to be at offset %q of %s, with length %q", size, t.external["offset"], location, length)
	}
	if size > len(file)-offset {
		graph.Failf("it lies past the end of %s, which is truncated or belongs to another model", location)
	}
	return file[offset:][:size]
}
