package onnx

import (
	"maps"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// An operator is a row of the table of what we support.
type operator struct {
	lower lowering
	note  string // a limit, for the manual
}

var operators map[string]operator

// The table is filled at start-up because operators that have bodies refer back to it.
func init() {
	operators = map[string]operator{
		"Add":  {lower: binary(graph.Add)},
		"Sub":  {lower: binary(graph.Sub)},
		"Mul":  {lower: binary(graph.Mul)},
		"Div":  {lower: binary(graph.Div)},
		"Mod":  {lower: mod},
		"Pow":  {lower: func(o *op) *graph.Node { return o.Pow(o.arg(0), o.arg(1)) }},
		"Max":  {lower: variadic(keepingNaN(graph.Max))},
		"Min":  {lower: variadic(keepingNaN(graph.Min))},
		"Sum":  {lower: variadic(graph.Add)},
		"Mean": {lower: func(o *op) *graph.Node { return nn.Scale(variadic(graph.Add)(o), 1/float64(len(o.args))) }},

		"Abs":        {lower: unary(nn.Abs)},
		"Atanh":      {lower: unary(atanh)},
		"Ceil":       {lower: unary(nn.Ceil)},
		"Clip":       {lower: clip},
		"Cos":        {lower: unary(nn.Cos)},
		"Erf":        {lower: unary(nn.Erf)},
		"Exp":        {lower: unary(nn.Exp)},
		"Floor":      {lower: unary(nn.Floor)},
		"Identity":   {lower: unary(nn.Identity)},
		"Log":        {lower: unary(nn.Log)},
		"Neg":        {lower: unary(nn.Neg)},
		"Reciprocal": {lower: unary(nn.Reciprocal)},
		"Round":      {lower: unary(nn.Round)},
		"Sign":       {lower: unary(nn.Sign)},
		"Sin":        {lower: unary(nn.Sin)},
		"Sqrt":       {lower: unary(nn.Sqrt)},

		"Gelu":       {lower: gelu},
		"HardSwish":  {lower: unary(nn.HardSwish)},
		"Hardmax":    {lower: onAxis(hardmax)},
		"LogSoftmax": {lower: onAxis(nn.LogSoftmax)},
		"Mish":       {lower: unary(mish)},
		"PRelu":      {lower: binary(nn.LeakyRelu)},
		"Selu":       {lower: selu},
		"Shrink":     {lower: shrink},
		"Softmax":    {lower: onAxis(nn.Softmax)},

		"Equal":          {lower: binary(nn.Equal)},
		"Less":           {lower: binary(nn.Less)},
		"LessOrEqual":    {lower: binary(nn.LessEqual)},
		"Greater":        {lower: binary(nn.Greater)},
		"GreaterOrEqual": {lower: binary(nn.GreaterEqual)},
		"And":            {lower: binary(nn.And)},
		"Or":             {lower: binary(nn.Or)},
		"Xor":            {lower: binary(nn.NotEqual)},
		"Not":            {lower: unary(nn.Not)},
		"IsInf":          {lower: isInf},
		"IsNaN":          {lower: func(o *op) *graph.Node { return nn.NotEqual(o.arg(0), o.arg(0)) }},
		"Where":          {lower: func(o *op) *graph.Node { return nn.Where(o.arg(0), o.arg(1), o.arg(2)) }},

		"Cast":                  {lower: cast},
		"CastLike":              {lower: castLike},
		"DequantizeLinear":      {dequantize, "not in blocks"},
		"DynamicQuantizeLinear": {lower: quantizeDynamically},
		"QuantizeLinear":        {quantize, "not in blocks"},

		"ArgMax":          {lower: argBest(nn.ArgMax)},
		"ArgMin":          {lower: argBest(nn.ArgMin)},
		"CumSum":          {lower: cumSum},
		"ReduceL1":        {lower: reduction(func(x *graph.Node) *graph.Node { return nn.Sum(nn.Abs(x)) })},
		"ReduceL2":        {lower: reduction(nn.Norm)},
		"ReduceLogSum":    {lower: reduction(func(x *graph.Node) *graph.Node { return nn.Log(nn.Sum(x)) })},
		"ReduceLogSumExp": {lower: reduction(logSumExp)},
		"ReduceMax":       {lower: reduction(nn.Largest)},
		"ReduceMean":      {lower: reduction(nn.Mean)},
		"ReduceMin":       {lower: reduction(nn.Smallest)},
		"ReduceProd":      {lower: reduction(nn.Product)},
		"ReduceSum":       {lower: reduction(nn.Sum)},
		"ReduceSumSquare": {lower: reduction(func(x *graph.Node) *graph.Node { return nn.Sum(nn.Square(x)) })},
		"TopK":            {lower: topK},

		"Concat":          {lower: func(o *op) *graph.Node { return nn.Join(o.int("axis", 0), o.from(0)...) }},
		"Constant":        {lower: constant},
		"ConstantOfShape": {lower: constantOfShape},
		"Expand":          {lower: expand},
		"EyeLike":         {lower: eyeLike},
		"Flatten":         {lower: func(o *op) *graph.Node { return flatten(o.arg(0), o.int("axis", 1)) }},
		"Pad":             {lower: pad},
		"Range":           {lower: func(o *op) *graph.Node { return o.Range(o.arg(0), o.arg(1), o.arg(2)) }},
		"Reshape":         {lower: reshape},
		"Resize":          {resize, "nearest or linear, with no antialiasing, cropping or fixed aspect ratio"},
		"ReverseSequence": {lower: reverseSequence},
		"Shape":           {lower: shapeOf},
		"Size":            {lower: func(o *op) *graph.Node { return graph.Scalar(spec.Int64, float64(o.arg(0).Len())) }},
		"Slice":           {lower: slice},
		"Split":           {lower: split},
		"Squeeze":         {lower: func(o *op) *graph.Node { return nn.Squeeze(o.arg(0), o.axes(1, "axes")...) }},
		"Tile":            {lower: func(o *op) *graph.Node { return nn.Tile(o.arg(0), o.axes(1, "repeats")) }},
		"Transpose":       {lower: transpose},
		"Trilu":           {lower: triangle},
		"Unsqueeze":       {lower: func(o *op) *graph.Node { return nn.Unsqueeze(o.arg(0), o.axes(1, "axes")...) }},

		"Gather":          {lower: gather},
		"GatherElements":  {lower: gatherElements},
		"GatherND":        {lower: func(o *op) *graph.Node { return graph.Gather(o.locate(o.int("batch_dims", 0))) }},
		"OneHot":          {lower: oneHot},
		"ScatterElements": {lower: scatterElements},
		"ScatterND":       {lower: scatterND},

		"Attention":       {attention, "no softcap together with a mask"},
		"Einsum":          {lower: func(o *op) *graph.Node { return nn.Einsum(o.string("equation", ""), o.from(0)...) }},
		"Gemm":            {lower: gemm},
		"MatMul":          {lower: binary(nn.MatMul)},
		"MatMulInteger":   {lower: matMulInteger},
		"RotaryEmbedding": {lower: rotaryEmbedding},

		"AveragePool":       {lower: averagePool},
		"Conv":              {lower: conv},
		"ConvInteger":       {lower: convInteger},
		"ConvTranspose":     {lower: convTranspose},
		"GlobalAveragePool": {lower: globalPool(nn.Mean)},
		"GlobalMaxPool":     {lower: globalPool(nn.Largest)},
		"MaxPool":           {maxPool, "without its indices"},

		"BatchNormalization":    {batchNormalization, "not in training mode"},
		"Dropout":               {dropout, "not in training mode"},
		"GroupNormalization":    {lower: func(o *op) *graph.Node { return o.normalizeGroups(o.int("num_groups", 1)) }},
		"InstanceNormalization": {lower: func(o *op) *graph.Node { return o.normalizeGroups(o.arg(0).Dim(1)) }},
		"LayerNormalization":    {lower: layerNormalization},
		"LpNormalization":       {lower: lpNormalization},
		"RMSNormalization":      {lower: rmsNormalization},

		"GRU":  {lower: gru},
		"LSTM": {lower: lstm},
		"RNN":  {lower: rnn},

		"Bernoulli":         {lower: bernoulli},
		"Multinomial":       {lower: multinomial},
		"RandomNormal":      {lower: random(normal)},
		"RandomNormalLike":  {lower: random(normal)},
		"RandomUniform":     {lower: random(uniform)},
		"RandomUniformLike": {lower: random(uniform)},

		"ConcatFromSequence": {lower: concatFromSequence},
		"If":                 {branch, "both branches run unless the condition is constant"},
		"Loop":               {loop, "the number of trips must be constant"},
		"SequenceAt":         {lower: sequenceAt},
		"SequenceConstruct":  {lower: func(o *op) *graph.Node { return o.newSequence(o.from(0)) }},
		"SequenceEmpty":      {lower: func(o *op) *graph.Node { return o.newSequence(nil) }},
		"SequenceInsert":     {lower: sequenceInsert},
		"SplitToSequence":    {lower: splitToSequence},
	}
	for name, a := range activations {
		operators[name] = operator{lower: func(o *op) *graph.Node {
			return a.apply(o.arg(0), o.float("alpha", a.alpha), o.float("beta", a.beta))
		}}
	}
}

// Operators lists the operators that can be imported, in order of name.
func Operators() []nn.Operator {
	var list []nn.Operator
	for _, name := range slices.Sorted(maps.Keys(operators)) {
		list = append(list, nn.Operator{Name: name, Note: operators[name].note})
	}
	return list
}
