package outline

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/policies"
)

// A rule takes a question away from the model. T is a function or a block.
type rule[T any] struct {
	name     string
	by       policies.Decider
	reason   string
	outlines bool
	applies  func(T) bool
}

// holderRules each keep a whole function from being outlined. Both lists are in order of rank.
var holderRules = []rule[*callsite.Holder]{
	{
		name: "unoptimized", by: policies.ByRule, applies: func(h *callsite.Holder) bool { return h.Unoptimized },
		reason: "the flag -N asks for code that is easy to debug",
	},
	{
		name: "probed", by: policies.ByRule, applies: func(h *callsite.Holder) bool { return h.Probed },
		reason: "a tracer expects the stock compiler's instructions in the function",
	},
	{
		name: "constant-time", by: policies.ByRule, applies: func(h *callsite.Holder) bool { return h.Is(callsite.ConstantTime) },
		reason: "cryptographic code stays as its authors reviewed it",
	},
	{
		name: "pinned-stack", by: policies.ByRule,
		applies: func(h *callsite.Holder) bool { return h.PinnedStack || h.Is(callsite.PinsStack) },
		reason:  "the function has no stack check, or is not ready to make a call",
	},
	{
		name: "runtime", by: policies.ByRule,
		applies: func(h *callsite.Holder) bool { return h.Is(callsite.Runtime) && h.Is(callsite.HasPragma) },
		reason:  "a directive marks the function as a special part of the runtime",
	},
	{
		name: "plan", by: policies.ByPlan, applies: func(h *callsite.Holder) bool { return h.Verb != "" && h.Verb != Outline },
		reason: "the plan names the function",
	},
}

var blockRules = []rule[block]{
	{
		name: "plan", by: policies.ByPlan, outlines: true, applies: func(b block) bool { return b.Holder.Verb == Outline },
		reason: "the plan names the function",
	},
	{
		name: "sampled", by: policies.ByProfile, applies: func(b block) bool { return b.Holder.Is(callsite.Sampled) && !b.Panics },
		reason: "the profile sampled the function, and the block does not lead to a panic",
	},
}

// firstRule returns the rule that decides about x, or nil.
func firstRule[T any](rules []rule[T], x T) *rule[T] {
	if i := slices.IndexFunc(rules, func(r rule[T]) bool { return r.applies(x) }); i >= 0 {
		return &rules[i]
	}
	return nil
}

// reason says why the rule of some name exists.
func reason(name string) string {
	if text := reasonAmong(holderRules, name); text != "" {
		return text
	}
	return reasonAmong(blockRules, name)
}

func reasonAmong[T any](rules []rule[T], name string) string {
	if i := slices.IndexFunc(rules, func(r rule[T]) bool { return r.name == name }); i >= 0 {
		return rules[i].reason
	}
	return ""
}
