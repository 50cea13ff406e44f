package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Model is one side of a comparison.
type Model struct {
	Name string
	evaluator.Evaluator
}

// A Shift compares a feature's mean where two models agree and where they differ.
type Shift struct {
	Name   string        `json:"name"`
	Agree  logfile.Float `json:"mean_where_they_agree"`
	Differ logfile.Float `json:"mean_where_they_differ"`
	// Deviations is the distance between the means, in standard deviations of the feature.
	Deviations logfile.Float `json:"deviations"`
}

// Models compares the decisions of two models on the same logs. It describes up to show
// differences, contexts and features.
func Models(models [2]Model, logs *logfile.Joined, show int) (Result, error) {
	a, b := models[0].Outputs()[0], models[1].Outputs()[0]
	decision := a.LogSpec()
	if other := b.Spec(); decision.Type != other.Type || decision.Len() != other.Len() {
		return Result{}, fmt.Errorf("the models make different kinds of decision: %v and %v", decision, b.LogSpec())
	}
	t := newTally(show)
	t.Decision = decision.Name
	var bindings [2]*evaluator.Binding
	for i, m := range models {
		var err error
		if bindings[i], err = evaluator.Bind(m, logs.Header.Features); err != nil {
			return Result{}, fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	features := readFeatures(logs.Header, models, bindings)
	for row, err := range logs.Rows(logfile.Filter{}) {
		if err != nil {
			return Result{}, err
		}
		for i, m := range models {
			bindings[i].Feed(row.Data)
			if err := m.Evaluate(); err != nil {
				return Result{}, fmt.Errorf("%s: %v: %w", m.Name, row.Place, err)
			}
		}
		agree := logfile.Match(decision.Type, a.Bytes(), b.Bytes())
		if t.count(row.Context, agree) {
			t.Differences = append(t.Differences, Difference{row.Place,
				[]logfile.Value{logfile.ValueOf(decision, a.Bytes())},
				[]logfile.Value{logfile.ValueOf(decision, b.Bytes())},
				logfile.Values(logs.Header, row.Data)})
		}
		for i := range features {
			features[i].add(row.Data, agree)
		}
	}
	t.Shifted, t.Cut = shifts(features, show), logs.Cut
	return t.result(), nil
}

// A feature sums the finite elements of one of the log's tensors.
type feature struct {
	spec.Spec
	offset        int
	agree, differ struct{ n, sum float64 }
	squares       float64
}

// readFeatures returns the features that either model reads.
func readFeatures(header logger.Header, models [2]Model, bindings [2]*evaluator.Binding) []feature {
	read := make(map[int]bool)
	for i, m := range models {
		for input := range m.Inputs() {
			read[bindings[i].Source(input)] = true
		}
	}
	var features []feature
	offsets := header.Offsets()
	for i, s := range header.Features {
		if read[i] {
			features = append(features, feature{Spec: s, offset: offsets[i]})
		}
	}
	return features
}

func (f *feature) add(row []byte, agree bool) {
	group := &f.differ
	if agree {
		group = &f.agree
	}
	for i := range f.Len() {
		if x := f.Type.Float(row[f.offset:], i); logfile.IsFinite(x) {
			group.n++
			group.sum += x
			f.squares += x * x
		}
	}
}

func shifts(features []feature, show int) []Shift {
	var all []Shift
	for _, f := range features {
		n := f.agree.n + f.differ.n
		mean := (f.agree.sum + f.differ.sum) / n
		agree, differ := f.agree.sum/f.agree.n, f.differ.sum/f.differ.n
		deviations := math.Abs(agree-differ) / math.Sqrt(f.squares/n-mean*mean)
		// A constant feature, or an empty group, leaves NaN or rounding error.
		if logfile.IsFinite(deviations) && deviations > 0.01 {
			all = append(all, Shift{f.Name, logfile.Float(agree), logfile.Float(differ), logfile.Float(deviations)})
		}
	}
	slices.SortStableFunc(all, func(a, b Shift) int { return cmp.Compare(b.Deviations, a.Deviations) })
	return all[:min(len(all), show)]
}
