package inline

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/policies"
)

// A Rule takes calls away from the model.
type Rule struct {
	Name   string
	By     policies.Decider
	Reason string

	verdict verdict
	applies func(*callsite.Site) bool
}

// A verdict is what a rule demands of the calls to which it applies.
type verdict int

const (
	keepStock  verdict = iota
	mayDecline         // the model is asked only where the stock compiler would inline
	neverInline
	alwaysInline
)

// safetyRules hold under every model, profile and plan. Each can only demand
// the stock decision, so none can cancel another and their order does not matter.
var safetyRules = []Rule{
	{
		Name: "front-end", applies: func(s *callsite.Site) bool { return s.Fixed },
		Reason: "the compiler has built on its decision: the callee is a function value, or the call became data",
	},
	{
		Name: "placement", applies: movesValue,
		Reason: "a value would move between the stack and the heap",
	},
	{
		Name: "literals", applies: copiesLiteral,
		Reason: "inlining renames the callee's function literals, and decides where their variables live",
	},
	{
		Name: "pinned-stack", applies: within(callsite.PinsStack),
		Reason: "a call could move the stack, under code that assumes it cannot",
	},
	{
		Name: "pragma", applies: touches(callsite.HasPragma),
		Reason: "a directive such as nocheckptr covers the code that is inlined in its function, and no other",
	},
	{
		Name: "leaf", applies: func(s *callsite.Site) bool { return s.InLeaf },
		Reason: "the caller may make no call under the stock compiler, and so have no stack check",
	},
	{
		Name: "preemption", applies: dropsPreemption,
		Reason: "a loop could lose the only stack check at which it can be preempted",
	},
	{
		// The runtime is exempt here and below because Go tests it without inlining.
		Name: "nosplit-callee", applies: func(s *callsite.Site) bool { return s.Callee.Is(callsite.PinsStack) && !s.Callee.Is(callsite.Runtime) },
		Reason: "the linker limits the frames of nosplit functions, but never sees one that is always inlined",
	},
	{
		// Such code breaks the rules of package unsafe, but works while the calls in between are inlined.
		Name: "hidden-pointer", applies: func(s *callsite.Site) bool { return s.Touches(callsite.HidesPointer) && !s.Caller.Is(callsite.Runtime) },
		Reason: "an address in a uintptr goes stale if a call moves the stack",
	},
	{
		// Even declining is unsafe: a division by a constant argument would take a time that depends on the secret.
		Name: "constant-time", applies: touches(callsite.ConstantTime),
		Reason: "the authors of constant-time code checked the machine code that the stock decisions give",
	},
	{
		// Any call counts, not only one with floats: it may hide a constant, a branch or a store.
		Name: "fused-multiply", applies: func(s *callsite.Site) bool { return s.Caller.Is(callsite.Fuses) || s.Inlined()&callsite.Fuses != 0 },
		Reason: "whether a product and a sum are rounded once or twice depends on all the code around them",
	},
	{
		Name: "shared-runtime", applies: func(s *callsite.Site) bool { return s.Caller.Is(callsite.Shared) && s.Touches(callsite.Runtime) },
		Reason: "the runtime's instances are norace in every package but their own",
	},
	{
		Name: "shared-body", verdict: mayDecline, applies: func(s *callsite.Site) bool { return s.Caller.Is(callsite.Shared) },
		Reason: "several packages compile this body, and only one has a callee that is over the stock budget",
	},
	{
		Name: "runtime", verdict: mayDecline, applies: touches(callsite.Runtime),
		Reason: "the runtime is checked for write barriers one function at a time, and its stack traces know functions by name",
	},
	{
		// The compiler then loads its hash or equality function at compile time, and marks that as a type.
		Name: "type-descriptor", verdict: mayDecline, applies: touches(callsite.ReadsTypes),
		Reason: "the linker panics if inlining makes a constant of a type whose descriptor is read through unsafe",
	},
	{
		Name: "linker-mark", verdict: mayDecline, applies: touches(callsite.LinkerMark),
		Reason: "the linker keeps methods alive by the calls that it finds to maphash, and to reflect's Method and MethodByName",
	},
	{
		Name: "traced", verdict: mayDecline, applies: func(s *callsite.Site) bool { return s.Callee.Is(callsite.Traced) },
		Reason: "OpenTelemetry's eBPF agents attach to the callee's symbol",
	},
	{
		Name: Recursion, applies: outgrowsStack,
		Reason: "each level of a recursion through the caller could take more than twice the stack",
	},
	{
		Name: Growth, verdict: mayDecline, applies: outgrowsCode,
		Reason: "unbounded growth takes the compiler's time, and passes the linker's limits",
	},
}

// preferences settle calls that are safe either way. The first that applies comes before the model.
var preferences = []Rule{
	{
		Name: "pgo", By: policies.ByProfile, applies: hotForCompiler,
		Reason: "the compiler's own PGO marks the call, or one in its callee, hot",
	},
	{
		Name: "plan", By: policies.ByPlan, applies: func(s *callsite.Site) bool { return s.Within(callsite.Planned) || s.Verb == plan.Stock },
		Reason: "the plan keeps the stock decision",
	},
	{
		Name: "keep", By: policies.ByPlan, verdict: mayDecline, applies: func(s *callsite.Site) bool { return s.Callee.Is(callsite.Kept) },
		Reason: "the plan keeps the callee's symbol",
	},
	{
		Name: HottestCall, By: policies.ByProfile, verdict: alwaysInline, applies: hottest,
		Reason: "much of the profile's time passes through the call",
	},
	{
		Name: SampledCall, By: policies.ByProfile, applies: sampled,
		Reason: "the call is in or next to code that the profile sampled",
	},
	{
		Name: PlannedCall, By: policies.ByPlan, verdict: alwaysInline, applies: func(s *callsite.Site) bool { return s.Verb == plan.Inline },
		Reason: "the plan names the call",
	},
	{
		Name: PlannedCall, By: policies.ByPlan, verdict: neverInline, applies: func(s *callsite.Site) bool { return s.Verb == plan.NoInline },
		Reason: "the plan names the call",
	},
}

// The rules that explain and tune must tell from the others.
const (
	Growth      = "growth"
	Recursion   = "recursion"
	HottestCall = "hottest"
	SampledCall = "sampled"
	PlannedCall = "planned-call"
)

func init() {
	for i := range safetyRules {
		safetyRules[i].By = policies.ByRule
	}
}

func within(traits callsite.Traits) func(*callsite.Site) bool {
	return func(s *callsite.Site) bool { return s.Within(traits) }
}

func touches(traits callsite.Traits) func(*callsite.Site) bool {
	return func(s *callsite.Site) bool { return s.Touches(traits) }
}

// Settle returns the rule that decides s and its decision, or nil if the model decides.
// It must be asked again once s has a Copy.
func Settle(s *callsite.Site) (rule *Rule, inline bool) {
	for _, rules := range [][]Rule{safetyRules, preferences} {
		for i := range rules {
			r := &rules[i]
			if r.verdict == mayDecline && s.Default || !r.applies(s) {
				continue
			}
			return r, r.verdict == alwaysInline || r.verdict == keepStock && s.Default
		}
	}
	return nil, false
}

// Reason says why the rule of some name exists.
func Reason(name string) string {
	for _, r := range slices.Concat(safetyRules, preferences) {
		if r.Name == name {
			return r.Reason
		}
	}
	return ""
}

// CanRestore reports whether a call can be put back in place of its inlined body, with every value where it is.
func CanRestore(s *callsite.Site) bool { return !s.Fixed && !movesValue(s) && !copiesLiteral(s) }

func copiesLiteral(s *callsite.Site) bool { return s.Inlined()&callsite.HasLiteral != 0 }

// dropsPreemption reports whether going against stock at s could leave an iteration of a loop with no stack check.
func dropsPreemption(s *callsite.Site) bool {
	if s.Copy == nil {
		return false
	}
	needsOne := s.Repeats && !s.AfterCheck
	if !s.Default {
		return needsOne && s.Copy.DropsCheck && !s.Callee.Is(callsite.PassesCheck)
	}
	// The function itself may have inlined a call that its copy still makes, if the caller is very large or the callee recursive.
	return s.Copy.Layout.Inlines != s.Callee.Layout.Inlines && (needsOne || s.Callee.Layout.Loops > 0)
}

// movesValue reports whether the callee's values would live elsewhere if the stock decision were reversed.
func movesValue(s *callsite.Site) bool {
	// A buffer serves one append for each run of the function that has it in its frame.
	if s.Repeats && s.Inlined()&callsite.AppendsToStack != 0 {
		return true
	}
	// The back end puts small variables in one allocation if no branch comes between them, and an inlined body has one.
	scalars := s.Caller.Layout.Scalars
	if !s.Default {
		scalars += s.Callee.Layout.Scalars
	}
	if scalars > 1 {
		return true
	}
	return s.Copy != nil && s.Copy.Layout.Placement != s.Callee.Layout.Placement
}
