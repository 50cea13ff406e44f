package onnx

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// gemm returns alpha·A·B + beta·C.
func gemm(o *op) *graph.Node {
	operand := func(i int, transpose string) *graph.Node {
		if o.bool(transpose) {
			return o.Transposed(o.Arg(i))
		}
		return o.Arg(i)
	}
	product := graph.MatMul(operand(0, "transA"), operand(1, "transB"))
	alpha, beta := o.float("alpha", 1), o.float("beta", 1)
	t := product.Type
	if !t.IsFloat() && (alpha != 1 || beta != 1) {
		t = spec.Float64 // the factors may be fractions
	}
	y := nn.Scale(graph.Cast(product, t), alpha)
	if o.Optional(2) != nil && beta != 0 {
		y = graph.Add(y, nn.Scale(graph.Cast(o.Arg(2), t), beta))
	}
	return graph.Cast(y, product.Type)
}
