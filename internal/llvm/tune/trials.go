package tune

// This file chooses what to try. A trial reverses one decision. Its region is the functions whose size may change with it:
// for the shape of a function only that function, and for its inlining also every function that holds a call of it.
// The most promising trials go first, and one that has lost is tried again only when its region has changed.

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
)

type trial struct {
	lto.Line
	region  []string // its own function comes first
	before  int      // the region's bytes in the best link
	promise float64  // about the bytes that we expect of trying it
	gain    int      // the bytes that it saved
}

// A history holds the latest trial of each line.
type history map[lto.Line]*trial

// shapePromise is what trying another shape is worth on the whole, in bytes.
var shapePromise = map[lto.Aspect]float64{lto.Frame: 2, lto.JumpTables: 8, lto.TailCalls: 1}

// trials returns those that are worth a place in a link, with the most promising first.
func (s *search) trials() (trials []*trial) {
	const leastPromise = 0.05
	add := func(line lto.Line, region []string, promise float64) {
		t := &trial{Line: line, region: region, before: s.best.bytesOf(region), promise: promise}
		last := s.history[line]
		if last != nil {
			t.promise = last.promiseAgain(t.before)
		}
		if t.promise > leastPromise && !s.isFixed(line.Choice) {
			trials = append(trials, t)
		}
	}
	for _, line := range s.best.Shapes {
		add(line, []string{line.Function}, shapePromise[line.Aspect])
	}
	for f, callee := range s.best.Callees {
		choice, region := lto.Choice{Aspect: lto.Inlining, Function: s.best.Name(f.Name)}, s.best.regionOf(f)
		gain, deviation := guessInlining(f, callee)
		if callee.Declined > 0 {
			add(lto.Line{Choice: choice, Yes: true}, region, expectedGain(gain, deviation))
		}
		if callee.Inlined > 0 {
			add(lto.Line{Choice: choice, Yes: false}, region, expectedGain(-gain, deviation))
		}
	}
	// A large region keeps other trials out of its link.
	worth := func(t *trial) float64 { return t.promise / math.Sqrt(float64(len(t.region))) }
	slices.SortFunc(trials, func(a, b *trial) int {
		return cmp.Or(cmp.Compare(worth(b), worth(a)), strings.Compare(a.String(), b.String()))
	})
	return trials
}

// guessInlining returns the bytes that inlining all the calls of a function may save, against inlining none, and the likely error.
func guessInlining(f *ir.Function, callee *lto.Callee) (gain, deviation float64) {
	const (
		bytesPerCost = 0.6
		callBytes    = 6  // which LLVM's cost takes for more than they are
		overhead     = 35 // a function's prologue and its table for unwinding
	)
	calls := float64(callee.Inlined + callee.Declined)
	growth := bytesPerCost*callee.Cost/max(1, calls) + callBytes
	copies := calls
	if f.Linkage == ir.Internal && f.References == 0 { // The function itself goes away.
		gain, copies = overhead, calls-1
	}
	gain -= copies * growth

	// The error has a part for each call, one for the registers of a large body, and one for the guess of the growth.
	const perCall, perRootOfBytes, ofGrowth = 10, 2, 0.3
	size := math.Abs(growth)
	return gain, perCall*math.Sqrt(calls) + perRootOfBytes*math.Sqrt(calls*size) + ofGrowth*copies*size
}

// expectedGain returns the mean of a normal variable that counts as 0 where it is negative, since a loss is not kept.
func expectedGain(mean, deviation float64) float64 {
	z := mean / deviation
	return deviation * (distuv.UnitNormal.Prob(z) + z*distuv.UnitNormal.CDF(z))
}

// promiseAgain returns the promise of repeating a trial, now that its region has so many bytes.
func (t *trial) promiseAgain(bytes int) float64 {
	if bytes == t.before {
		return 0
	}
	const perRootOfBytes = 1.5
	return expectedGain(float64(min(t.gain, 0)), perRootOfBytes*math.Sqrt(math.Abs(float64(bytes-t.before))))
}

// regionOf returns a function, its callers, and the callers of those that were inlined in their turn.
func (r *result) regionOf(f *ir.Function) (region []string) {
	found, isFound := []*ir.Function{f}, map[*ir.Function]bool{f: true}
	for i := 0; i < len(found); i++ {
		region = append(region, r.Name(found[i].Name))
		callee := r.Callees[found[i]]
		if i > 0 && callee != nil && callee.Inlined == 0 {
			continue
		}
		for _, caller := range found[i].Callers {
			if !isFound[caller] {
				isFound[caller] = true
				found = append(found, caller)
			}
		}
	}
	return region
}

// deal puts each trial into the first of at most n batches in which its region is still free.
func deal(trials []*trial, n int) (batches [][]*trial) {
	var taken []map[string]bool
	for _, t := range trials {
		i := slices.IndexFunc(taken, func(isTaken map[string]bool) bool {
			return !slices.ContainsFunc(t.region, func(name string) bool { return isTaken[name] })
		})
		if i < 0 && len(batches) >= n {
			continue
		}
		if i < 0 {
			i, batches, taken = len(batches), append(batches, nil), append(taken, make(map[string]bool))
		}
		batches[i] = append(batches[i], t)
		for _, name := range t.region {
			taken[i][name] = true
		}
	}
	return batches
}

// judge records some trials, and returns the winners that can be kept together, with the best first.
// Two that only share a caller can. One whose inlining changes what another measured has to be tried again.
func (h history) judge(tried []*trial) (winners []*trial) {
	changes := func(a, b *trial) bool {
		return a.Function == b.Function || a.Aspect == lto.Inlining && slices.Contains(b.region, a.Function)
	}
	slices.SortStableFunc(tried, func(a, b *trial) int { return b.gain - a.gain })
	for _, t := range tried {
		clashes := func(winner *trial) bool { return changes(t, winner) || changes(winner, t) }
		switch {
		case t.gain <= 0:
			h[t.Line] = t
		case !slices.ContainsFunc(winners, clashes):
			winners = append(winners, t)
			h[t.Line] = t
			// The way back is now known to lose as much.
			h[lto.Line{Choice: t.Choice, Yes: !t.Yes}] = &trial{before: t.before - t.gain, gain: -t.gain}
		}
	}
	return winners
}

// planWith returns the plan that repeats a link, but for some trials. It holds the policy to the decisions
// that it made, which it would otherwise change in answer to the trials, outside their regions.
func (r *result) planWith(trials []*trial) lto.Plan {
	plan := make(lto.Plan)
	for f, callee := range r.Callees {
		name := r.Name(f.Name)
		if (callee.Inlined > 0) != (callee.Declined > 0) && lto.CanName(name) {
			plan[lto.Choice{Aspect: lto.Inlining, Function: name}] = callee.Inlined > 0
		}
	}
	maps.Copy(plan, r.Plan)
	for _, t := range trials {
		plan[t.Choice] = t.Yes
	}
	return plan
}
