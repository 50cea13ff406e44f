package explain

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// A Flip is the least change to one feature that reverses the model's answer.
type Flip struct {
	Feature string `json:"feature"`
	From    int64  `json:"from"`
	To      int64  `json:"to"`
	// Distance is the share of the build's calls whose value lies between the two.
	Distance float64 `json:"distance"`
}

// values counts, for each feature, the calls of the build that have each value.
// A flip stays within their range, so that real code could bring it about.
type values []map[int64]int

func newValues() values {
	v := make(values, len(goinline.Features))
	for i := range v {
		v[i] = map[int64]int{0: 0, 1: 0}
	}
	return v
}

func (v values) add(record *wire.Record) {
	for _, d := range record.Decisions {
		for i, value := range d.Features {
			v[i][value]++
		}
	}
}

// consult fills in the model's answer to c, and its flips from the nearest. Where the model fails it has neither.
func (v values) consult(policy *gotool.Policy, c *Call) {
	row, id := make([]int64, len(goinline.Features)), symbol.NameID(c.Name)
	for i, f := range goinline.Features {
		row[i] = c.Features[f.Name]
	}
	answer, err := policy.Ask(row, id)
	if err != nil {
		return
	}
	c.ModelInlines = &answer
	for i, f := range goinline.Features {
		from := row[i]
		flips := func(value int64) bool {
			row[i] = value
			other, err := policy.Ask(row, id)
			row[i] = from
			return err == nil && other != answer
		}
		if to, ok := nearest(from, slices.Sorted(maps.Keys(v[i])), flips); ok {
			c.Flips = append(c.Flips, Flip{f.Name, from, to, v.between(i, from, to)})
		}
	}
	slices.SortStableFunc(c.Flips, func(a, b Flip) int { return cmp.Compare(a.Distance, b.Distance) })
}

// nearest finds the nearest of some values that flips, and then the point on the way there where that starts.
func nearest(from int64, values []int64, flips func(int64) bool) (to int64, ok bool) {
	gap := func(value int64) int64 { return max(value-from, from-value) }
	slices.SortStableFunc(values, func(a, b int64) int { return cmp.Compare(gap(a), gap(b)) })
	i := slices.IndexFunc(values, flips)
	if i < 0 {
		return 0, false
	}
	sign := int64(cmp.Compare(values[i], from))
	steps := sort.Search(int(gap(values[i])), func(steps int) bool { return flips(from + sign*int64(steps)) })
	return from + sign*int64(steps), true
}

// between counts the calls at either end as half.
func (v values) between(feature int, a, b int64) float64 {
	halves, all := 0, 0
	for value, calls := range v[feature] {
		all += calls
		if value == a || value == b {
			halves += calls
		} else if min(a, b) < value && value < max(a, b) {
			halves += 2 * calls
		}
	}
	return float64(halves) / float64(2*all)
}
