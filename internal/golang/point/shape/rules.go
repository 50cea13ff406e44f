package shape

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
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

	applies func(*callsite.Code, form.Cost) bool
}

// rules are in order of rank. Both forms are always right, so the first two are there only for debuggers and tracers.
var rules = []Rule{
	{
		Name: "unoptimized", By: policies.ByRule, applies: func(c *callsite.Code, _ form.Cost) bool { return c.Unoptimized },
		Reason: "the flag -N asks for code that is easy to debug",
	},
	{
		Name: "probed", By: policies.ByRule, applies: func(c *callsite.Code, _ form.Cost) bool { return c.Probed },
		Reason: "a tracer finds the function's entry and returns by the stock compiler's instructions",
	},
	{
		Name: "plan", By: policies.ByPlan, Compact: true, applies: func(c *callsite.Code, _ form.Cost) bool { return c.Verb == plan.Compact },
		Reason: "the plan names the function",
	},
	{
		Name: "plan", By: policies.ByPlan, applies: func(c *callsite.Code, _ form.Cost) bool { return c.Verb != "" },
		Reason: "the plan names the function",
	},
	{
		Name: "sampled", By: policies.ByProfile,
		applies: func(c *callsite.Code, cost form.Cost) bool { return c.Is(callsite.Sampled) && !cost.Free() },
		Reason:  "the profile sampled the function",
	},
	{
		Name: "unsampled", By: policies.ByProfile, Compact: true,
		applies: func(c *callsite.Code, _ form.Cost) bool { return c.Profiled && !c.Is(callsite.NearSampled) },
		Reason:  "the program's profile shows little time in the function's package",
	},
}

// unpriced covers the parts whose cost differs so much between architectures that a model must be told it.
// It ranks below the other rules.
var unpriced = Rule{Name: Unpriced, By: policies.ByRule, Reason: "the model does not read " + goshape.PartBytes + ", so it cannot weigh this part"}

// Unpriced is that rule's name. Tuning must tell it from those that a line of a plan cannot overrule.
const Unpriced = "unpriced"

// Settle returns the rule that decides one part of a function, given the cost of its compact form, or nil if the model does.
func Settle(c *callsite.Code, cost form.Cost) *Rule {
	for i := range rules {
		if rules[i].applies(c, cost) {
			return &rules[i]
		}
	}
	return nil
}

// Reason says why the rule of some name exists.
func Reason(name string) string {
	for _, r := range slices.Concat(rules, []Rule{unpriced}) {
		if r.Name == name {
			return r.Reason
		}
	}
	return ""
}
