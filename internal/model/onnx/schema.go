package onnx

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/protobuf"
	"github.com/mlpolicy/mlpolicy/spec"
)

type (
	field   = protobuf.Field
	message = protobuf.Message
)

// The fields that we read, numbered as in onnx.proto.
const (
	modelGraph, modelOpsets, modelFunctions field = 7, 8, 25
	opsetDomain, opsetVersion               field = 1, 2

	graphNodes, graphInitializers, graphInputs, graphOutputs, graphSparse field = 1, 5, 11, 12, 15
	functionName, functionInputs, functionOutputs, functionNodes          field = 1, 4, 5, 7
	functionAttributes, functionOpsets                                    field = 6, 9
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

const corrupt = protobuf.Corrupt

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
