package shape

// This file computes what a model can know of a function. The public list in policies/goshape and the table in
// docs/shape.md are both generated from it, by go test ./internal/golang/point/registry -update.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Features lists what a model can know of a function, in the order of a log's columns.
var Features = []point.Feature[*callsite.Code]{
	{Name: "part", Doc: "0 alignment, 1 jump padding, 2 epilogue, 3 stack layout, 4 stack check, 5 line table, 6 argument saves, 7 prologue, 8 encoding, 9 moves, 10 block order.", Value: ofPart},

	{Name: "func_instructions", Doc: "About how many instructions the function has, with all that is inlined in it.", Value: func(c *callsite.Code) int { return c.Instructions }},
	{Name: "func_branches", Doc: "Its conditional jumps.", Value: func(c *callsite.Code) int { return c.Branches }},
	{Name: "func_loops", Doc: "Its jumps backwards.", Value: func(c *callsite.Code) int { return c.Loops }},
	{Name: "func_calls", Doc: "Its calls, but for those that only panic.", Value: func(c *callsite.Code) int { return c.Calls }},
	{Name: "func_returns", Doc: "Its returns.", Value: func(c *callsite.Code) int { return c.Returns }},
	{Name: "func_arg_words", Doc: "Words of its arguments.", Value: func(c *callsite.Code) int { return c.ArgWords }},
	{Name: "func_stack_accesses", Doc: "Its instructions that read or write its frame.", Value: func(c *callsite.Code) int { return c.StackAccesses }},
	{Name: "func_lines", Doc: "How often the source line changes along its code.", Value: func(c *callsite.Code) int { return c.Lines }},

	{Name: "func_kind", Doc: "As the inliner's callee_kind.", Value: func(c *callsite.Code) int { return int(c.Body.Kind) }},
	{Name: "func_returns_error", Doc: "1 if its last result is an error.", Value: func(c *callsite.Code) int { return spec.Bit(c.Body.Fails) }},
	{Name: "func_allocations", Doc: "Its own expressions that may allocate.", Value: func(c *callsite.Code) int { return int(c.Body.Allocs) }},
	{Name: "func_bounds_checks", Doc: "Its own index and slice expressions.", Value: func(c *callsite.Code) int { return int(c.Body.Bounds) }},
	{Name: "func_arithmetic", Doc: "Its own arithmetic and bitwise operators.", Value: func(c *callsite.Code) int { return int(c.Body.Arithmetic) }},
	{Name: "func_home_calls", Doc: "Calls of it in its own package.", Value: func(c *callsite.Code) int { return int(c.Body.Home.Calls) }},
	{Name: "func_reach", Doc: "As the inliner's callee_reach.", Value: func(c *callsite.Code) int { return int(c.Body.Home.Reach) }},
	{Name: "func_dispatched", Doc: "1 if an interface that its package uses has a method of its name.", Value: func(c *callsite.Code) int { return spec.Bit(c.Body.Home.Dispatched) }},
	{Name: "func_standard", Doc: "1 if it is in the standard library.", Value: func(c *callsite.Code) int { return spec.Bit(c.Standard) }},
	{Name: "func_heat", Doc: "As the inliner's caller_heat.", Value: func(c *callsite.Code) int { return c.Heat }},
	{Name: "func_cycle", Doc: "As the inliner's caller_cycle.", Value: func(c *callsite.Code) int { return c.Cycle }},
	{Name: "func_idle", Doc: "1 if the policy's profile knows it as a function of the standard library that hardly ever runs.", Value: func(c *callsite.Code) int { return spec.Bit(c.Is(callsite.Idle)) }},

	{Name: goshape.PartBytes, Doc: "About how many bytes the compact form saves in this function, on this architecture.", Value: ofPart},
	{Name: "part_call_time", Doc: "The time that it adds to each call, in hundredths of an instruction's.", Value: ofPart},
	{Name: "part_body_time", Doc: "The time that it adds to the function's own code, in hundredths of a percent.", Value: ofPart},
}

// ofPart stands for the features that [Question] fills in.
func ofPart(*callsite.Code) int { return 0 }

// Question returns the features of one part, given those of its function and the cost of its compact form.
func Question(function []int64, part goshape.Part, cost form.Cost) []int64 {
	const perInstruction, perWhole = 100, 10000
	costs := []int64{int64(math.Ceil(cost.Saves(function))), int64(cost.PerCall * perInstruction), int64(cost.PerBody * perWhole)}
	features := slices.Concat(function[:len(function)-len(costs)], costs)
	features[goshape.PartFeature] = int64(part)
	return features
}
