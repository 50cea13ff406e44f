package diff

// This file compares two models. It finds a decision point at which both can answer, and asks both on every row.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/known"
)

// A Model is one side of a comparison.
type Model struct {
	Name string
	evaluator.Evaluator
}

// Models compares the decisions of two models on the rows of logs where a model would be asked.
// It describes up to show differences, contexts and features.
func Models(models [2]Model, logs *logfile.Joined, show int) (Result, error) {
	columns := known.Columns(logs.Header)
	point, err := commonPoint(models, columns, logs.Header)
	if err != nil {
		return Result{}, err
	}
	var advisors [2]*policies.Advisor
	for i, m := range models {
		advisors[i], err = point.Bind(m.Evaluator, logs.Header.Features)
		if err != nil {
			return Result{}, fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	t := newTally(show)
	t.Decision = point.Decision.Name
	features := featuresRead(logs.Header, advisors)

	err = logs.Rows(logfile.Filter{}, func(row *logfile.Row) (err error) {
		if !columns.Asked(row.Data) {
			t.NotAsked++
			return nil
		}
		var decisions [2][]byte
		for i, advisor := range advisors {
			decisions[i], err = advisor.Advise(row.Data)
			if err != nil {
				return fmt.Errorf("%s: %v: %w", models[i].Name, row.Place, err)
			}
		}
		agree := logfile.Match(point.Decision.Type, decisions[0], decisions[1])
		if t.count(row.Context, agree) {
			t.Differences = append(t.Differences, Difference{
				Place:    row.Place,
				A:        []logfile.Value{logfile.ValueOf(point.Decision, decisions[0])},
				B:        []logfile.Value{logfile.ValueOf(point.Decision, decisions[1])},
				Features: logfile.Values(logs.Header, row.Data),
			})
		}
		for i := range features {
			features[i].add(row.Data, agree)
		}
		return nil
	})
	t.Shifted = shifts(features, show)
	t.Cut = logs.Cut
	return t.result(), err
}

// commonPoint returns the point at which to compare two models. It goes by the log if that is
// a known compiler's, then by a decision that a model names, and then by the log's last column.
// Failing those, it compares the models' first outputs as they are.
func commonPoint(models [2]Model, log *policies.Columns, header logger.Header) (*policies.Point, error) {
	if slices.Contains(known.Points, log.Point) {
		return log.Point, nil
	}
	for _, m := range models {
		p := known.ForModel(m.Evaluator)
		namesIt := func(output evaluator.Port) bool { return output.Name == p.Decision.Name }
		if p != nil && slices.ContainsFunc(m.Outputs(), namesIt) && bothDecide(models, p, header) {
			return p, nil
		}
	}
	a, b := models[0].Outputs()[0].LogSpec(), models[1].Outputs()[0].LogSpec()
	alike := a.Type == b.Type && a.Len() == b.Len()
	// Two integers need no decoding. Nor does what the log shows to be an amount.
	needsDecoding := !alike || a.Type.IsFloat() && log.Point.Kind != policies.Amount
	if needsDecoding && bothDecide(models, log.Point, header) {
		return log.Point, nil
	}
	if !alike {
		return nil, fmt.Errorf("the models make different kinds of decision: %v and %v", a, b)
	}
	return &policies.Point{Kind: policies.Amount, Decision: a}, nil
}

// bothDecide reports whether both models give p's decision, and neither reads it as a feature.
func bothDecide(models [2]Model, p *policies.Point, header logger.Header) bool {
	answer := p.Columns(header).Answer
	for _, m := range models {
		advisor, err := p.Bind(m.Evaluator, header.Features)
		if err != nil || answer.Found() && advisor.Reads(answer.Index) {
			return false
		}
	}
	return true
}
