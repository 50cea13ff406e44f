package llvm

// This file lists the features of inlining that LLVM itself does not supply.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Added lists the features that `mlpolicy cc` works out for any inlining model. docs/clang.md explains them.
var Added = integers("is_cxx", "cost_sum")

// Callee lists the features for which `mlpolicy cc` has to know the function that is called.
// They are all 0 where it cannot find that out.
var Callee = integers(
	"callee_linkage", "callee_references", "callee_calls", "callee_invokes", "callee_callers",
	"callee_linkonce_calls", "callee_caller_calls", "callee_paths",
	"callee_instructions", "callee_inline_hint", "callee_nounwind", "callee_personality",
	"callee_standard", "callee_template", "callee_constructor", "callee_destructor", "callee_name_length", "callee_types",
	"callee_inlined", "callee_declined",
)

// CxxOnly names an output by which an inlining model says that it is only for C++. Its value does not matter.
// `mlpolicy cc` then leaves a command with no C++ source to clang's heuristic.
const CxxOnly = "cxx_only"

// ExceptionsOnly names an output by which an inlining model says that it is only for code that may throw.
// `mlpolicy cc` then leaves a command with -fno-exceptions to clang's heuristic.
const ExceptionsOnly = "exceptions_only"

// CostEstimate is the feature in which clang can be made to send the callee's number instead.
const CostEstimate = "cost_estimate"

// Displaced reports whether a model that reads [Callee] has to do without a feature.
// The heuristic's answer follows from the cost, so it is lost with it.
func Displaced(feature spec.Spec) bool {
	return feature.Name == CostEstimate || feature.Name == InliningDefault
}

// InlineCallee is [Inline] for a model that reads [Callee]. It is the same on clang 19 and 22.
var InlineCallee = func() *policies.Point {
	p := *Inline
	p.Title = "clang inlining by callee"
	p.Features = slices.DeleteFunc(slices.Concat(Callee, Inline.Features), Displaced)
	p.Default = ""
	return &p
}()
