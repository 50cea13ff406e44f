// Package llvm defines the decision points of clang 19 and 22.
//
// The features are those that clang sends with its default flags, in its order, after any that
// `mlpolicy cc` adds. Other releases and flags have more, so a host that talks to clang binds a
// model to the header that it receives.
package llvm

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// The features that clang 19 cannot send together. Asked for its heuristic's answer,
// it writes that over the callee's block count.
const (
	InliningDefault  = "inlining_default"
	CalleeBlockCount = "callee_basic_block_count"
)

// Inline asks whether to inline a call.
var Inline = &policies.Point{
	Name:  "inline",
	Title: "clang 22 inlining",
	Use:   "mlpolicy cc --inline",
	Features: slices.Concat(Added, integers(
		"sroa_savings", "sroa_losses", "load_elimination", "call_penalty", "call_argument_setup",
		"load_relative_intrinsic", "lowered_call_arg_setup", "indirect_call_penalty", "jump_table_penalty",
		"case_cluster_penalty", "switch_default_dest_penalty", "switch_penalty", "unsimplified_common_instructions",
		"num_loops", "dead_blocks", "simplified_instructions", "constant_args", "constant_offset_ptr_args",
		"callsite_cost", "cold_cc_penalty", "last_call_to_static_bonus", "is_multiple_blocks", "nested_inlines",
		"nested_inline_cost_estimate", "threshold", CalleeBlockCount, "callsite_height", "node_count",
		"nr_ctant_params", CostEstimate, "edge_count", "caller_users", "caller_conditionally_executed_blocks",
		"caller_basic_block_count", "callee_conditionally_executed_blocks", "callee_users",
		"is_callee_avail_external", "is_caller_avail_external",
		InliningDefault,
	)),
	Default:  InliningDefault,
	Kind:     policies.YesNo,
	Decision: spec.Of[int64]("inlining_decision", 1),
}

// Inline19 is [Inline] as far as clang 19 can serve it.
var Inline19 = func() *policies.Point {
	p := *Inline
	p.Title = "clang 19 inlining"
	p.Exclusive = []string{InliningDefault, CalleeBlockCount}
	return &p
}()

// candidates counts the slots of an eviction: one for each of 32 registers,
// and a last one for the live range that wants a register.
const candidates = 33

// Evict asks which live range gives up its register.
var Evict = &policies.Point{
	Name:  "evict",
	Title: "clang register eviction",
	Use:   "mlpolicy cc --evict",
	Features: []spec.Spec{
		spec.Of[int64]("mask", 1, candidates),
		spec.Of[int64]("is_free", 1, candidates),
		spec.Of[float32]("nr_urgent", 1, candidates),
		spec.Of[float32]("nr_broken_hints", 1, candidates),
		spec.Of[int64]("is_hint", 1, candidates),
		spec.Of[int64]("is_local", 1, candidates),
		spec.Of[float32]("nr_rematerializable", 1, candidates),
		spec.Of[float32]("nr_defs_and_uses", 1, candidates),
		spec.Of[float32]("weighed_reads_by_max", 1, candidates),
		spec.Of[float32]("weighed_writes_by_max", 1, candidates),
		spec.Of[float32]("weighed_read_writes_by_max", 1, candidates),
		spec.Of[float32]("weighed_indvars_by_max", 1, candidates),
		spec.Of[float32]("hint_weights_by_max", 1, candidates),
		spec.Of[float32]("start_bb_freq_by_max", 1, candidates),
		spec.Of[float32]("end_bb_freq_by_max", 1, candidates),
		spec.Of[float32]("hottest_bb_freq_by_max", 1, candidates),
		spec.Of[float32]("liverange_size", 1, candidates),
		spec.Of[float32]("use_def_density", 1, candidates),
		spec.Of[int64]("max_stage", 1, candidates),
		spec.Of[int64]("min_stage", 1, candidates),
		spec.Of[float32]("progress", 1),
	},
	Kind:     policies.Candidate,
	Decision: spec.Of[int64]("index_to_evict", 1),
	Mask:     "mask",
}

// Priority asks how early a live range gets its turn at the registers.
var Priority = &policies.Point{
	Name:     "priority",
	Title:    "clang register priority",
	Use:      "mlpolicy cc --priority",
	Features: append(integers("li_size", "stage"), spec.Of[float32]("weight", 1)),
	Kind:     policies.Amount,
	Decision: spec.Of[float32]("priority", 1),
}

func integers(names ...string) []spec.Spec {
	features := make([]spec.Spec, len(names))
	for i, name := range names {
		features[i] = spec.Of[int64](name, 1)
	}
	return features
}
