// Package gooutline is a decision point in the Go compiler's back end: which blocks of code to outline.
//
// Outlining replaces a sequence of instructions that a package repeats with a call of one copy. That saves
// a few bytes and costs time whenever it runs, so the model is asked about each block that has such a sequence,
// and should say yes where the block hardly ever runs. The package is linked into cmd/compile.
package gooutline

import (
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Feature is one input that a model may ask for: an int64 tensor of shape [1].
type Feature = policies.Feature

// The columns that follow the features in a log.
const (
	OutlinedName  = "outlined"         // 1 if the block was given to the outliner
	DecidedByName = "decided_by"       // the model, a rule, a profile or a plan
	DecisionName  = "outline_decision" // the model's answer, or 0 if it was not asked
)

// Point is the back end's question: whether the repeated sequences in one block may become calls.
var Point = &policies.Point{
	Name:      "outline",
	Title:     "Go outlining",
	Use:       "mlpolicy go --policy, from the subfolder outline",
	Features:  policies.Specs(Features),
	Kind:      policies.YesNo,
	Decision:  spec.Of[int64](DecisionName, 1),
	DecidedBy: DecidedByName,
	Outcome:   OutlinedName,
}
