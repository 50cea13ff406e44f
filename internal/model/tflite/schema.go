package tflite

// A TFLite file is a FlatBuffer: tables whose fields are found by number. This file names the fields that we
// use and reads them in place. The library does not check offsets, so a read outside the file
// panics, and each accessor turns that panic into the error for a corrupt file.

import (
	"fmt"
	"runtime"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A field is the position of a field in its table.
type field int

// The fields that we read, numbered as in TFLite's schema.fbs.
// Those of an operator's options are declared where they are used.
const (
	modelCodes, modelSubgraphs, modelBuffers, modelSignatures field = 1, 2, 4, 7
	codeDeprecated, codeCustom, codeVersion, codeBuiltin      field = 0, 1, 2, 3
	signatureOutputs, signatureKey, signatureSubgraph         field = 1, 2, 4
	entryName, entryTensor                                    field = 0, 1
	bufferData, bufferOffset, bufferSize                      field = 0, 1, 2

	subgraphTensors, subgraphInputs, subgraphOutputs, subgraphOperators field = 0, 1, 2, 3
	operatorCode, operatorInputs, operatorOutputs                       field = 0, 1, 2
	operatorOptions, operatorIntermediates                              field = 4, 8

	tensorShape, tensorType, tensorBuffer, tensorName    field = 0, 1, 2, 3
	tensorQuantization, tensorIsVariable, tensorSparsity field = 4, 5, 6
	tensorOpenShape                                      field = 7
	quantScale, quantZero, quantDetails, quantAxis       field = 2, 3, 4, 6
)

// A table is a FlatBuffers table. In the zero table every field has its default.
type table struct{ flatbuffers.Table }

const corrupt = "the file is truncated or corrupt"

// inBounds, when deferred, reports a read outside the file: the library checks nothing itself.
func inBounds() {
	switch r := recover().(type) {
	case nil:
	case runtime.Error:
		graph.Failf(corrupt)
	default:
		panic(r)
	}
}

func root(data []byte) table {
	defer inBounds()
	return table{flatbuffers.Table{Bytes: data[:len(data):len(data)], Pos: flatbuffers.GetUOffsetT(data)}}
}

func (t table) exists() bool { return t.Bytes != nil }

// offset returns where f is within t, or 0 if it is absent.
func (t table) offset(f field) flatbuffers.UOffsetT {
	if !t.exists() {
		return 0
	}
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*f)))
}

func scalar[T any](t table, f field, get func([]byte) T, absent T) T {
	defer inBounds()
	at := t.offset(f)
	if at != 0 {
		return get(t.Bytes[t.Pos+at:])
	}
	return absent
}

func (t table) bool(f field) bool { return scalar(t, f, flatbuffers.GetBool, false) }
func (t table) enum(f field) int  { return int(scalar(t, f, flatbuffers.GetUint8, 0)) }
func (t table) int(f field) int   { return t.intOr(f, 0) }
func (t table) intOr(f field, absent int32) int {
	return int(scalar(t, f, flatbuffers.GetInt32, absent))
}
func (t table) uint64(f field) uint64 { return scalar(t, f, flatbuffers.GetUint64, 0) }
func (t table) float(f field) float32 { return scalar(t, f, flatbuffers.GetFloat32, 0) }

func (t table) table(f field) table {
	defer inBounds()
	at := t.offset(f)
	if at != 0 {
		return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + at)}}
	}
	return table{}
}

// vector returns the bytes of a vector whose elements have this size.
func (t table) vector(f field, size int) []byte {
	defer inBounds()
	at := t.offset(f)
	if at != 0 {
		return t.Bytes[t.Vector(at):][:int64(t.VectorLen(at))*int64(size)]
	}
	return nil
}

// string returns a name, cut off at a length that no real one reaches.
func (t table) string(f field) string {
	const longest = 1024
	text := t.vector(f, 1)
	return string(text[:min(len(text), longest)])
}

func elements[T any](data []byte, size int, get func([]byte) T) []T {
	elems := make([]T, len(data)/size)
	for i := range elems {
		elems[i] = get(data[i*size:])
	}
	return elems
}

func (t table) ints(f field) []int {
	return elements(t.vector(f, 4), 4, func(b []byte) int { return int(flatbuffers.GetInt32(b)) })
}

func (t table) floats(f field) []float32 { return elements(t.vector(f, 4), 4, flatbuffers.GetFloat32) }

// count returns the length of a vector of tables or of 32-bit numbers.
func (t table) count(f field) int { return len(t.vector(f, 4)) / 4 }

// at returns element i of a vector of tables.
func (t table) at(f field, i int) table {
	if i < 0 || i >= t.count(f) {
		graph.Failf(corrupt)
	}
	defer inBounds()
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Vector(t.offset(f)) + flatbuffers.UOffsetT(4*i))}}
}

// elementTypes lists TFLite's TensorType, and the type that holds each. Zero is unsupported.
var elementTypes = []struct {
	name string
	typ  spec.Type
}{
	{"float32", spec.Float32}, {"float16", spec.Float32}, {"int32", spec.Int32}, {"uint8", spec.Uint8},
	{"int64", spec.Int64}, {"string", 0}, {"bool", spec.Uint8}, {"int16", spec.Int16}, {"complex64", 0},
	{"int8", spec.Int8}, {"float64", spec.Float64}, {"complex128", 0}, {"uint64", spec.Uint64},
	{"resource", spec.Int32}, {"variant", 0}, {"uint32", spec.Uint32}, {"uint16", spec.Uint16},
	{"int4", 0}, {"bfloat16", 0},
}

// builtinName returns the name of the operator that an OperatorCode table stands for.
func builtinName(code table) string {
	n := max(code.enum(codeDeprecated), code.int(codeBuiltin))
	switch {
	case n >= len(builtins):
		return fmt.Sprintf("builtin operator %d", n)
	case builtins[n] == "CUSTOM":
		return fmt.Sprintf("the custom operator %q", code.string(codeCustom))
	}
	return builtins[n]
}

// builtins lists TFLite's BuiltinOperator in order.
var builtins = strings.Fields(`
	ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP
	FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC
	LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX
	SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD
	UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE
	UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX
	DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER
	GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL
	LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND
	LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE
	RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N
	GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF
	WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL
	PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS
	HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE
	READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL
	GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2
	UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE
	STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE
	STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE
	STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG
	STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT
	STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT
	STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL
	STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE
	STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT
	STABLEHLO_CASE`)
