package shape

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// A Rule takes a question away from the model.
type Rule struct {
	Name    string
	By      policies.Decider
	Reason  string
	Compact bool

	applies func(*callsite.Code, goshape.Part) bool
}

// rules are in order of rank. None is there for safety, as both forms are always right.
var rules = []Rule{
	{
		Name: "unoptimized", By: policies.ByRule, applies: func(c *callsite.Code, _ goshape.Part) bool { return c.Unoptimized },
		Reason: "the flag -N asks for code that is easy to debug",
	},
	{
		Name: "plan", By: policies.ByPlan, Compact: true, applies: func(c *callsite.Code, _ goshape.Part) bool { return c.Verb == plan.Compact },
		Reason: "the plan names the function",
	},
	{
		Name: "plan", By: policies.ByPlan, applies: func(c *callsite.Code, _ goshape.Part) bool { return c.Verb != "" },
		Reason: "the plan names the function",
	},
	{
		Name: "sampled", By: policies.ByProfile, applies: staysFast,
		Reason: "the profile sampled the function",
	},
	{
		Name: "unsampled", By: policies.ByProfile, Compact: true,
		applies: func(c *callsite.Code, _ goshape.Part) bool { return c.Profiled && !c.Is(callsite.NearSampled) },
		Reason:  "the program's profile shows little time in the function's package",
	},
}

func staysFast(c *callsite.Code, part goshape.Part) bool {
	// Exact lines serve the program's next profile. The bundled one does not say that there will be any.
	if part == goshape.LineTable && !c.Profiled {
		return false
	}
	return c.Is(callsite.Sampled) && !part.Free()
}

// ModelFailed settles a question on which the model gave an error.
var ModelFailed = &Rule{Name: "model-failed", By: policies.ByRule, Reason: "the model failed on this function"}

// Settle returns the rule that decides one part of a function, or nil if the model does.
func Settle(c *callsite.Code, part goshape.Part) *Rule {
	for i := range rules {
		if rules[i].applies(c, part) {
			return &rules[i]
		}
	}
	return nil
}

// Reason says why the rule of some name exists.
func Reason(name string) string {
	for _, r := range append(slices.Clip(rules), *ModelFailed) {
		if r.Name == name {
			return r.Reason
		}
	}
	return ""
}
