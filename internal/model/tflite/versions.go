package tflite

import (
	"slices"
	"strings"
)

// TFLite raises an operator's version when it gains an option or a type. A file gives the version
// that each operator needs, so one that is newer than we know may mean something that we would miss.

// byNewestVersion lists the operators under the last version that TFLite 2.19 runs. For the others that is 1.
var byNewestVersion = map[int]string{
	2: `DIV EXP FAKE_QUANT FLOOR_MOD GELU GREATER L2_NORMALIZATION LEAKY_RELU LESS_EQUAL LOG LOG_SOFTMAX
		RANGE REDUCE_PROD SELECT_V2 SIGN SPLIT_V SQUARED_DIFFERENCE SQUEEZE SUM`,
	3: `ARG_MAX ARG_MIN AVERAGE_POOL_2D BROADCAST_TO DYNAMIC_UPDATE_SLICE FLOOR_DIV GREATER_EQUAL LESS LOGISTIC
		MAX_POOL_2D MEAN MIRROR_PAD NOT_EQUAL QUANTIZE REDUCE_MAX REDUCE_MIN RELU RELU6 REVERSE_V2 RSQRT
		SOFTMAX TANH TILE TOPK_V2 UNIDIRECTIONAL_SEQUENCE_RNN`,
	4: `BATCH_MATMUL BATCH_TO_SPACE_ND CONCATENATION EMBEDDING_LOOKUP EQUAL FILL MAXIMUM MINIMUM PACK PAD PADV2
		SELECT SPACE_TO_BATCH_ND SPLIT UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK`,
	5:  `ABS ADD GATHER_ND SUB TRANSPOSE_CONV`,
	6:  `DEQUANTIZE SLICE TRANSPOSE`,
	7:  `CAST DEPTHWISE_CONV_2D GATHER MUL`,
	8:  `CONV_2D STRIDED_SLICE`,
	13: `FULLY_CONNECTED`,
}

// knowsVersion reports whether TFLite 2.19 has this version of an operator.
func knowsVersion(name string, version int) bool {
	if version <= 1 {
		return true
	}
	for newest, names := range byNewestVersion {
		if version <= newest && slices.Contains(strings.Fields(names), name) {
			return true
		}
	}
	return false
}
