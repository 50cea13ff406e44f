package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies"
)

// A line that goes back to the stock decision always holds, if the model, a profile or another such line had
// decided. One that leaves stock may not: some rules apply only once the compiler has made the copy. So those lines
// are tried, by compiling with them. That costs only the packages that they name, and those that import them.

// findReversals gives each call the line that reverses it, if there is one.
func (q *query) findReversals(calls []Call) error {
	// Lines of one batch neither hide one another's calls nor make room for one another.
	type batch struct {
		depth  int
		inline bool
	}
	doubtful := make(map[batch][]*Call)
	for i := range calls {
		c := &calls[i]
		free := c.By == policies.ByModel.String() || c.Rule == inline.PlannedCall
		switch {
		case c.Rule == inline.HottestCall:
			q.suggest(c, plan.Entry{Verb: plan.Stock, Kind: plan.Call, Pattern: c.Name}) // only this outranks a profile
		case free && c.Inlined != c.StockInlines:
			q.suggest(c, plan.CallEntry(c.Name, !c.Inlined))
		case free:
			key := batch{strings.Count(c.Name, symbol.StepSeparator), !c.Inlined}
			doubtful[key] = append(doubtful[key], c)
		}
	}
	for _, untried := range doubtful {
		// The limits on growth are for a whole caller, so a line that fails among others is tried again without them.
		for len(untried) > 0 {
			failed, err := q.tryLines(untried)
			if err != nil {
				return err
			}
			if len(failed) == len(untried) {
				break
			}
			untried = slices.DeleteFunc(failed, func(c *Call) bool { return c.Obstacle != inline.Growth && c.Obstacle != inline.Recursion })
		}
	}
	return nil
}

// tryLines compiles with the lines that would reverse some calls, and returns those that stay as they were.
func (q *query) tryLines(calls []*Call) (failed []*Call, err error) {
	opts := q.opts
	opts.Plan.Entries = slices.Clone(opts.Plan.Entries)
	for _, c := range calls {
		opts.Plan.Entries = append(opts.Plan.Entries, plan.CallEntry(c.Name, !c.Inlined))
	}
	_, packages, err := q.compile(opts)
	if err != nil {
		return nil, err
	}
	found, err := q.findCalls(packages, func(*wire.Record) {})
	if err != nil {
		return nil, err
	}
	after := make(map[string]Call)
	for _, c := range found {
		after[c.key()] = c
	}
	for _, c := range calls {
		now, ok := after[c.key()]
		if ok && now.Inlined != c.Inlined {
			q.suggest(c, plan.CallEntry(c.Name, !c.Inlined))
		} else {
			c.Obstacle = now.Rule
			failed = append(failed, c)
		}
	}
	return failed, nil
}

func (q *query) suggest(c *Call, line plan.Entry) {
	c.Reverse, c.Obstacle = q.inPlaceOf(line), ""
}

// inPlaceOf returns a line's text, with a comment if the plan has a line for the same thing that must go.
func (q *query) inPlaceOf(line plan.Entry) string {
	for _, e := range slices.Backward(q.opts.Plan.Entries) {
		if e.Kind == line.Kind && e.Pattern == line.Pattern && e.Verb != plan.Keep {
			return fmt.Sprintf("%v  # in place of line %d", line, e.Line)
		}
	}
	return line.String()
}
