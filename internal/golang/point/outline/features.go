package outline

// This file computes what a model can know of a block. The public list in policies/gooutline and the table in
// docs/outlining.md are both generated from it, by go test ./internal/golang/point/registry -update.

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/spec"
)

type block = *callsite.Block

// Features lists what a model can know of a block, in the order of a log's columns.
var Features = []point.Feature[block]{
	{Name: "block_saving", Doc: "The bytes that outlining would save in the block, if it were allowed in all of the package.", Value: func(b block) int { return b.Saving }},
	{Name: "block_sites", Doc: "The calls that it would add to the block.", Value: func(b block) int { return b.Sites }},
	{Name: "block_instructions", Doc: "The block's instructions.", Value: func(b block) int { return b.Instructions }},
	{Name: "block_calls", Doc: "Its calls.", Value: func(b block) int { return b.Calls }},
	{Name: "block_strings", Doc: "Its uses of constant strings.", Value: func(b block) int { return b.Strings }},
	{Name: "block_prints", Doc: "Its calls that format, join or print text.", Value: func(b block) int { return b.Prints }},
	{Name: "block_allocations", Doc: "Its calls of an allocator.", Value: func(b block) int { return b.Allocations }},
	{Name: "block_loop_depth", Doc: "The loops around it.", Value: func(b block) int { return b.LoopDepth }},
	{Name: "block_rarity", Doc: "N if one pass in 2^N reaches it, when branches go either way but avoid errors and panics; up to 20.", Value: func(b block) int { return b.Rarity }},
	{Name: "block_panics", Doc: "1 if it leads only to a panic.", Value: func(b block) int { return spec.Bit(b.Panics) }},
	{Name: "block_makes_error", Doc: "1 if every path through it makes a new error or panics.", Value: func(b block) int { return spec.Bit(b.MakesError) }},
	{Name: "block_after_error", Doc: "1 if it is in the body of an if that found an error.", Value: func(b block) int { return spec.Bit(b.AfterError) }},
	{Name: "block_slow_path", Doc: "1 if it is the rare half of a statement: a write barrier, a slice's growth, a miss in a cache of types.", Value: func(b block) int { return spec.Bit(b.SlowPath) }},
	{Name: "block_returns", Doc: "1 if it ends with a return.", Value: func(b block) int { return spec.Bit(b.Returns) }},
	{Name: "block_inlined", Doc: "1 if it comes from an inlined call.", Value: func(b block) int { return spec.Bit(b.Inlined) }},

	{Name: "holder_instructions", Doc: "The instructions of the function that holds the block.", Value: func(b block) int { return b.Holder.Instructions }},
	{Name: "holder_calls", Doc: "Its calls, but for those on the way to a panic.", Value: func(b block) int { return b.Holder.Calls }},
	{Name: "holder_strings", Doc: "Its uses of constant strings.", Value: func(b block) int { return b.Holder.Strings }},
	{Name: "holder_prints", Doc: "Its calls that format, join or print text.", Value: func(b block) int { return b.Holder.Prints }},
	{Name: "holder_initializer", Doc: "1 if it initializes its package.", Value: func(b block) int { return spec.Bit(b.Holder.Initializer) }},
	{Name: "holder_profile", Doc: "What the profile shows: 0 nothing, 1 time in its package, 2 the function on a stack, 3 time in the function.", Value: func(b block) int { return profileLevel(b.Holder) }},
	{Name: "holder_kind", Doc: "As the inliner's callee_kind.", Value: func(b block) int { return int(b.Holder.Body.Kind) }},
	{Name: "holder_returns_error", Doc: "1 if its last result is an error.", Value: func(b block) int { return spec.Bit(b.Holder.Body.Fails) }},
	{Name: "holder_bounds_checks", Doc: "Its own index and slice expressions.", Value: func(b block) int { return int(b.Holder.Body.Bounds) }},
	{Name: "holder_arithmetic", Doc: "Its own arithmetic and bitwise operators.", Value: func(b block) int { return int(b.Holder.Body.Arithmetic) }},
	{Name: "holder_home_calls", Doc: "Calls of it in its own package.", Value: func(b block) int { return int(b.Holder.Body.Home.Calls) }},
	{Name: "holder_reach", Doc: "As the inliner's callee_reach.", Value: func(b block) int { return int(b.Holder.Body.Home.Reach) }},
	{Name: "holder_dispatched", Doc: "1 if an interface that its package uses has a method of its name.", Value: func(b block) int { return spec.Bit(b.Holder.Body.Home.Dispatched) }},
	{Name: "holder_standard", Doc: "1 if it is in the standard library.", Value: func(b block) int { return spec.Bit(b.Holder.Standard) }},
	{Name: "holder_heat", Doc: "As the inliner's caller_heat.", Value: func(b block) int { return b.Holder.Heat }},
	{Name: "holder_cycle", Doc: "As the inliner's caller_cycle.", Value: func(b block) int { return b.Holder.Cycle }},
	{Name: "holder_idle", Doc: "As the shape's func_idle.", Value: func(b block) int { return spec.Bit(b.Holder.Is(callsite.Idle)) }},
}

// profileLevel returns the feature holder_profile.
func profileLevel(h *callsite.Holder) (level int) {
	for i, trait := range []callsite.Traits{callsite.NearSampled, callsite.SampledInline, callsite.Sampled} {
		if h.Is(trait) {
			level = i + 1
		}
	}
	return level
}
