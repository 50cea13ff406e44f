// Package goinline describes a decision point of the Go compiler: whether to inline a call.
// It has what a model or a log needs, which is the features of a call and the form of the decision.
package goinline

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Feature is one input that a model may ask for: an int64 tensor of shape [1].
type Feature = policies.Feature

// FeatureIndex returns the place of a feature in [Features], or -1.
func FeatureIndex(name string) int {
	return slices.IndexFunc(Features, func(f Feature) bool { return f.Name == name })
}

// The columns that follow the features in a log.
const (
	InlinedName   = "inlined"           // 1 if the call was inlined
	DecidedByName = "decided_by"        // the model, a rule, a profile or a plan
	DecisionName  = "inlining_decision" // the model's answer, or 0 if it was not asked
)

// Point is the Go inliner's question: whether to inline a call.
var Point = &policies.Point{
	Name:      "inline",
	Title:     "Go inlining",
	Use:       "mlpolicy go --policy",
	Features:  policies.Specs(Features),
	Default:   "inlining_default",
	Kind:      policies.YesNo,
	Decision:  spec.Of[int64](DecisionName, 1),
	DecidedBy: DecidedByName,
	Outcome:   InlinedName,
}
