//go:build !mlpolicy_hook

package goinline

import (
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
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
