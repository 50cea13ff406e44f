package shape

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
)

func TestRules(t *testing.T) {
	with := func(traits callsite.Traits, c callsite.Code) *callsite.Code {
		c.Traits = traits
		return &c
	}
	// One letter for a form that costs time, and one for a form that is free: compact, fast, or the model's.
	for _, test := range []struct {
		code *callsite.Code
		want string
	}{
		{with(0, callsite.Code{}), "mm"},
		{with(0, callsite.Code{Unoptimized: true, Verb: plan.Compact}), "ff"},
		{with(callsite.Sampled, callsite.Code{Verb: plan.Compact}), "cc"},
		{with(0, callsite.Code{Probed: true, Verb: plan.Compact}), "ff"},
		{with(0, callsite.Code{Verb: plan.Stock}), "ff"},
		{with(callsite.Sampled, callsite.Code{}), "fm"},
		{with(callsite.Sampled|callsite.NearSampled, callsite.Code{Profiled: true}), "fm"},
		{with(callsite.NearSampled, callsite.Code{Profiled: true}), "mm"},
		{with(0, callsite.Code{Profiled: true}), "cc"},
	} {
		got := ""
		for _, cost := range []form.Cost{{PerCall: 1}, {}} {
			switch rule := Settle(test.code, cost); {
			case rule == nil:
				got += "m"
			case rule.Compact:
				got += "c"
			default:
				got += "f"
			}
		}
		assert.Equal(t, test.want, got, "%+v", test.code)
	}
}
