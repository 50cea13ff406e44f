package onnx

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

type field = protowire.Number

// The fields that we read, numbered as in onnx.proto.
const (
	modelGraph, modelOpsets, modelFunctions field = 7, 8, 25
	opsetDomain, opsetVersion               field = 1, 2

	graphNodes, graphInitializers, graphInputs, graphOutputs, graphSparse field = 1, 5, 11, 12, 15
	functionName, functionInputs, functionOutputs, functionNodes          field = 1, 4, 5, 7
	functionDomain, functionDefaults, functionOverload                    field = 10, 11, 13
	nodeInputs, nodeOutputs, nodeName, nodeType                           field = 1, 2, 3, 4
	nodeAttributes, nodeDomain, nodeOverload                              field = 5, 7, 8

	attributeName, attributeFloat, attributeInt, attributeString, attributeTensor        field = 1, 2, 3, 4, 5
	attributeGraph, attributeFloats, attributeInts, attributeStrings, attributeReference field = 6, 7, 8, 9, 21

	tensorDims, tensorType, tensorFloats, tensorInt32s, tensorInt64s, tensorName field = 1, 2, 4, 5, 7, 8
	tensorRaw, tensorDoubles, tensorUint64s, tensorExternal, tensorIsExternal    field = 9, 10, 11, 13, 14
	entryKey, entryValue                                                         field = 1, 2

	valueName, valueType, typeTensor, typeElement, typeShape, shapeDims, dimValue field = 1, 2, 1, 1, 2, 1, 1
)

const corrupt = "the file is truncated or corrupt"

// A message is an encoded protocol buffer. Reading it in place needs no
// generated code, whose start-up would be paid by every compile.
type message []byte

func consumed(n int) int {
	if n < 0 {
		graph.Failf(corrupt)
	}
	return n
}

// values yields the wire type and the encoding of each value of a field.
func (m message) values(f field) iter.Seq2[protowire.Type, []byte] {
	return func(yield func(protowire.Type, []byte) bool) {
		for len(m) > 0 {
			number, wire, n := protowire.ConsumeTag(m)
			if m = m[consumed(n):]; wire == protowire.StartGroupType {
				graph.Failf(corrupt)
			}
			n = consumed(protowire.ConsumeFieldValue(number, wire, m))
			value := m[:n]
			if m = m[n:]; wire == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if number == f && !yield(wire, value) {
				return
			}
		}
	}
}

// messages yields the elements of a repeated field of messages or strings.
func (m message) messages(f field) iter.Seq[message] {
	return func(yield func(message) bool) {
		for wire, value := range m.values(f) {
			if wire != protowire.BytesType {
				graph.Failf(corrupt)
			}
			if !yield(value) {
				return
			}
		}
	}
}

// message returns nil if the field is absent.
func (m message) message(f field) (last message) {
	for last = range m.messages(f) {
	}
	return last
}

func (m message) string(f field) string { return string(m.message(f)) }

// ints returns a repeated field of integers, packed or not.
func (m message) ints(f field) []int64 {
	var ints []int64
	for _, data := range m.values(f) {
		for len(data) > 0 {
			x, n := protowire.ConsumeVarint(data)
			ints, data = append(ints, int64(x)), data[consumed(n):]
		}
	}
	return ints
}

func (m message) int(f field) int64 {
	if ints := m.ints(f); len(ints) > 0 {
		return ints[len(ints)-1]
	}
	return 0
}

// floats returns a repeated field of floats of type t, packed or not.
func (m message) floats(f field, t spec.Type) []float64 {
	var all []byte
	for _, data := range m.values(f) {
		all = append(all, data...)
	}
	return graph.Decode(t, all).Floats
}

// Some of TensorProto's data types.
const uint8Type, boolType, float16Type, bfloat16Type = 2, 9, 10, 16

// elementTypes lists TensorProto's data types, and the type that holds each. Zero is unsupported.
var elementTypes = []struct {
	name string
	typ  spec.Type
}{
	{"undefined", 0}, {"float", spec.Float32}, {"uint8", spec.Uint8}, {"int8", spec.Int8},
	{"uint16", spec.Uint16}, {"int16", spec.Int16}, {"int32", spec.Int32}, {"int64", spec.Int64},
	{"string", 0}, {"bool", spec.Uint8}, {"float16", 0}, {"double", spec.Float64},
	{"uint32", spec.Uint32}, {"uint64", spec.Uint64}, {"complex64", 0}, {"complex128", 0}, {"bfloat16", 0},
}

func (im *importer) elementType(n int64) spec.Type {
	if n < 0 || n >= int64(len(elementTypes)) {
		graph.Failf("element type %d is not supported", n)
	}
	if elementTypes[n].typ == 0 {
		graph.Failf("element type %s is not supported", elementTypes[n].name)
	}
	im.hasUint8 = im.hasUint8 || n == uint8Type
	return elementTypes[n].typ
}
