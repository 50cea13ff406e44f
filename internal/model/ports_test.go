package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/spec"
)

// The signature of this model calls its outputs confidence and inlining_decision, in that order.
const signatureModel = "testdata/signature"

func TestUnknownAxes(t *testing.T) {
	g, err := load(t, signatureModel).Graph()
	require.NoError(t, err)
	assert.Equal(t, []int{2}, g.Inputs[0].UnknownAxes)
}

func TestSignatureNames(t *testing.T) {
	assert.Equal(t, []string{"confidence", "inlining_decision"}, load(t, signatureModel).signatureNames())
}

func TestTensorNamedAsDecisionComesFirst(t *testing.T) {
	var order []int
	outputs := []spec.Spec{spec.Of[float32]("logits", 2), spec.Of[float32]("value", 1), spec.Of[int64]("index_to_evict", 1)}
	keepAll(outputs, nil, func(_ spec.Named, i int) { order = append(order, i) })
	assert.Equal(t, []int{2, 0, 1}, order)
}
