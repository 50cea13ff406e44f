package goshape

import "github.com/mlpolicy/mlpolicy/internal/golang/callsite"

// A Feature is one input that a model may ask for: an int64 tensor of shape [1].
type Feature struct {
	Name  string
	Doc   string
	Value func(*callsite.Code) int
}

// PartFeature is the index of the one feature that differs between the questions about a function.
const PartFeature = 0

// Features lists what a model can know of a function, in the order of a log's columns.
var Features = []Feature{
	{"part", "0 alignment, 1 jump padding, 2 epilogue, 3 stack layout, 4 stack check, 5 line table, 6 argument saves.", func(*callsite.Code) int { return 0 }},

	{"func_instructions", "About how many instructions the function has, with all that is inlined in it.", func(c *callsite.Code) int { return c.Instructions }},
	{"func_branches", "Its conditional jumps.", func(c *callsite.Code) int { return c.Branches }},
	{"func_loops", "Its jumps backwards.", func(c *callsite.Code) int { return c.Loops }},
	{"func_calls", "Its calls, but for those that only panic.", func(c *callsite.Code) int { return c.Calls }},
	{"func_returns", "Its returns.", func(c *callsite.Code) int { return c.Returns }},
	{"func_arg_words", "Words of its arguments.", func(c *callsite.Code) int { return c.ArgWords }},
	{"func_stack_accesses", "Its instructions that read or write its frame.", func(c *callsite.Code) int { return c.StackAccesses }},
	{"func_lines", "How often the source line changes along its code.", func(c *callsite.Code) int { return c.Lines }},

	{"func_kind", "As the inliner's callee_kind.", func(c *callsite.Code) int { return int(c.Body.Kind) }},
	{"func_returns_error", "1 if its last result is an error.", func(c *callsite.Code) int { return bit(c.Body.Fails) }},
	{"func_allocations", "Its own expressions that may allocate.", func(c *callsite.Code) int { return int(c.Body.Allocs) }},
	{"func_bounds_checks", "Its own index and slice expressions.", func(c *callsite.Code) int { return int(c.Body.Bounds) }},
	{"func_arithmetic", "Its own arithmetic and bitwise operators.", func(c *callsite.Code) int { return int(c.Body.Arithmetic) }},
	{"func_home_calls", "Calls of it in its own package.", func(c *callsite.Code) int { return int(c.Body.Home.Calls) }},
	{"func_reach", "As the inliner's callee_reach.", func(c *callsite.Code) int { return int(c.Body.Home.Reach) }},
	{"func_dispatched", "1 if an interface that its package uses has a method of its name.", func(c *callsite.Code) int { return bit(c.Body.Home.Dispatched) }},
	{"func_standard", "1 if it is in the standard library.", func(c *callsite.Code) int { return bit(c.Standard) }},
	{"func_heat", "As the inliner's caller_heat.", func(c *callsite.Code) int { return c.Heat }},
	{"func_cycle", "As the inliner's caller_cycle.", func(c *callsite.Code) int { return c.Cycle }},
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
