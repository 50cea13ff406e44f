package onnx

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// These functions write the parts of a model, for the cases that no exporter would.

func nested(f field, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, f, protowire.BytesType), slices.Concat(parts...))
}

func texts(f field, values ...string) (data []byte) {
	for _, s := range values {
		data = append(data, nested(f, []byte(s))...)
	}
	return data
}

func numbers(f field, values ...int64) (data []byte) {
	for _, x := range values {
		data = protowire.AppendVarint(protowire.AppendTag(data, f, protowire.VarintType), uint64(x))
	}
	return data
}

// encodeModel writes a model of opset 21, unless more has another.
func encodeModel(graph []byte, more ...[]byte) []byte {
	const irVersionField, irVersion = 1, 10
	return slices.Concat(numbers(irVersionField, irVersion), opset("", 21), nested(modelGraph, graph), slices.Concat(more...))
}

func opset(domain string, version int64) []byte {
	return nested(modelOpsets, texts(opsetDomain, domain), numbers(opsetVersion, version))
}

func graphOf(output string, parts ...[]byte) []byte {
	return slices.Concat(slices.Concat(parts...), outputs(output))
}

func outputs(names ...string) (data []byte) {
	for _, name := range names {
		data = append(data, nested(graphOutputs, texts(valueName, name))...)
	}
	return data
}

// input declares a float input. A dimension of -1 is dynamic.
func input(name string, shape ...int64) []byte {
	var dims []byte
	for _, dim := range shape {
		size := numbers(dimValue, dim)
		if dim == -1 {
			size = texts(2, "batch")
		}
		dims = append(dims, nested(shapeDims, size)...)
	}
	return nested(graphInputs, texts(valueName, name), nested(valueType, nested(typeTensor, numbers(typeElement, 1), nested(typeShape, dims))))
}

func integers(name string, values ...int64) []byte {
	return nested(graphInitializers, texts(tensorName, name), numbers(tensorType, 7), numbers(tensorDims, int64(len(values))), numbers(tensorInt64s, values...))
}

func reals(name string, values ...float64) []byte {
	data := graph.Value{Floats: values}.Encode(spec.Float32)
	return nested(graphInitializers, texts(tensorName, name), numbers(tensorType, 1), numbers(tensorDims, int64(len(values))), nested(tensorFloats, data))
}

func nodeOf(output, operator string, inputs []string, attributes ...[]byte) []byte {
	return slices.Concat(texts(nodeOutputs, output), texts(nodeType, operator), texts(nodeInputs, inputs...), slices.Concat(attributes...))
}

func use(output, operator string, inputs ...string) []byte { return useWith(output, operator, inputs) }

func useWith(output, operator string, inputs []string, attributes ...[]byte) []byte {
	return nested(graphNodes, nodeOf(output, operator, inputs, attributes...))
}

func attr(name string, value []byte) []byte {
	return nested(nodeAttributes, texts(attributeName, name), value)
}
