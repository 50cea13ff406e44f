package inline

// This file finds the line of a plan that reverses a decision.
//
// A line that goes back to the stock decision always holds, if the model, a profile or another such line had
// decided. One that leaves stock may not, since some rules apply only once the compiler has made the copy. So those
// lines are tried, by compiling with them. That costs only the packages that they name, and those that import them.

import (
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies"
)

// opposite returns the line that asks for the other decision.
func (c *call) opposite() plan.Entry { return plan.CallEntry(c.Name, !c.Inlined) }

// findReversals gives each call the line that reverses it, if there is one.
func findReversals(q *point.Inquiry, calls []*call) error {
	// Lines are tried together if they have the same depth and direction,
	// because then they neither hide one another's calls nor make room for one another.
	type batch struct {
		depth  int
		inline bool
	}
	doubtful := make(map[batch][]*call)
	for _, c := range calls {
		free := c.By == policies.ByModel.String() || c.Rule == PlannedCall
		switch {
		case c.Rule == HottestCall:
			c.Reverse = q.Suggest(plan.Entry{Verb: plan.Stock, Kind: plan.Call, Pattern: c.Name}) // only this outranks a profile
		case free && c.Inlined != c.StockInlines:
			c.Reverse = q.Suggest(c.opposite())
		case free:
			key := batch{strings.Count(c.Name, symbol.StepSeparator), !c.Inlined}
			doubtful[key] = append(doubtful[key], c)
		}
	}
	for _, untried := range doubtful {
		// The limits on growth are for a whole caller, so a line that fails among others is tried again without them.
		for len(untried) > 0 {
			failed, err := tryLines(q, untried)
			if err != nil {
				return err
			}
			if len(failed) == len(untried) {
				break
			}
			untried = slices.DeleteFunc(failed, func(c *call) bool { return c.Obstacle != Growth && c.Obstacle != Recursion })
		}
	}
	return nil
}

// tryLines compiles with the lines that would reverse some calls, and returns the calls that stay as they were.
func tryLines(q *point.Inquiry, calls []*call) (failed []*call, err error) {
	var lines plan.Plan
	for _, c := range calls {
		lines = append(lines, c.opposite())
	}
	records, err := q.Recompile(lines)
	if err != nil {
		return nil, err
	}
	after := make(map[string]call)
	for _, c := range findCalls(q, records) {
		after[c.key()] = *c
	}
	for _, c := range calls {
		now, ok := after[c.key()]
		if ok && now.Inlined != c.Inlined {
			c.Reverse, c.Obstacle = q.Suggest(c.opposite()), ""
		} else {
			c.Obstacle = now.Rule
			failed = append(failed, c)
		}
	}
	return failed, nil
}
