// Package known lists the decision points of this module, and tells which one a log or a model is for.
package known

import (
	"cmp"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/gooutline"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Points lists every point. Where two suit a log or a model equally well, the earlier is taken.
var Points = []*policies.Point{
	goinline.Point,
	goshape.Point,
	gooutline.Point,
	llvm.Inline,
	llvm.Inline19,
	llvm.InlineCallee,
	llvm.Evict,
	llvm.Priority,
}

// ForLog returns the point whose decisions a log holds: one of [Points],
// or else what [policies.FromHeader] derives with the given label and choices.
func ForLog(header logger.Header, label string, choices []int64) (*policies.Point, error) {
	var best *policies.Point
	mostShared := -1
	for _, p := range Points {
		shared := p.Shared(header)
		if shared > mostShared && wrote(p, header) {
			best, mostShared = p, shared
		}
	}
	if best == nil {
		return policies.FromHeader(header, cmp.Or(label, familiarDecision(header)), choices)
	}
	// A label may name any column, such as a feature to predict. Only these stand for the decision.
	decisions := []string{"", best.Decision.Name, best.Outcome, best.Default}
	if len(choices) == 0 && slices.Contains(decisions, label) {
		return best, nil
	}
	return policies.FromHeader(header, cmp.Or(label, best.Decision.Name), choices)
}

// Columns finds a log's point with no hints, and returns its columns. A log may have none at all.
func Columns(header logger.Header) *policies.Columns {
	p, err := ForLog(header, "", nil)
	if err != nil {
		p = &policies.Point{Kind: policies.Amount}
	}
	return p.Columns(header)
}

// wrote reports whether a log is of p. It must have p's decision, and more in common
// with p than a name or two that any pass might use, such as "weight" and "priority".
func wrote(p *policies.Point, header logger.Header) bool {
	asksForDecision := header.Advice != nil && header.Advice.Name == p.Decision.Name
	if !asksForDecision && header.Index(p.Decision.Name) < 0 {
		return false
	}
	if p.DecidedBy != "" && header.Index(p.DecidedBy) >= 0 && header.Index(p.Outcome) >= 0 {
		return true
	}
	// Other releases of a compiler add features, and a log may keep only some.
	shared := p.Shared(header)
	hasMostFeatures := 2*shared > len(p.Features)
	hasFewOthers := 2*shared > len(p.Columns(header).Inputs)
	return hasMostFeatures || hasFewOthers
}

// familiarDecision returns the name of one of our decisions, if a log has it after all its features.
func familiarDecision(header logger.Header) string {
	for _, p := range Points {
		columns := p.Columns(header)
		followsIt := func(input policies.Column) bool { return input.Index > columns.Answer.Index }
		if columns.Answer.Found() && !slices.ContainsFunc(columns.Inputs, followsIt) {
			return p.Decision.Name
		}
	}
	return ""
}

// ForModel returns the first of [Points] that a model fits, or nil.
// A point whose decision the model names comes before the others.
func ForModel(model evaluator.Evaluator) *policies.Point {
	var first *policies.Point
	for _, p := range Points {
		advisor, err := p.Bind(model, p.Features)
		if err != nil {
			continue
		}
		if model.Outputs()[advisor.Output].Name == p.Decision.Name {
			return p
		}
		if first == nil {
			first = p
		}
	}
	return first
}
