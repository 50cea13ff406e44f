package diff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Change counts the pairs of observations in which a feature differs.
type Change struct {
	Name   string `json:"name"`
	Differ int    `json:"differ"`
}

// A shared is a feature of both logs.
type shared struct {
	spec.Spec
	offsets [2]int
	size    int
	differ  int
}

func (s *shared) in(side int, row *logfile.Row) []byte { return row.Data[s.offsets[side]:][:s.size] }

// Logs compares the observations that have the same context and id in two logs.
// If decision is "", it is the feature that compilers log theirs as.
// It describes up to show differences and contexts.
func Logs(logs [2]*logfile.Joined, decision string, show int) (Result, error) {
	t := newTally(show)
	var features []shared
	if features, t.Unshared = share(logs[0].Header, logs[1].Header); len(features) == 0 {
		return Result{}, errors.New("the logs have no feature in common")
	}
	decided, err := findDecision(features, logs[0].Header.Advice != nil || logs[1].Header.Advice != nil, decision)
	if err != nil {
		return Result{}, err
	}
	if decided >= 0 {
		t.Decision = features[decided].Name
	}
	sameLayout := logs[0].Header.Compare(logs[1].Header) == nil
	var changed []*shared
	t.Unpaired, err = pair(logs, func(rows [2]*logfile.Row) {
		if sameLayout && bytes.Equal(rows[0].Data, rows[1].Data) {
			t.count(rows[0].Context, true)
			return
		}
		agree := true
		changed = changed[:0]
		for i := range features {
			f := &features[i]
			if !logfile.Match(f.Type, f.in(0, rows[0]), f.in(1, rows[1])) {
				f.differ++
				changed = append(changed, f)
				agree = agree && decided >= 0 && i != decided
			}
		}
		if t.count(rows[0].Context, agree) {
			d := Difference{Place: rows[0].Place, Features: logfile.Values(logs[0].Header, rows[0].Data)}
			for _, f := range changed {
				d.A = append(d.A, logfile.ValueOf(f.Spec, f.in(0, rows[0])))
				d.B = append(d.B, logfile.ValueOf(f.Spec, f.in(1, rows[1])))
			}
			t.Differences = append(t.Differences, d)
		}
	})
	for _, f := range features {
		if f.differ > 0 {
			t.Changed = append(t.Changed, Change{f.Name, f.differ})
		}
	}
	slices.SortStableFunc(t.Changed, func(a, b Change) int { return cmp.Compare(b.Differ, a.Differ) })
	t.Cut = slices.Concat(logs[0].Cut, logs[1].Cut)
	return t.result(), err
}

// share matches features by name, type and size. Where several match, they pair off from the end,
// which is where a replay puts its outputs.
func share(a, b logger.Header) (features []shared, unshared [2][]string) {
	type kind struct {
		name string
		typ  spec.Type
		size int
	}
	kindOf := func(s spec.Spec) kind { return kind{s.Name, s.Type, s.Size()} }
	inB := make(map[kind][]int)
	for j, s := range b.Features {
		inB[kindOf(s)] = append(inB[kindOf(s)], j)
	}
	offsetsA, offsetsB := a.Offsets(), b.Offsets()
	for i, s := range slices.Backward(a.Features) {
		if left := inB[kindOf(s)]; len(left) > 0 {
			features = append(features, shared{Spec: s, offsets: [2]int{offsetsA[i], offsetsB[left[len(left)-1]]}, size: s.Size()})
			inB[kindOf(s)] = left[:len(left)-1]
		} else {
			unshared[0] = append(unshared[0], s.Name)
		}
	}
	for j, s := range b.Features {
		if _, left := slices.BinarySearch(inB[kindOf(s)], j); left {
			unshared[1] = append(unshared[1], s.Name)
		}
	}
	slices.Reverse(features)
	slices.Reverse(unshared[0])
	return features, unshared
}

// findDecision returns the index of the decision, or -1 for what a compiler sent over a pipe, which has none.
func findDecision(features []shared, piped bool, name string) (int, error) {
	names := []string{"inlining_decision", "index_to_evict", "priority"}
	if name != "" {
		names = []string{name}
	}
	for i, f := range slices.Backward(features) {
		if slices.Contains(names, f.Name) {
			return i, nil
		}
	}
	switch {
	case name != "":
		return 0, fmt.Errorf("the logs have no feature %q in common", name)
	case piped:
		return -1, nil
	}
	return len(features) - 1, nil
}
