package tflite

import (
	"maps"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

// An operator is a row of the table of what we support.
type operator struct {
	plain     lowering
	quantized lowering // when any operand is
	int16     bool     // quantized also takes 16-bit operands
	calls     []field  // the options that name subgraphs
	note      string   // a limit, for the manual
}

// moves is an operator that only moves elements, and so does not care whether they are quantised.
func moves(l lowering) operator { return operator{plain: l, quantized: l, int16: true} }

// plain is an operator that takes no quantised operands.
func plain(l lowering) operator { return operator{plain: l} }

func both(plain, quantized lowering) operator { return operator{plain: plain, quantized: quantized} }

func (o operator) noting(note string) operator {
	o.note = note
	return o
}

func (o operator) calling(subgraphs ...field) operator {
	o.calls = subgraphs
	return o
}

const zeroState = "the state starts at zero in each evaluation"

var operators = map[string]operator{
	"ADD":                both(arithmetic(graph.Add), quantizedSum(graph.Add)),
	"SUB":                both(arithmetic(graph.Sub), quantizedSum(graph.Sub)),
	"MUL":                both(arithmetic(graph.Mul), quantizedMul),
	"DIV":                plain(arithmetic(graph.Div)),
	"SQUARED_DIFFERENCE": both(binary(squaredDifference), quantizedSquaredDifference),
	"ADD_N":              plain(addN),
	"FLOOR_DIV":          plain(binary(nn.FloorDiv)),
	"FLOOR_MOD":          plain(binary(nn.FloorMod)),
	"POW":                plain(power),
	"MAXIMUM":            moves(binary(maximum)),
	"MINIMUM":            moves(binary(minimum)),

	"ABS":    both(unary(nn.Abs), quantizedAbs),
	"CEIL":   plain(unary(nn.Ceil)),
	"COS":    plain(unary(nn.Cos)),
	"EXP":    both(unary(nn.Exp), tabulated(exp)),
	"FLOOR":  plain(unary(nn.Floor)),
	"LOG":    both(unary(nn.Log), tabulated(log)),
	"NEG":    plain(unary(nn.Neg)),
	"ROUND":  plain(unary(nn.Round)),
	"RSQRT":  both(unary(nn.Rsqrt), quantizedRsqrt),
	"SIGN":   plain(unary(nn.Sign)),
	"SIN":    plain(unary(nn.Sin)),
	"SQRT":   plain(unary(nn.Sqrt)),
	"SQUARE": plain(unary(nn.Square)),

	"ELU":          both(unary(func(x *graph.Node) *graph.Node { return nn.Elu(x, 1) }), tabulated(elu)),
	"GELU":         both(func(o *op) *graph.Node { return nn.Gelu(o.Arg(0), o.options.bool(geluApproximate)) }, quantizedGelu),
	"HARD_SWISH":   both(unary(nn.HardSwish), quantizedHardSwish),
	"LEAKY_RELU":   both(leakyRelu, quantizedLeakyRelu),
	"LOGISTIC":     both(unary(nn.Sigmoid), tabulated(logistic)),
	"LOG_SOFTMAX":  both(unary(nn.LogSoftmax), quantizedLogSoftmax),
	"PRELU":        both(binary(nn.LeakyRelu), quantizedPrelu),
	"RELU":         both(unary(nn.Relu), quantizedClamp(relu)),
	"RELU6":        both(unary(relu6.force), quantizedClamp(relu6)),
	"RELU_0_TO_1":  both(unary(relu0To1.clamp), quantizedClamp(relu0To1)),
	"RELU_N1_TO_1": both(unary(reluN1To1.clamp), quantizedClamp(reluN1To1)),
	"SOFTMAX":      both(softmax, quantizedSoftmax),
	"TANH":         both(unary(nn.Tanh), tabulated(tanh)),

	"EQUAL":         comparison(nn.Equal),
	"NOT_EQUAL":     comparison(nn.NotEqual),
	"LESS":          comparison(nn.Less),
	"LESS_EQUAL":    comparison(nn.LessEqual),
	"GREATER":       comparison(nn.Greater),
	"GREATER_EQUAL": comparison(nn.GreaterEqual),
	"LOGICAL_AND":   plain(binary(nn.And)),
	"LOGICAL_OR":    plain(binary(nn.Or)),
	"LOGICAL_NOT":   plain(unary(nn.Not)),
	"SELECT":        moves(selectRows),
	"SELECT_V2":     moves(func(o *op) *graph.Node { return nn.Where(o.Arg(0), o.Arg(1), o.Arg(2)) }),

	"BUCKETIZE":  plain(bucketize),
	"CAST":       both(cast, cast),
	"DEQUANTIZE": {plain: unary(nn.Identity), quantized: dequantize, int16: true},
	"FAKE_QUANT": plain(fakeQuant),
	"QUANTIZE":   {quantized: quantize, int16: true},

	"ARG_MAX":          moves(argBest(nn.ArgMax, nn.Identity)),
	"ARG_MIN":          moves(argBest(nn.ArgMin, nn.Neg)),
	"CUMSUM":           plain(cumSum),
	"L2_NORMALIZATION": both(l2Normalization, quantizedL2Normalization),
	"MEAN":             both(reduction(mean), quantizedMean),
	"REDUCE_ALL":       plain(reduction(nn.Smallest)),
	"REDUCE_ANY":       plain(reduction(nn.Largest)),
	"REDUCE_MAX":       extreme(nn.Largest, math.Inf(-1)),
	"REDUCE_MIN":       extreme(nn.Smallest, math.Inf(1)),
	"REDUCE_PROD":      plain(reduction(nn.Product)),
	"SUM":              both(reduction(nn.Sum), quantizedTotal),
	"TOPK_V2":          moves(topK),

	"BATCH_TO_SPACE_ND":    moves(batchToSpace),
	"BROADCAST_ARGS":       plain(broadcastArgs),
	"BROADCAST_TO":         moves(func(o *op) *graph.Node { return graph.Broadcast(o.Arg(0), o.ints(1, "the shape")...) }),
	"CONCATENATION":        moves(concatenation),
	"DYNAMIC_UPDATE_SLICE": moves(func(o *op) *graph.Node { return nn.Overwrite(o.Arg(0), o.Arg(1), o.ints(2, "the start")) }),
	"EXPAND_DIMS":          moves(func(o *op) *graph.Node { return nn.Unsqueeze(o.Arg(0), o.int(1, "the axis")) }),
	"FILL":                 moves(func(o *op) *graph.Node { return graph.Broadcast(o.Arg(1), o.ints(0, "the shape")...) }),
	"MIRROR_PAD":           moves(mirrorPad),
	"PACK":                 moves(func(o *op) *graph.Node { return nn.Stack(o.options.int(packAxis), o.all()...) }),
	"PAD":                  moves(pad),
	"PADV2":                moves(pad),
	"RANGE":                plain(func(o *op) *graph.Node { return o.Range(o.Arg(0), o.Arg(1), o.Arg(2)) }),
	"RANK":                 moves(func(o *op) *graph.Node { return graph.Scalar(o.out().carrier(), float64(o.Arg(0).Rank())) }),
	"RESHAPE":              moves(reshape),
	"REVERSE_SEQUENCE":     moves(reverseSequence),
	"REVERSE_V2":           moves(reverse),
	"SHAPE":                moves(func(o *op) *graph.Node { return nn.Ints(o.out().carrier(), o.Arg(0).Shape...) }),
	"SLICE":                moves(slice),
	"SPACE_TO_BATCH_ND":    moves(spaceToBatch),
	"SPLIT":                moves(split),
	"SPLIT_V":              moves(splitV),
	"SQUEEZE":              moves(func(o *op) *graph.Node { return nn.Squeeze(o.Arg(0), o.optionInts(squeezeAxes)...) }),
	"STRIDED_SLICE":        moves(stridedSlice),
	"TILE":                 moves(func(o *op) *graph.Node { return nn.Tile(o.Arg(0), o.ints(1, "the repeats")) }),
	"TRANSPOSE":            moves(func(o *op) *graph.Node { return graph.Transpose(o.Arg(0), o.ints(1, "the order")...) }),
	"UNPACK":               moves(unpack),
	"ZEROS_LIKE":           plain(func(o *op) *graph.Node { return nn.Fill(o.Arg(0).Type, 0, o.Arg(0).Shape...) }),

	"EMBEDDING_LOOKUP": both(embeddingLookup, embeddingLookup),
	"GATHER":           moves(gather),
	"GATHER_ND":        moves(func(o *op) *graph.Node { return graph.Gather(nn.Locate(o.Arg(0), o.Arg(1), 0, o.tableName(0))) }),
	"ONE_HOT":          plain(oneHot),
	"SCATTER_ND":       plain(scatterND),

	"AVERAGE_POOL_2D":   both(averagePool, quantizedAveragePool),
	"BATCH_MATMUL":      both(batchMatMul, batchMatMul),
	"CONV_2D":           both(conv, conv),
	"DEPTHWISE_CONV_2D": both(depthwiseConv, depthwiseConv),
	"FULLY_CONNECTED":   both(fullyConnected, fullyConnected),
	"MAX_POOL_2D":       both(maxPool, maxPool),
	"TRANSPOSE_CONV":    both(transposeConv, transposeConv).noting("not on uint8"),

	"UNIDIRECTIONAL_SEQUENCE_LSTM": {plain: lstm, quantized: lstm, int16: true,
		note: zeroState + "; in full int8, no peephole, projection or layer normalisation"},
	"UNIDIRECTIONAL_SEQUENCE_RNN": both(rnn, rnn).noting(zeroState),

	"MULTINOMIAL":            plain(multinomial),
	"RANDOM_STANDARD_NORMAL": plain(func(o *op) *graph.Node { return nn.Normal(o.ints(0, "the shape")...) }),
	"RANDOM_UNIFORM":         plain(func(o *op) *graph.Node { return graph.Random(o.ints(0, "the shape")...) }),

	"ASSIGN_VARIABLE": moves(assignVariable).noting("a variable cannot carry a value from one evaluation to the next"),
	"CALL_ONCE":       plain(callOnce).calling(initializer),
	"IF":              moves(branch).calling(thenBranch, elseBranch).noting("both branches run unless the condition is constant"),
	"READ_VARIABLE":   moves(readVariable),
	"VAR_HANDLE":      plain(variableHandle),
	"WHILE":           moves(loop).calling(loopCondition, loopBody).noting("the number of trips must be constant"),
}

// Operators lists the operators that can be imported, in order of name.
func Operators() []nn.Operator {
	var list []nn.Operator
	for _, name := range slices.Sorted(maps.Keys(operators)) {
		o := operators[name]
		list = append(list, nn.Operator{Name: name, Quantized: o.quantized != nil, Note: o.note})
	}
	return list
}
