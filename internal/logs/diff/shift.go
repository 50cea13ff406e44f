package diff

// This file looks for the features that explain where two models differ. For each feature it keeps one sum
// over the rows where they agree and one over the rest, and ranks the features by how far apart the two means are.

import (
	"cmp"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
)

// A Shift compares a feature's mean where two models agree and where they differ.
// A large one suggests that the models read that feature differently.
type Shift struct {
	Name   string        `json:"name"`
	Agree  logfile.Float `json:"mean_where_they_agree"`
	Differ logfile.Float `json:"mean_where_they_differ"`
	// Deviations is the distance between the means, in standard deviations of the feature.
	Deviations logfile.Float `json:"deviations"`
}

// leastShift is in standard deviations. Less may be rounding error, as in a constant feature.
const leastShift = 0.01

// featureSums adds up the finite elements of one column.
type featureSums struct {
	policies.Column
	elements      []float64
	agree, differ struct{ count, sum float64 }
	squares       float64
}

// featuresRead returns the columns that either model reads.
func featuresRead(header logger.Header, advisors [2]*policies.Advisor) (features []featureSums) {
	for i, column := range policies.ColumnsOf(header.Features) {
		if advisors[0].Reads(i) || advisors[1].Reads(i) {
			features = append(features, featureSums{Column: column, elements: make([]float64, column.Len())})
		}
	}
	return features
}

func (f *featureSums) add(row []byte, agree bool) {
	var count, sum, squares float64
	f.Type.Floats(f.elements, f.Bytes(row))
	for _, x := range f.elements {
		if logfile.IsFinite(x) {
			count++
			sum += x
			squares += x * x
		}
	}
	group := &f.differ
	if agree {
		group = &f.agree
	}
	group.count += count
	group.sum += sum
	f.squares += squares
}

// shifts returns up to show of the largest shifts.
func shifts(features []featureSums, show int) []Shift {
	var all []Shift
	for _, f := range features {
		count := f.agree.count + f.differ.count
		mean := (f.agree.sum + f.differ.sum) / count
		deviation := math.Sqrt(f.squares/count - mean*mean)
		agree := f.agree.sum / f.agree.count
		differ := f.differ.sum / f.differ.count
		shift := math.Abs(agree-differ) / deviation
		if logfile.IsFinite(shift) && shift > leastShift { // a group may be empty
			all = append(all, Shift{f.Name, logfile.Float(agree), logfile.Float(differ), logfile.Float(shift)})
		}
	}
	slices.SortStableFunc(all, func(a, b Shift) int { return cmp.Compare(b.Deviations, a.Deviations) })
	return all[:min(len(all), show)]
}
