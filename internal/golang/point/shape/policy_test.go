package shape

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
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

func open(t *testing.T, model evaluator.Evaluator) *Policy {
	session, err := Point.Open(model, wire.Config{})
	require.NoError(t, err)
	return New(session)
}

func finish(t *testing.T, p *Policy) *wire.Record {
	p.Finish()
	record, err := wire.DecodeRecord(p.Record.Bytes())
	require.NoError(t, err)
	return record
}

func compactParts(forms [goshape.Parts]bool) (names []string) {
	for part, compact := range forms {
		if compact {
			names = append(names, goshape.Part(part).String())
		}
	}
	return names
}

func TestTheModelIsAskedAboutEachPartOfTheTarget(t *testing.T) {
	p := open(t, oddParts(t))
	assert.Equal(t, []string{"jump-padding", "stack-layout", "line-table"}, compactParts(p.Decide(new(callsite.Code), "amd64")))
	assert.Equal(t, []string{"stack-layout", "line-table"}, compactParts(p.Decide(new(callsite.Code), "arm64")))

	p.Allow = func(_ symbol.ID, undo func() string) bool { return strings.HasSuffix(undo(), "stack-layout") }
	assert.Equal(t, []string{"stack-layout"}, compactParts(p.Decide(new(callsite.Code), "amd64")))
	assert.Nil(t, machine.For("riscv64"))
}

func TestOnlyAModelThatReadsTheCostsIsAskedAboutTheLaterParts(t *testing.T) {
	var model evaluator.Evaluator
	inputs := []spec.Spec{spec.Of[int64](goshape.PartBytes, 1), spec.Of[int64]("part_body_time", 1)}
	model, err := evaluator.NewHeuristic(inputs, goshape.DecisionName, func() int64 {
		const onePercent = 100
		return int64(spec.Bit(spec.Int64.Bits(model.Inputs()[1].Bytes(), 0) >= 3*onePercent))
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"block-order"}, compactParts(open(t, model).Decide(new(callsite.Code), "amd64")))

	p := open(t, oddParts(t))
	p.Decide(new(callsite.Code), "amd64")
	for _, d := range finish(t, p).Decisions {
		assert.Equal(t, PartOf(&d) >= goshape.Prologue, d.Rule == "unpriced", d.Subject)
	}
}

type failing struct{ evaluator.Evaluator }

func (failing) Evaluate() error { return errors.New("out of range") }

func TestAModelThatFailsGetsTheStockShape(t *testing.T) {
	p := open(t, failing{oddParts(t)})
	assert.Empty(t, compactParts(p.Decide(new(callsite.Code), "amd64")))
	d := finish(t, p).Decisions[0]
	assert.Equal(t, []string{"model-failed", "out of range"}, []string{d.Rule, d.Failure})
}

func TestLog(t *testing.T) {
	p := open(t, oddParts(t))
	p.Decide(&callsite.Code{Func: callsite.Func{Name: "p.planned"}, Verb: plan.Compact}, "arm64")
	p.Decide(&callsite.Code{Func: callsite.Func{Name: "p.free"}, Loops: 4}, "arm64")
	record := finish(t, p)
	assert.Len(t, Funcs(record.Decisions), 2)

	// The second package compiled the same functions, which the log must not have twice.
	var out bytes.Buffer
	require.NoError(t, p.WriteLog(&out, func(yield func(*wire.Record, error) bool) {
		for range 2 {
			yield(record, nil)
		}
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
	assert.Len(t, got, 2*len(machine.For("arm64").Costs()))
	assert.Subset(t, got, []string{
		"p.free 0 4 0 0 0", "p.free 2 4 0 0 0", "p.free 5 4 1 0 1",
		"p.planned 0 0 1 3 0", "p.planned 2 0 1 3 0", "p.planned 5 0 1 3 0",
	})
}
