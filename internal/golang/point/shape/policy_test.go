package shape

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// oddParts returns a model that makes every other part compact.
func oddParts(t *testing.T) evaluator.Evaluator {
	var model evaluator.Evaluator
	part := spec.Of[int64]("part", 1)
	model, err := evaluator.NewHeuristic([]spec.Spec{part}, goshape.DecisionName, func() int64 {
		return int64(spec.Int64.Bits(model.Inputs()[0].Bytes(), 0) % 2)
	})
	require.NoError(t, err)
	return model
}

func compactParts(shape wire.Shape) (names []string) {
	for _, form := range shape.Forms {
		if form.Compact {
			names = append(names, goshape.Part(form.Part).String())
		}
	}
	return names
}

func TestTheModelIsAskedAboutEachPartOfTheTarget(t *testing.T) {
	p, err := New(oddParts(t))
	require.NoError(t, err)
	assert.Equal(t, []string{"jump-padding", "stack-layout", "line-table"}, compactParts(p.Decide(new(callsite.Code), "amd64")))
	assert.Equal(t, []string{"line-table"}, compactParts(p.Decide(new(callsite.Code), "arm64")))
	assert.Nil(t, machine.For("wasm"))

	p.Allow = func(_ *callsite.Code, part goshape.Part, _ symbol.ID) bool { return part == goshape.StackLayout }
	assert.Equal(t, []string{"stack-layout"}, compactParts(p.Decide(new(callsite.Code), "amd64")))
}

type failing struct{ evaluator.Evaluator }

func (failing) Evaluate() error { return errors.New("out of range") }

func TestAModelThatFailsGetsTheStockShape(t *testing.T) {
	p, err := New(failing{oddParts(t)})
	require.NoError(t, err)
	shape := p.Decide(new(callsite.Code), "amd64")
	assert.Empty(t, compactParts(shape))
	assert.Equal(t, "model-failed", shape.Forms[0].Rule)
	assert.EqualError(t, p.Failure, "out of range")
}

func TestLog(t *testing.T) {
	p, err := New(oddParts(t))
	require.NoError(t, err)
	var out bytes.Buffer
	require.NoError(t, WriteLog(&out, []wire.Shape{
		p.Decide(&callsite.Code{Func: callsite.Func{Name: "p.free"}, Loops: 4}, "arm64"),
		p.Decide(&callsite.Code{Func: callsite.Func{Name: "p.planned"}, Verb: plan.Compact}, "arm64"),
	}))

	r, err := logger.NewReader(&out)
	require.NoError(t, err)
	var got []string
	for o, err := range r.Observations() {
		require.NoError(t, err)
		row := o.Context
		for _, name := range []string{"part", "func_loops", goshape.CompactName, goshape.DecidedByName, goshape.DecisionName} {
			row += fmt.Sprint(" ", spec.Int64.Bits(o.Row, r.Header().Index(name)))
		}
		got = append(got, row)
	}
	assert.Equal(t, []string{
		"p.free 0 4 0 0 0", "p.free 2 4 0 0 0", "p.free 5 4 1 0 1",
		"p.planned 0 0 1 3 0", "p.planned 2 0 1 3 0", "p.planned 5 0 1 3 0",
	}, got)
}
