package inspect

import (
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/policies/known"
)

// A Fit says whether a model can serve at one decision point.
type Fit struct {
	Name string `json:"name"`
	Use  string `json:"use"` // the command that puts a model there
	// Problem says why the model does not fit. It is empty if it does.
	Problem string `json:"problem,omitempty"`
}

func fits(model evaluator.Evaluator) []Fit {
	var all []Fit
	for _, p := range known.Points {
		fit := Fit{Name: p.Title, Use: p.Use}
		if err := p.Fit(model); err != nil {
			fit.Problem = err.Error()
		}
		all = append(all, fit)
	}
	return all
}
