package onnx

import (
	"maps"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// An operator is a row of the table of what we support.
// A node with more inputs, or with another attribute, is refused.
type operator struct {
	lower      lowering
	inputs     int
	attributes string // separated by spaces
}

const anyNumber = math.MaxInt

// Lists of attributes that several operators share.
const (
	reduceAttributes    = "axes keepdims noop_with_empty_axes"
	windowAttributes    = "auto_pad dilations kernel_shape pads strides"
	recurrentAttributes = "activation_alpha activation_beta activations clip direction hidden_size layout"
)

// Some attributes in the table are never read, because they cannot change a result here:
//
//	momentum, ratio                         are for training
//	round_mode, saturate                    are for 8-bit floats, which are refused
//	cubic_coeff_a, extrapolation_value      are for modes of Resize that are refused
//	exclude_outside                         is what a linear Resize does anyway
//	storage_order                           is for MaxPool's indices, which are refused
//	sorted                                  allows any order, and TopK always sorts
//	dtype of SequenceEmpty                  is the type of tensors that are yet to come
//	seed                                    gives way to the evaluator's seed
var operators map[string]operator

// The table is filled at start-up because operators that have bodies refer back to it.
func init() {
	operators = map[string]operator{
		"Add":  {binary(graph.Add), 2, ""},
		"Sub":  {binary(graph.Sub), 2, ""},
		"Mul":  {binary(graph.Mul), 2, ""},
		"Div":  {binary(graph.Div), 2, ""},
		"Mod":  {mod, 2, "fmod"},
		"Pow":  {func(o *op) *graph.Node { return o.Pow(o.Arg(0), o.Arg(1)) }, 2, ""},
		"Max":  {variadic(keepingNaN(graph.Max)), anyNumber, ""},
		"Min":  {variadic(keepingNaN(graph.Min)), anyNumber, ""},
		"Sum":  {variadic(graph.Add), anyNumber, ""},
		"Mean": {mean, anyNumber, ""},

		"Abs":        {unary(nn.Abs), 1, ""},
		"Atanh":      {unary(nn.Atanh), 1, ""},
		"Ceil":       {unary(nn.Ceil), 1, ""},
		"Clip":       {clip, 3, "max min"},
		"Cos":        {unary(nn.Cos), 1, ""},
		"Erf":        {unary(nn.Erf), 1, ""},
		"Exp":        {unary(nn.Exp), 1, ""},
		"Floor":      {unary(nn.Floor), 1, ""},
		"Identity":   {unary(nn.Identity), 1, ""},
		"Log":        {unary(nn.Log), 1, ""},
		"Neg":        {unary(nn.Neg), 1, ""},
		"Reciprocal": {unary(nn.Reciprocal), 1, ""},
		"Round":      {unary(nn.Round), 1, ""},
		"Sign":       {unary(sign), 1, ""},
		"Sin":        {unary(nn.Sin), 1, ""},
		"Sqrt":       {unary(nn.Sqrt), 1, ""},

		"Gelu":       {gelu, 1, "approximate"},
		"HardSwish":  {unary(nn.HardSwish), 1, ""},
		"Hardmax":    {onAxis(hardmax), 1, "axis"},
		"LogSoftmax": {onAxis(nn.LogSoftmax), 1, "axis"},
		"Mish":       {unary(mish), 1, ""},
		"PRelu":      {binary(nn.LeakyRelu), 2, ""},
		"Selu":       {selu, 1, "alpha gamma"},
		"Shrink":     {shrink, 1, "bias lambd"},
		"Softmax":    {onAxis(nn.Softmax), 1, "axis"},

		"Equal":          {binary(nn.Equal), 2, ""},
		"Less":           {binary(nn.Less), 2, ""},
		"LessOrEqual":    {binary(nn.LessEqual), 2, ""},
		"Greater":        {binary(nn.Greater), 2, ""},
		"GreaterOrEqual": {binary(nn.GreaterEqual), 2, ""},
		"And":            {binary(nn.And), 2, ""},
		"Or":             {binary(nn.Or), 2, ""},
		"Xor":            {binary(nn.NotEqual), 2, ""},
		"Not":            {unary(nn.Not), 1, ""},
		"IsInf":          {isInf, 1, "detect_negative detect_positive"},
		"IsNaN":          {unary(nn.IsNaN), 1, ""},
		"Where":          {func(o *op) *graph.Node { return nn.Where(o.Arg(0), o.Arg(1), o.Arg(2)) }, 3, ""},

		"Cast":                  {cast, 1, "round_mode saturate to"},
		"CastLike":              {castLike, 2, "round_mode saturate"},
		"DequantizeLinear":      {dequantize, 3, "axis block_size output_dtype"},
		"DynamicQuantizeLinear": {quantizeDynamically, 1, ""},
		"QuantizeLinear":        {quantize, 3, "axis block_size output_dtype precision saturate"},

		"ArgMax":          {argBest(nn.ArgMax), 1, "axis keepdims select_last_index"},
		"ArgMin":          {argBest(nn.ArgMin), 1, "axis keepdims select_last_index"},
		"CumSum":          {cumSum, 2, "exclusive reverse"},
		"ReduceL1":        {reduction(sumOfSizes), 2, reduceAttributes},
		"ReduceL2":        {reduction(nn.Norm), 2, reduceAttributes},
		"ReduceLogSum":    {reduction(func(x *graph.Node) *graph.Node { return nn.Log(nn.Sum(x)) }), 2, reduceAttributes},
		"ReduceLogSumExp": {reduction(nn.LogSumExp), 2, reduceAttributes},
		"ReduceMax":       {reduction(nn.Largest), 2, reduceAttributes},
		"ReduceMean":      {reduction(nn.Mean), 2, reduceAttributes},
		"ReduceMin":       {reduction(nn.Smallest), 2, reduceAttributes},
		"ReduceProd":      {reduction(nn.Product), 2, reduceAttributes},
		"ReduceSum":       {reduction(nn.Sum), 2, reduceAttributes},
		"ReduceSumSquare": {reduction(func(x *graph.Node) *graph.Node { return nn.Sum(nn.Square(x)) }), 2, reduceAttributes},
		"TopK":            {topK, 2, "axis k largest sorted"},

		"Concat":          {func(o *op) *graph.Node { return nn.Join(o.int("axis", 1), o.From(0)...) }, anyNumber, "axis"},
		"Constant":        {constant, 0, "value value_float value_floats value_int value_ints"},
		"ConstantOfShape": {constantOfShape, 1, "value"},
		"Expand":          {expand, 2, ""},
		"EyeLike":         {eyeLike, 1, "dtype k"},
		"Flatten":         {func(o *op) *graph.Node { return flatten(o.Arg(0), o.int("axis", 1)) }, 1, "axis"},
		"Pad":             {pad, 4, "mode pads value"},
		"Range":           {func(o *op) *graph.Node { return o.Range(o.Arg(0), o.Arg(1), o.Arg(2)) }, 3, ""},
		"Reshape":         {reshape, 2, "allowzero shape"},
		"Resize":          {resize, 4, resizeAttributes},
		"ReverseSequence": {reverseSequence, 2, "batch_axis time_axis"},
		"Shape":           {shapeOf, 1, "end start"},
		"Size":            {func(o *op) *graph.Node { return graph.Scalar(spec.Int64, float64(o.Arg(0).Len())) }, 1, ""},
		"Slice":           {slice, 5, "axes ends starts"},
		"Split":           {split, 2, "axis num_outputs split"},
		"Squeeze":         {func(o *op) *graph.Node { return nn.Squeeze(o.Arg(0), o.axes(1, "axes")...) }, 2, "axes"},
		"Tile":            {func(o *op) *graph.Node { return nn.Tile(o.Arg(0), o.axes(1, "repeats")) }, 2, ""},
		"Transpose":       {transpose, 1, "perm"},
		"Trilu":           {triangle, 2, "upper"},
		"Unsqueeze":       {func(o *op) *graph.Node { return nn.Unsqueeze(o.Arg(0), o.axes(1, "axes")...) }, 2, "axes"},

		"Gather":          {gather, 2, "axis"},
		"GatherElements":  {gatherElements, 2, "axis"},
		"GatherND":        {func(o *op) *graph.Node { return graph.Gather(o.locate(o.int("batch_dims", 0))) }, 2, "batch_dims"},
		"OneHot":          {oneHot, 3, "axis"},
		"ScatterElements": {scatterElements, 3, "axis reduction"},
		"ScatterND":       {scatterND, 3, "reduction"},

		"Attention":       {attention, 7, attentionAttributes},
		"Einsum":          {func(o *op) *graph.Node { return nn.Einsum(o.string("equation", ""), o.From(0)...) }, anyNumber, "equation"},
		"Gemm":            {gemm, 3, "alpha beta transA transB"},
		"MatMul":          {binary(nn.MatMul), 2, ""},
		"MatMulInteger":   {matMulInteger, 4, ""},
		"RotaryEmbedding": {rotaryEmbedding, 4, "interleaved num_heads rotary_embedding_dim"},

		"AveragePool":       {averagePool, 1, windowAttributes + " ceil_mode count_include_pad"},
		"Conv":              {conv, 3, windowAttributes + " group"},
		"ConvInteger":       {convInteger, 4, windowAttributes + " group"},
		"ConvTranspose":     {convTranspose, 3, windowAttributes + " group output_padding output_shape"},
		"GlobalAveragePool": {globalPool(nn.Mean), 1, ""},
		"GlobalMaxPool":     {globalPool(nn.Largest), 1, ""},
		"MaxPool":           {maxPool, 1, windowAttributes + " ceil_mode storage_order"},

		"BatchNormalization":    {batchNormalization, 5, "epsilon momentum spatial training_mode"},
		"Dropout":               {dropout, 3, "ratio seed"},
		"GroupNormalization":    {func(o *op) *graph.Node { return o.normalizeGroups(o.int("num_groups", 1)) }, 3, "epsilon num_groups stash_type"},
		"InstanceNormalization": {func(o *op) *graph.Node { return o.normalizeGroups(o.Arg(0).Dim(1)) }, 3, "epsilon"},
		"LayerNormalization":    {layerNormalization, 3, "axis epsilon stash_type"},
		"LpNormalization":       {lpNormalization, 1, "axis p"},
		"RMSNormalization":      {rmsNormalization, 2, "axis epsilon stash_type"},

		"GRU":  {gru, 6, recurrentAttributes + " linear_before_reset"},
		"LSTM": {lstm, 8, recurrentAttributes + " input_forget"},
		"RNN":  {rnn, 6, recurrentAttributes},

		"Bernoulli":         {bernoulli, 1, "dtype seed"},
		"Multinomial":       {multinomial, 1, "dtype sample_size seed"},
		"RandomNormal":      {random(normal), 0, "dtype mean scale seed shape"},
		"RandomNormalLike":  {random(normal), 1, "dtype mean scale seed"},
		"RandomUniform":     {random(uniform), 0, "dtype high low seed shape"},
		"RandomUniformLike": {random(uniform), 1, "dtype high low seed"},

		"ConcatFromSequence": {concatFromSequence, 1, "axis new_axis"},
		"If":                 {branch, 1, "else_branch then_branch"},
		"Loop":               {loop, anyNumber, "body"},
		"Scan":               {scan, anyNumber, scanAttributes},
		"SequenceAt":         {sequenceAt, 2, ""},
		"SequenceConstruct":  {func(o *op) *graph.Node { return o.newSequence(o.From(0)) }, anyNumber, ""},
		"SequenceEmpty":      {func(o *op) *graph.Node { return o.newSequence(nil) }, 0, "dtype"},
		"SequenceInsert":     {sequenceInsert, 3, ""},
		"SplitToSequence":    {splitToSequence, 2, "axis keepdims"},
	}
	for name, a := range activations {
		operators[name] = a.operator()
	}
	for name, row := range mlOperators {
		operators[qualified(mlDomain, name, "")] = row
	}
}

// newestOpsets has, for each domain of operators, the last version whose specification we follow.
// A later one may give an operator another meaning.
var newestOpsets = map[string]int64{"": 26, mlDomain: 5}

// oldestOpsets has the operators that once meant something else, and the opset in which that ended.
// Other changes came with an attribute or an input, which the table of operators then refuses.
var oldestOpsets = map[string]int64{
	"Selu": 6, "Tile": 6, "BatchNormalization": 7, "Dropout": 7, "PRelu": 7, "GRU": 7, "LSTM": 7, "RNN": 7, "Scan": 9,
}

// notes has the operators' limits, for the manual.
var notes = map[string]string{
	"Attention":          "no softcap together with a mask, and with either, no `qk_matmul_output_mode` 1 or 2: releases of ONNX disagree on them",
	"BatchNormalization": "not in training mode",
	"CastLike":           "not to uint8, nor to bool in a model that has uint8 tensors",
	"Cos":                "not on doubles",
	"DequantizeLinear":   "not in blocks",
	"Dropout":            "not in training mode",
	"Erf":                "not on doubles",
	"Gelu":               "on doubles, only the tanh approximation",
	"If":                 "both branches run unless the condition is constant",
	"Loop":               "the number of trips must be constant, and a loop with no condition cannot end early",
	"MaxPool":            "without its indices",
	"QuantizeLinear":     "not in blocks",
	"Resize":             "nearest or linear, with no antialiasing, cropping or fixed aspect ratio",
	"ScatterElements":    "no sums of uint8 or bool",
	"ScatterND":          "no sums of uint8 or bool",
	"Sin":                "not on doubles",

	mlDomain + ".LinearRegressor":       "no `post_transform` of a single target",
	mlDomain + ".TreeEnsemble":          "no `post_transform` of a single target",
	mlDomain + ".TreeEnsembleRegressor": "no `post_transform` of a single target",
	mlDomain + ".SVMClassifier":         "no probabilities (scikit-learn's `probability=True`)",
	mlDomain + ".ZipMap":                "gives a tensor of the probabilities, in the order of the labels",
}

// Operators lists the operators that can be imported, in order of name.
func Operators() []nn.Operator {
	var list []nn.Operator
	for _, name := range slices.Sorted(maps.Keys(operators)) {
		list = append(list, nn.Operator{Name: name, Note: notes[name]})
	}
	return list
}
