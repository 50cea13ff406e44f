package known

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/logs/logtest"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

func header(first []spec.Spec, integers string) logger.Header {
	return logger.Header{Features: slices.Concat(first, logtest.Columns[int64](strings.Fields(integers)...))}
}

func names(columns []policies.Column) string {
	var all []string
	for _, column := range columns {
		all = append(all, column.Name)
	}
	return strings.Join(all, " ")
}

func TestEachPointIsFoundInItsLogs(t *testing.T) {
	for _, p := range Points {
		logged := logger.Header{Features: append(slices.Clone(p.Features), p.Decision)}
		piped := logger.Header{Features: p.Features, Advice: &p.Decision}
		for _, h := range []logger.Header{logged, piped} {
			got, err := ForLog(h, "", nil)
			require.NoError(t, err)
			assert.Equal(t, p.Use, got.Use)
			assert.Len(t, got.Columns(h).Inputs, len(p.Features), p.Title)
		}
	}
}

func TestAUsersOwnPass(t *testing.T) {
	mask := []spec.Spec{spec.Of[int64]("mask", 4)}
	for _, c := range []struct {
		header           logger.Header
		label            string
		choices          []int64
		decision, inputs string
		kind             policies.Kind
	}{
		{header(nil, "trips body factor"), "", nil, "factor", "trips body", policies.Choice},
		{header(nil, "trips factor body"), "factor", []int64{1, 2}, "factor", "trips body", policies.Choice},
		{header(nil, "weight priority unit"), "", nil, "unit", "weight priority", policies.Choice},
		{header(nil, "trips factor decided_by"), "", nil, "factor", "trips", policies.Choice},
		{header(nil, "x inlining_decision logits"), "", nil, "inlining_decision", "x", policies.Choice},
		{header(mask, "slot"), "", nil, "slot", "mask", policies.Candidate},
		{header(logtest.Columns[float32]("time"), "trips"), "time", nil, "time", "trips", policies.Amount},
	} {
		p, err := ForLog(c.header, c.label, c.choices)
		require.NoError(t, err)
		assert.NotContains(t, Points, p)
		assert.Equal(t, []any{c.decision, c.inputs, c.kind}, []any{p.Decision.Name, names(p.Columns(c.header).Inputs), p.Kind})
	}
	_, err := ForLog(header(nil, "x y"), "z", nil)
	assert.EqualError(t, err, `the log has no column "z"`)
}

func TestAModelsOutputIsNeverAnInput(t *testing.T) {
	h := header(goinline.Point.Features, "confidence inlined decided_by inlining_decision")
	assert.Equal(t, "confidence inlining_decision", names(goinline.Point.Columns(h).Outputs))
	h = header(llvm.Inline.Features, "callee_embedding probabilities inlining_decision")
	assert.Equal(t, "probabilities inlining_decision", names(llvm.Inline.Columns(h).Outputs))
}

func TestWhichRowsTeachALabel(t *testing.T) {
	h := logger.Header{Features: logtest.GoColumns}
	for name, want := range map[string][]bool{
		"":                  {true, false, true, true},
		"inlined":           {true, false, true, true},
		"inlining_decision": {true, false, false, false},
	} {
		p, err := ForLog(h, name, nil)
		require.NoError(t, err)
		_, usable, err := p.Columns(h).Label(name)
		require.NoError(t, err)
		for by, want := range want {
			assert.Equal(t, want, usable(logtest.Pack(h.Features, 9, 1, float64(by), 0)), "%q by %v", name, policies.Decider(by))
		}
	}
}

func TestForModel(t *testing.T) {
	for form, model := range logtest.Inliners(10) {
		assert.Same(t, goinline.Point, ForModel(model), form)
	}
	assert.Same(t, llvm.Priority, ForModel(logtest.Model(spec.Of[int64]("stage", 1), logtest.Columns[float32]("y"), nil)))
	assert.Nil(t, ForModel(logtest.Model(spec.Of[int64]("trips", 1), logtest.Columns[int64]("factor"), nil)))
}
