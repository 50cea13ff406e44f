package graph

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
)

func text(t *testing.T, n *Node) string {
	values, err := (&Graph{Outputs: []Port{{Node: n}}}).Eval(nil, nil)
	require.NoError(t, err)
	return spec.Spec{Type: n.Type, Shape: n.Shape}.Text(values[0].Encode(n.Type))
}

func TestReference(t *testing.T) {
	m := ConstOf([]int32{1, 2, 3, 4, 5, 6}, 2, 3)
	floats := ConstOf([]float32{-1, float32(math.NaN()), 7}, 3)
	for want, n := range map[string]*Node{
		"11,12,13,24,25,26":     Add(m, ConstOf([]int32{10, 20}, 2, 1)),
		"1,4,2,5,3,6":           Transpose(m, 1, 0),
		"3,1,6,4":               Slice(m, -1, 2, 2, -2),
		"1,2,3,1,4,5,6,4":       Concat(1, m, Slice(m, 1, 0, 1, 1)),
		"3,2,6,5":               Take(m, ConstOf([]int64{2, 1}, 2), 1, "m"),
		"14,32,32,77":           MatMul(m, Transpose(m, 1, 0)),
		"6,15":                  Reduce(OpSum, m),
		"2":                     Reduce(OpArgMax, floats),
		"0.000000,nan,6.000000": Clamp(floats, 0, 6),
		"2,3,3":                 Bucketize(floats, []float32{-1, -1, 0}),
		"-128":                  Add(Scalar(spec.Int8, 127), Scalar(spec.Int8, 1)),
		"-2,0":                  Div(Scalar(spec.Int64, -7), ConstOf([]int64{3, 0}, 2)),
		"-1,-2147483648,7":      Cast(floats, spec.Int32),
		"1":                     Less(Scalar(spec.Uint64, 1), Cast(Scalar(spec.Int64, -1), spec.Uint64)),
	} {
		assert.Equal(t, want, text(t, n))
	}
}

func TestMismatchesAreErrors(t *testing.T) {
	m := Input("m", spec.Float32, 2, 3)
	for want, build := range map[string]func(){
		"shapes [2 3] and [2] do not broadcast":  func() { Add(m, Input("v", spec.Float32, 2)) },
		"add mixes float and int64_t":            func() { Add(m, Scalar(spec.Int64, 1)) },
		"cannot reshape [2 3] to [7]":            func() { Reshape(m, 7) },
		"cannot multiply shapes [2 3] and [2 3]": func() { MatMul(m, m) },
		"has no axis -3":                         func() { m.Dim(-3) },
		"reaches outside":                        func() { View(m, []int{2}, 5, []int{1}) },
		"past the limit":                         func() { Broadcast(m, 1<<30, 2, 3) },
		"not sorted":                             func() { Bucketize(m, []float32{1, 0}) },
	} {
		err := func() (err error) {
			defer Recover(&err)
			build()
			return nil
		}()
		assert.ErrorContains(t, err, want)
	}
}
