package nn

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Normal returns standard normal float32s, by the Box-Muller transform.
func Normal(shape ...int) *graph.Node {
	radius := Sqrt(Scale(Log(graph.Random(shape...)), -2))
	return graph.Mul(radius, sinTurns(Shift(graph.Random(shape...), -0.5)))
}

// Categorical draws n int64 classes for each row of logits, as the maximum under Gumbel noise.
// As in TensorFlow, a class whose logit is not finite is never drawn.
func Categorical(logits *graph.Node, n int) *graph.Node {
	logits = graph.Cast(logits, spec.Float32)
	logits = Unsqueeze(BelowLargest(graph.Select(isFinite(logits), logits, Lowest(logits))), -2)
	noise := Log(Neg(Log(graph.Random(with(logits.Shape, -2, n)...))))
	return ArgMax(graph.Sub(logits, noise))
}
