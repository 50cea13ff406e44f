package goinline

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// The limits on inlining beyond the stock decisions. Costs are in the compiler's
// units, in which the stock budget is 80.
const (
	// MaxCost is the cost of the largest body that a model may inline, at its sole use.
	// The compiler allows as much to a hot call under -pgo.
	MaxCost = 2000

	maxMovedCost  = 2 * MaxCost // in all, of the bodies that one caller takes over
	maxCopiedCost = 320         // in all, of the bodies that one caller copies
	maxAddedFrame = 2048        // bytes of one caller's stack
	maxExtraDepth = 4           // a body is compiled once more for each level
)

// A verdict is what a rule demands of the calls to which it applies.
type verdict int

const (
	keepStock verdict = iota
	neverInline
	alwaysInline
	mayDecline // the model is asked only where the stock compiler would inline
)

// A Rule takes calls away from the model. The first rule that settles a call decides it.
type Rule struct {
	Name    string
	By      wire.Decider
	verdict verdict
	applies func(*callsite.Site) bool
	reason  string
}

// The linker keeps one copy of a shared body, while each package trusts the escape analysis
// of its own copy. If the copies differ, a pointer to the stack can end up in the heap.
// So besides the rules below, a shared body's decisions depend on nothing but itself:
//
//   - features that are local to a package are zero there, and random numbers are seeded by the site;
//   - every package sees the same callees, since export data carries the body of each function that it names;
//   - a cycle of calls is costed in a fixed order, and its escapes are analyzed in the same batches.
var rules = []Rule{
	{"pinned-stack", wire.ByRule, keepStock, func(s *callsite.Site) bool { return s.Within(callsite.PinsStack) },
		"a call could move the stack, under code that assumes it cannot"},

	// The runtime is exempt here and below because Go tests it without inlining.
	{"nosplit-callee", wire.ByRule, keepStock, func(s *callsite.Site) bool { return s.Callee.Is(callsite.PinsStack) && !s.Callee.Is(callsite.Runtime) },
		"the linker limits the frames of nosplit functions, but never sees one that is always inlined"},

	{"wrapped-method", wire.ByRule, neverInline, func(s *callsite.Site) bool { return s.Caller.Is(callsite.MethodWrapper) && s.Callee.Is(callsite.Open) },
		"a wrapper's callers trust the method's escape analysis, so it must not hold a copy with other decisions"},

	// Such code breaks the rules of package unsafe, but works while the calls in between are inlined.
	{"hidden-pointer", wire.ByRule, keepStock, func(s *callsite.Site) bool { return s.Touches(callsite.HidesPointer) && !s.Caller.Is(callsite.Runtime) },
		"an address in a uintptr goes stale if a call moves the stack"},

	// A package that first meets an instance while inlining does not analyze it, and
	// assumes that its arguments escape. Another package may have met it earlier.
	{"late-instance", wire.ByRule, neverInline, func(s *callsite.Site) bool { return s.Caller.Is(callsite.Shared) && s.Callee.Is(callsite.Instantiates) },
		"the packages that compile this body would disagree on what escapes"},

	{"shared-body", wire.ByRule, mayDecline, func(s *callsite.Site) bool { return s.Caller.Is(callsite.Shared) },
		"several packages compile this body, and only one has a callee that is over the stock budget"},

	{"shared-runtime", wire.ByRule, keepStock, func(s *callsite.Site) bool { return s.Caller.Is(callsite.Shared) && s.Touches(callsite.Runtime) },
		"the runtime's instances are norace in every package but their own"},

	// Even declining is unsafe: a division by a constant argument would take a time that depends on the secret.
	{"constant-time", wire.ByRule, keepStock, func(s *callsite.Site) bool { return s.Touches(callsite.ConstantTime) },
		"the authors of constant-time code checked the machine code that the stock decisions give"},

	{"fused-multiply", wire.ByRule, keepStock, func(s *callsite.Site) bool { return s.Callee.Is(callsite.Fuses) },
		"a product and a sum are rounded once if inlining brings them together, and twice if not"},

	// Only as data is it also ready for code that runs before its turn.
	{"static-variable", wire.ByRule, keepStock, func(s *callsite.Site) bool {
		return s.Caller.Is(callsite.Initializer) && s.Callee.Is(callsite.Expression)
	},
		"inlining can turn an initializer into data, and only then can the linker's -X set it"},

	{"pgo", wire.ByProfile, keepStock, (*callsite.Site).InHotCall,
		"the profile given to -pgo marks the call hot"},
	{"plan", wire.ByPlan, keepStock, func(s *callsite.Site) bool { return s.Within(callsite.Planned) || s.Verb == plan.Stock },
		"the plan keeps the stock decision"},

	{"runtime", wire.ByRule, mayDecline, func(s *callsite.Site) bool { return s.Touches(callsite.Runtime) },
		"the runtime is checked for write barriers one function at a time, and its stack traces know functions by name"},

	// The compiler then loads its hash or equality function at compile time, and marks that as a type.
	{"type-descriptor", wire.ByRule, mayDecline, func(s *callsite.Site) bool { return s.Touches(callsite.ReadsTypes) },
		"the linker panics if inlining makes a constant of a type whose descriptor is read through unsafe"},

	{"linker-mark", wire.ByRule, mayDecline, func(s *callsite.Site) bool { return s.Touches(callsite.LinkerMark) },
		"the linker keeps methods alive by the calls that it finds to maphash, and to reflect's Method and MethodByName"},

	{Growth, wire.ByRule, mayDecline, outgrows,
		"unbounded growth takes the compiler's time, the linker's limits and the program's stack"},

	// What is left is safe either way, and the user's wishes come before the model's.
	{HottestCall, wire.ByProfile, alwaysInline, hottest,
		"much of the profile's time passes through the call"},
	{SampledCall, wire.ByProfile, keepStock, sampled,
		"the call is in or next to code that the profile sampled"},
	{PlannedCall, wire.ByPlan, alwaysInline, func(s *callsite.Site) bool { return s.Verb == plan.Inline }, "the plan names the call"},
	{PlannedCall, wire.ByPlan, neverInline, func(s *callsite.Site) bool { return s.Verb == plan.NoInline }, "the plan names the call"},
}

// Reason says why the rule of some name exists.
func Reason(name string) string {
	for _, r := range rules {
		if r.Name == name {
			return r.reason
		}
	}
	return ""
}

// The rules whose calls a plan could decide otherwise.
const (
	Growth      = "growth"
	HottestCall = "hottest"
	SampledCall = "sampled"
	PlannedCall = "planned-call"
)

// Settle returns the rule that decides s and its decision, or nil if the model decides.
func Settle(s *callsite.Site) (r *Rule, inline bool) {
	for i := range rules {
		r := &rules[i]
		if (r.verdict != mayDecline || !s.Default) && r.applies(s) {
			return r, r.verdict == alwaysInline || r.verdict == keepStock && s.Default
		}
	}
	return nil, false
}

// Budget returns the cost up to which the compiler should keep the body of a function
// with the given traits, where the stock compiler would keep one up to stock.
func Budget(traits callsite.Traits, stock int32) int32 {
	if traits&(callsite.PinsStack|callsite.Runtime|callsite.LinkerMark|callsite.ConstantTime) != 0 {
		return stock // the rules would never let it be used
	}
	return max(stock, MaxCost)
}

// outgrows reports whether inlining s against the stock decision would pass a limit.
func outgrows(s *callsite.Site) bool {
	depth := 1
	for p := s.Parent; p != nil; p = p.Parent {
		if !p.Default {
			depth++
		}
	}
	after := *s.Caller
	Grow(&after, s)
	return depth > maxExtraDepth || s.Callee.Cost > MaxCost ||
		after.MovedCost > maxMovedCost || after.CopiedCost > maxCopiedCost || after.AddedFrame > maxAddedFrame
}

// Grow charges c for inlining s against the stock decision.
func Grow(c *callsite.Caller, s *callsite.Site) {
	cost := max(s.Callee.Cost, 1)
	if s.Sole() || s.Verb == plan.Inline { // a plan names each copy, and may know that the other uses are dead
		c.MovedCost += cost
	} else {
		c.CopiedCost += cost
	}
	c.AddedFrame += int(s.Callee.Frame)
}

// sampled reports whether a profile shows that inlining less at s would cost time.
func sampled(s *callsite.Site) bool {
	if s.Callee.Is(callsite.Sampled) {
		return true // in a larger function, its own calls would get a smaller budget
	}
	if !s.Default || s.Edge == 0 && (s.ErrorPath || s.PanicPath) {
		return false
	}
	// Other input runs the code next to what was sampled. That gets the benefit of the doubt where
	// the callee is known to run often, or where a call would cost an allocation.
	return s.Within(callsite.Sampled) ||
		s.Caller.Is(callsite.NearSampled) && (s.Callee.Is(callsite.SampledInline) || s.Callee.Body.Fresh || s.DevirtualizedArgs > 0)
}

// hottest reports whether s takes so much of the time that inlining more than the stock compiler pays.
func hottest(s *callsite.Site) bool {
	return s.Edge == wire.Hot && !s.Default && s.Caller.Is(callsite.Sampled) && !s.ErrorPath && !s.PanicPath &&
		s.Callee.Cost <= maxCopiedCost && s.Callee.Body.ClosureBytes == 0 // nothing is inlined in a copy of a literal
}
