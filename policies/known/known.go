// Package known lists the decision points of this module, and tells which one a log or a model is for.
package known

import (
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Points lists every point. Where two suit a log or a model equally well, the earlier is taken.
var Points = []*policies.Point{
	goinline.Point,
	llvm.Inline,
	llvm.Inline19,
	llvm.Evict,
	llvm.Priority,
}

// ForLog returns the point whose decisions a log holds: one of [Points],
// or else what [policies.FromHeader] derives with the given label and choices.
func ForLog(header logger.Header, label string, choices []int64) (*policies.Point, error) {
	var best *policies.Point
	most := 0
	for _, p := range Points {
		if shared := sharedColumns(p, header); shared > most {
			best, most = p, shared
		}
	}
	// A label may name any column, such as a feature to predict. Only these stand for the decision.
	if best != nil && len(choices) == 0 && slices.Contains([]string{"", best.Decision.Name, best.Outcome, best.Default}, label) {
		return best, nil
	}
	return policies.FromHeader(header, label, choices)
}

// sharedColumns counts the columns of a log that p knows. It returns 0 unless the log has
// p's decision, and more in common with p than a name or two that any pass might use.
func sharedColumns(p *policies.Point, header logger.Header) int {
	asksForDecision := header.Advice != nil && header.Advice.Name == p.Decision.Name
	if !asksForDecision && header.Index(p.Decision.Name) < 0 {
		return 0
	}
	if p.DecidedBy != "" && header.Index(p.DecidedBy) >= 0 {
		return len(header.Features)
	}
	shared := 0
	for _, column := range header.Features {
		name := strings.TrimPrefix(column.Name, "action_") // as LLVM's training builds write it
		if slices.ContainsFunc(p.Features, func(f spec.Spec) bool { return f.Name == name }) {
			shared++
		}
	}
	if 2*shared < min(len(p.Features), len(header.Features)-1) {
		return 0
	}
	return shared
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
