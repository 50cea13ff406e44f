package goinline

import (
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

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
	Features:  featureSpecs(),
	Default:   "inlining_default",
	Kind:      policies.YesNo,
	Decision:  spec.Of[int64](DecisionName, 1),
	DecidedBy: DecidedByName,
	Outcome:   InlinedName,
}

func featureSpecs() []spec.Spec {
	specs := make([]spec.Spec, len(Features))
	for i, f := range Features {
		specs[i] = spec.Of[int64](f.Name, 1)
	}
	return specs
}
