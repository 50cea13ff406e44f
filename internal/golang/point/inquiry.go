package point

// This file has what "mlpolicy explain" hands to each point, and the parts of an explanation that all points share.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// An Inquiry asks one point what it decided at a target.
type Inquiry struct {
	*Session
	Target *Target
	// Plan has the lines that the build followed, and Records what the point decided in each package.
	Plan    plan.Plan
	Records []*wire.Record
	// Recompile builds again with more lines in the plan, and returns the new records.
	Recompile func(more plan.Plan) ([]*wire.Record, error)

	counted []histogram
}

// A Cause says who made a decision, and why.
type Cause struct {
	By     string `json:"decided_by"`
	Rule   string `json:"rule,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Cause returns that of a decision. Reason gives the point's reason for each of its rules.
func (q *Inquiry) Cause(d *wire.Decision, reason func(rule string) string) Cause {
	switch {
	case q.Config.Stock:
		return Cause{By: "stock"}
	case d.Rule == ModelFailed:
		return Cause{d.By.String(), d.Rule, "the model failed: " + d.Failure}
	}
	return Cause{d.By.String(), d.Rule, reason(d.Rule)}
}

// Text returns the cause as it follows the words "decided by".
func (c Cause) Text() string {
	if c.Rule == "" {
		return c.By
	}
	return fmt.Sprintf("%s (%s): %s", c.By, c.Rule, c.Reason)
}

// Features returns a decision's features by name.
func (q *Inquiry) Features(d *wire.Decision) map[string]int64 {
	values := make(map[string]int64)
	for i, feature := range q.Point.Features {
		values[feature.Name] = d.Features[i]
	}
	return values
}

// Suggest returns the text of a line for the user to add to the plan.
// If the plan already has a line for the same thing, a comment says that it must go.
func (q *Inquiry) Suggest(line plan.Entry) string {
	for _, e := range slices.Backward(q.Plan) {
		if e.Kind == line.Kind && e.Pattern == line.Pattern && e.Verb != plan.Keep {
			return fmt.Sprintf("%v  # in place of line %d", line, e.Line)
		}
	}
	return line.String()
}
