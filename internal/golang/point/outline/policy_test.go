package outline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// decide returns the recorded decision about a block, under a policy with no model.
func decide(t *testing.T, allow func(symbol.ID, func() string) bool, edit func(*callsite.Block)) wire.Decision {
	session, err := Point.Open(nil, wire.Config{})
	require.NoError(t, err)
	session.Allow = allow
	b := &callsite.Block{Holder: new(callsite.Holder), File: "a.go", Line: 7}
	b.Holder.Name = "a.F"
	edit(b)
	if p := (Policy{session}); Forbids(b.Holder) {
		p.RecordForbidden(b.Holder)
	} else {
		p.Decide(b)
	}
	record, err := wire.DecodeRecord(session.Record.Bytes())
	require.NoError(t, err)
	require.Len(t, record.Decisions, 1)
	return record.Decisions[0]
}

func TestRulesOutrankThePlan(t *testing.T) {
	for _, c := range []struct {
		rule string
		edit func(*callsite.Holder)
	}{
		{"unoptimized", func(h *callsite.Holder) { h.Unoptimized = true }},
		{"probed", func(h *callsite.Holder) { h.Probed = true }},
		{"constant-time", func(h *callsite.Holder) { h.Traits = callsite.ConstantTime }},
		{"pinned-stack", func(h *callsite.Holder) { h.PinnedStack = true }},
		{"pinned-stack", func(h *callsite.Holder) { h.Traits = callsite.PinsStack }},
		{"runtime", func(h *callsite.Holder) { h.Traits = callsite.Runtime | callsite.HasPragma }},
	} {
		d := decide(t, nil, func(b *callsite.Block) {
			b.Holder.Verb = Outline
			c.edit(b.Holder)
		})
		assert.Equal(t, c.rule, d.Rule)
		assert.False(t, d.Outcome, c.rule)
		assert.NotEmpty(t, reason(c.rule))
	}
}

func TestThePlanOutranksTheProfile(t *testing.T) {
	for verb, want := range map[plan.Verb]bool{Outline: true, NoOutline: false, plan.Fast: false, plan.Stock: false} {
		d := decide(t, nil, func(b *callsite.Block) { b.Holder.Verb, b.Holder.Traits = verb, callsite.Sampled })
		assert.Equal(t, "plan", d.Rule, verb)
		assert.Equal(t, want, d.Outcome, verb)
	}
	assert.NotContains(t, Verbs, plan.Compact, "released plans make hot functions compact")
}

func TestASampledFunctionLeavesOnlyItsPanicsToTheModel(t *testing.T) {
	for panics, rule := range map[bool]string{false: "sampled", true: ""} {
		d := decide(t, nil, func(b *callsite.Block) { b.Holder.Traits, b.Panics = callsite.Sampled, panics })
		assert.Equal(t, rule, d.Rule)
	}
}

func TestABisectionTakesTheDecisionBack(t *testing.T) {
	var line string
	refuse := func(_ symbol.ID, undo func() string) bool {
		line = undo()
		return false
	}
	d := decide(t, refuse, func(b *callsite.Block) { b.Holder.Verb = Outline })
	assert.False(t, d.Outcome)
	assert.Equal(t, "nooutline func a.F  # a.go:7", line)
}
