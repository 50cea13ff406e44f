package tflite

// This file writes a graph as a TFLite file, which is how training saves a model.
// It has the file's structure, and write_ops.go has the operators that stand for each primitive.

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// The fields that we write but never read.
const (
	modelVersion, modelDescription field = 0, 3
	operatorOptionsType            field = 3
)

const (
	schemaVersion   = 3
	description     = "written by mlpolicy"
	bufferAlignment = 16
)

type offset = flatbuffers.UOffsetT

// A writer builds a file of one subgraph. FlatBuffers are built from the leaves up.
type writer struct {
	*flatbuffers.Builder
	tensors, buffers, operators []offset
	codes                       []string
	ids                         map[*graph.Node]int
}

// Encode returns g as a TFLite file, with its inputs named as LLVM looks for them.
func Encode(g *graph.Graph) (_ []byte, err error) {
	defer graph.Recover(&err)
	w := &writer{Builder: flatbuffers.NewBuilder(0), ids: make(map[*graph.Node]int)}
	w.buffers = append(w.buffers, w.table(nil)) // the empty buffer of every computed tensor

	var inputs, outputs []int
	for _, in := range g.Inputs {
		w.ids[in.Node] = w.tensor("action_"+in.Name+":0", kindOf(in.Node.Type), in.Node.Shape, 0)
		inputs = append(inputs, w.ids[in.Node])
	}
	for _, out := range g.Outputs {
		// The copy gives a name of its own to an output that is also an input or another output.
		id := w.tensor(fmt.Sprintf("%s:%d", out.Spec.Name, out.Spec.Port), kindOf(out.Node.Type), out.Spec.Shape, 0)
		w.operator("RESHAPE", options{}, id, w.id(out.Node), w.id(int32s(out.Spec.Shape...)))
		outputs = append(outputs, id)
	}
	subgraph := w.table(fields{
		subgraphTensors: w.CreateVectorOfTables(w.tensors), subgraphOperators: w.CreateVectorOfTables(w.operators),
		subgraphInputs: w.ints(inputs), subgraphOutputs: w.ints(outputs),
	})
	var codes []offset
	for _, name := range w.codes {
		code := slices.Index(builtins, name)
		codes = append(codes, w.table(fields{
			codeDeprecated: byte(min(code, math.MaxInt8)), codeBuiltin: code, codeVersion: max(1, versions[name]),
		}))
	}
	model := fields{
		modelVersion: schemaVersion, modelCodes: w.CreateVectorOfTables(codes),
		modelSubgraphs: w.CreateVectorOfTables([]offset{subgraph}), modelBuffers: w.CreateVectorOfTables(w.buffers),
	}
	model[modelDescription] = w.CreateString(description) // built last, so it lies near the start
	w.FinishWithFileIdentifier(w.table(model), []byte("TFL3"))
	return w.FinishedBytes(), nil
}

// Encoded reports whether a file that starts with head came from [Encode].
func Encoded(head []byte) bool { return Detect(head) && bytes.Contains(head, []byte(description)) }

// versions holds the operators that we use beyond their first version.
var versions = map[string]int{"BROADCAST_TO": 2, "FULLY_CONNECTED": 5}

// fields holds the contents of a table: bytes, ints of 32 bits, and the offsets of other objects.
type fields map[field]any

func (w *writer) table(contents fields) offset {
	const widest = 8
	w.StartObject(widest)
	for slot := range widest {
		switch v := contents[field(slot)].(type) {
		case byte:
			w.PrependByteSlot(slot, v, 0)
		case int:
			w.PrependInt32Slot(slot, int32(v), 0)
		case offset:
			w.PrependUOffsetTSlot(slot, v, 0)
		}
	}
	return w.EndObject()
}

func (w *writer) vector(data []byte, size, alignment int) offset {
	w.StartVector(size, len(data)/size, alignment)
	for _, b := range slices.Backward(data) {
		w.PlaceByte(b)
	}
	return w.EndVector(len(data) / size)
}

func (w *writer) ints(elems []int) offset {
	return w.vector(int32s(elems...).Value.Encode(spec.Int32), 4, 4)
}

func int32s(elems ...int) *graph.Node { return graph.Ints(spec.Int32, elems...) }

// The TensorTypes that have no spec.Type, or that an option names.
const kindInt64, kindBool byte = 4, 6

// kindOf returns the TensorType of t, which is the first that t holds.
func kindOf(t spec.Type) byte {
	var kind byte
	for elementTypes[kind].typ != t {
		kind++
	}
	return kind
}

// tensor adds a tensor and returns its index.
func (w *writer) tensor(name string, kind byte, shape []int, buffer int) int {
	if name == "" {
		name = fmt.Sprint("t", len(w.tensors))
	}
	w.tensors = append(w.tensors, w.table(fields{
		tensorShape: w.ints(shape), tensorType: kind, tensorBuffer: buffer, tensorName: w.CreateString(name),
	}))
	return len(w.tensors) - 1
}

func (w *writer) constant(n *graph.Node) int {
	w.buffers = append(w.buffers, w.table(fields{bufferData: w.vector(n.Value.Encode(n.Type), 1, bufferAlignment)}))
	return w.tensor("", kindOf(n.Type), n.Shape, len(w.buffers)-1)
}

// options is an operator's table of options, and its place in the union BuiltinOptions.
type options struct {
	union  byte
	fields fields
}

func (w *writer) operator(name string, o options, output int, inputs ...int) int {
	if !slices.Contains(w.codes, name) {
		w.codes = append(w.codes, name)
	}
	contents := fields{
		operatorCode: slices.Index(w.codes, name), operatorInputs: w.ints(inputs), operatorOutputs: w.ints([]int{output}),
	}
	if o.union != 0 {
		contents[operatorOptionsType], contents[operatorOptions] = o.union, w.table(o.fields)
	}
	w.operators = append(w.operators, w.table(contents))
	return output
}
