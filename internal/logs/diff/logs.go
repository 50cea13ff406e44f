package diff

// This file compares two logs. It first matches their columns, which may differ if the logs come from
// different builds, and finds the one that holds the decision. Then pair.go hands it the rows
// in pairs, and it counts the decisions that differ and the features that differ with them.

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/known"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Change counts the pairs of observations in which a feature differs.
type Change struct {
	Name   string `json:"name"`
	Differ int    `json:"differ"`
}

// A sharedColumn is one that both logs have.
type sharedColumn struct {
	in              [2]policies.Column
	isInput         bool
	isOutput        bool // of a model, so it means nothing where the model was not asked
	differingValues int
}

func (s *sharedColumn) matches(rows [2]*logfile.Row) bool {
	return logfile.Match(s.in[0].Type, s.in[0].Bytes(rows[0].Data), s.in[1].Bytes(rows[1].Data))
}

// A logComparison compares pairs of rows.
type logComparison struct {
	*tally
	header     logger.Header // of the first log
	sameHeader bool
	points     [2]*policies.Columns
	shared     []sharedColumn
	// decision is the column to compare, or nil to compare them all.
	// If ofPoint is set, it only gives the type: each log's point knows the decision that stands.
	decision *sharedColumn
	ofPoint  bool
}

// Logs compares the observations that have the same context and id in two logs.
// Decision names the column to compare. If it is "", that is the decision of the logs' point.
// It describes up to show differences and contexts.
func Logs(logs [2]*logfile.Joined, decision string, show int) (Result, error) {
	a, b := logs[0].Header, logs[1].Header
	c := &logComparison{
		tally:      newTally(show),
		header:     a,
		sameHeader: a.Compare(b) == nil,
		points:     [2]*policies.Columns{known.Columns(a), known.Columns(b)},
	}
	c.share(a, b)
	if len(c.shared) == 0 {
		return Result{}, errors.New("the logs have no feature in common")
	}
	if err := c.findDecision(decision); err != nil {
		return Result{}, err
	}

	unpaired, err := pair(logs, c.compare)
	if err != nil {
		return Result{}, err
	}
	c.Unpaired = unpaired
	for _, column := range c.shared {
		if column.differingValues > 0 {
			c.Changed = append(c.Changed, Change{column.in[0].Name, column.differingValues})
		}
	}
	slices.SortStableFunc(c.Changed, func(a, b Change) int { return cmp.Compare(b.Differ, a.Differ) })
	c.Cut = slices.Concat(logs[0].Cut, logs[1].Cut)
	return c.result(), nil
}

// share matches columns by name, type and size. Where several match, they pair off from the end,
// which is where a replay puts its outputs.
func (c *logComparison) share(a, b logger.Header) {
	type kind struct {
		name string
		typ  spec.Type
		size int
	}
	kindOf := func(column policies.Column) kind { return kind{column.Name, column.Type, column.Size()} }
	columnsB := policies.ColumnsOf(b.Features)
	unmatched := make(map[kind][]int) // indexes in columnsB
	for j, column := range columnsB {
		unmatched[kindOf(column)] = append(unmatched[kindOf(column)], j)
	}
	for _, column := range slices.Backward(policies.ColumnsOf(a.Features)) {
		left := unmatched[kindOf(column)]
		if len(left) == 0 {
			c.Unshared[0] = append(c.Unshared[0], column.Name)
			continue
		}
		unmatched[kindOf(column)] = left[:len(left)-1]
		c.shared = append(c.shared, sharedColumn{
			in:       [2]policies.Column{column, columnsB[left[len(left)-1]]},
			isInput:  contains(c.points[0].Inputs, column),
			isOutput: contains(c.points[0].Outputs, column),
		})
	}
	slices.Reverse(c.shared)
	slices.Reverse(c.Unshared[0])
	for j, column := range columnsB {
		if _, left := slices.BinarySearch(unmatched[kindOf(column)], j); left {
			c.Unshared[1] = append(c.Unshared[1], column.Name)
		}
	}
}

func contains(sorted []policies.Column, column policies.Column) bool {
	_, found := slices.BinarySearchFunc(sorted, column, func(a, b policies.Column) int { return a.Index - b.Index })
	return found
}

func (c *logComparison) findDecision(name string) error {
	a, b := c.points[0], c.points[1]
	switch {
	case name != "":
		c.decision = c.lastShared(name)
		if c.decision == nil {
			return fmt.Errorf("the logs have no feature %q in common", name)
		}
	case !a.Answer.Found() || !b.Answer.Found():
		return nil // what a compiler sent over a pipe
	case a.Answer.Name == b.Answer.Name && a.Answer.Type == b.Answer.Type && a.Answer.Len() == b.Answer.Len():
		c.decision = &sharedColumn{in: [2]policies.Column{a.Answer, b.Answer}}
		c.ofPoint = true
	default:
		// One log has more columns after its decision, so the other knows better.
		c.decision = cmp.Or(c.lastShared(a.Answer.Name), c.lastShared(b.Answer.Name), &c.shared[len(c.shared)-1])
	}
	c.Decision = c.decision.in[0].Name
	return nil
}

func (c *logComparison) lastShared(name string) *sharedColumn {
	for i, column := range slices.Backward(c.shared) {
		if column.in[0].Name == name {
			return &c.shared[i]
		}
	}
	return nil
}

func (c *logComparison) compare(rows [2]*logfile.Row) {
	a, b := rows[0].Data, rows[1].Data
	bothAsked := c.points[0].Asked(a) && c.points[1].Asked(b)
	if !bothAsked && !c.ofPoint && c.decision != nil && c.decision.isOutput {
		c.NotAsked++
		return
	}
	if c.sameHeader && bytes.Equal(a, b) {
		c.count(rows[0].Context, true)
		return
	}

	var agree bool
	switch {
	case c.ofPoint:
		agree = logfile.Match(c.decision.in[0].Type, c.points[0].Decided(a), c.points[1].Decided(b))
	case c.decision != nil:
		agree = c.decision.matches(rows)
	default:
		agree = !slices.ContainsFunc(c.shared, func(s sharedColumn) bool { return !s.matches(rows) })
	}
	describe := c.count(rows[0].Context, agree)

	var d Difference
	for i := range c.shared {
		column := &c.shared[i]
		// Who decided is worth a mention only where the decisions differ.
		matters := column.isInput || bothAsked || !agree && !column.isOutput
		if !matters || column.matches(rows) {
			continue
		}
		column.differingValues++
		if describe {
			d.A = append(d.A, logfile.ValueOf(column.in[0].Spec, column.in[0].Bytes(a)))
			d.B = append(d.B, logfile.ValueOf(column.in[1].Spec, column.in[1].Bytes(b)))
		}
	}
	if describe {
		d.Place = rows[0].Place
		d.Features = logfile.Values(c.header, a)
		c.Differences = append(c.Differences, d)
	}
}
