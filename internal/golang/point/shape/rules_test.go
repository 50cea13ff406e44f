package shape

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

func TestRules(t *testing.T) {
	with := func(traits callsite.Traits, c callsite.Code) *callsite.Code {
		c.Traits = traits
		return &c
	}
	// One letter for each part: compact, fast, or the model's.
	for _, test := range []struct {
		code *callsite.Code
		want string
	}{
		{with(0, callsite.Code{}), "mmmmmmm"},
		{with(0, callsite.Code{Unoptimized: true, Verb: plan.Compact}), "fffffff"},
		{with(callsite.Sampled, callsite.Code{Verb: plan.Compact}), "ccccccc"},
		{with(0, callsite.Code{Probed: true, Verb: plan.Compact}), "fffffff"},
		{with(0, callsite.Code{Verb: plan.Stock}), "fffffff"},
		{with(callsite.Sampled, callsite.Code{}), "fffmfmm"},
		{with(callsite.Sampled|callsite.NearSampled, callsite.Code{Profiled: true}), "fffmfmm"},
		{with(callsite.NearSampled, callsite.Code{Profiled: true}), "mmmmmmm"},
		{with(0, callsite.Code{Profiled: true}), "ccccccc"},
	} {
		got := ""
		for part := range goshape.Part(goshape.Parts) {
			switch rule := Settle(test.code, machine.For("amd64").Costs()[part]); {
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
