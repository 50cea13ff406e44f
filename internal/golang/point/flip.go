package point

// This file finds out why a model answered as it did. For each feature in turn it looks for the least change
// that reverses the answer. It tries only values within the range that the build has, which real code could bring about.

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A Flip is the least change to one feature that reverses the model's answer.
type Flip struct {
	Feature string `json:"feature"`
	From    int64  `json:"from"`
	To      int64  `json:"to"`
	// Distance is the share of the build's decisions whose value lies between the two.
	Distance float64 `json:"distance"`
}

// A histogram counts the decisions at which one feature has each value.
type histogram map[int64]int

// Flips returns the model's answer for some features, and its flips from the nearest to the farthest.
// It returns neither if there is no model, or if the model fails.
func (q *Inquiry) Flips(features []int64, id symbol.ID) (_ *bool, flips []Flip) {
	if !q.HasModel() {
		return nil, nil
	}
	answer, err := q.Ask(features, id)
	if err != nil {
		return nil, nil
	}
	for i, values := range q.histograms() {
		changed := slices.Clone(features)
		reverses := func(value int64) bool {
			changed[i] = value
			other, err := q.Ask(changed, id)
			return err == nil && other != answer
		}
		from := features[i]
		if to, ok := values.nearest(from, reverses); ok {
			flips = append(flips, Flip{q.Point.Features[i].Name, from, to, values.between(from, to)})
		}
	}
	slices.SortStableFunc(flips, func(a, b Flip) int { return cmp.Compare(a.Distance, b.Distance) })
	return &answer, flips
}

// histograms returns one for each feature. It counts the build's decisions only once.
func (q *Inquiry) histograms() []histogram {
	if q.counted != nil {
		return q.counted
	}
	for range q.Point.Features {
		q.counted = append(q.counted, histogram{0: 0, 1: 0}) // a yes or no may flip even if the build has only one
	}
	for _, record := range q.Records {
		for _, d := range record.Decisions {
			for i, value := range d.Features {
				q.counted[i][value]++
			}
		}
	}
	return q.counted
}

// nearest finds the value in h that is nearest to from and reverses the answer.
// It returns the first whole number on the way there that does so too.
func (h histogram) nearest(from int64, reverses func(int64) bool) (to int64, ok bool) {
	gap := func(value int64) int64 { return max(value-from, from-value) }
	values := slices.SortedFunc(maps.Keys(h), func(a, b int64) int { return cmp.Or(cmp.Compare(gap(a), gap(b)), cmp.Compare(a, b)) })
	i := slices.IndexFunc(values, reverses)
	if i < 0 {
		return 0, false
	}
	sign := int64(cmp.Compare(values[i], from))
	steps := sort.Search(int(gap(values[i])), func(steps int) bool { return reverses(from + sign*int64(steps)) })
	return from + sign*int64(steps), true
}

// between returns the share of the decisions whose value lies between a and b. Those at either end count as half.
func (h histogram) between(a, b int64) float64 {
	halves, all := 0, 0
	for value, count := range h {
		all += count
		if value == a || value == b {
			halves += count
		} else if min(a, b) < value && value < max(a, b) {
			halves += 2 * count
		}
	}
	return float64(halves) / float64(2*all)
}
