package profile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// This file sums the time that passes through each call, and writes it as the compiler's own PGO reads it.
// "go tool preprofile" does that too, but it takes only one file, refuses perf's, and holds a whole profile in memory.

// A Call is a place that calls a function, as the compiler's PGO knows it.
type Call struct {
	Caller, Callee string
	// Offset is the call's line, less the line on which the caller starts.
	Offset int64
}

// A WeightedCall is a call with the time that passes through it.
type WeightedCall struct {
	Call
	Weight float64
}

// maxCalls bounds what every compiler process must load. The heaviest stay.
const maxCalls = 1 << 15

// callWeights sums time by call.
type callWeights map[callKey]float64

type callKey struct {
	caller frame
	callee *function
}

// add follows the compiler's authors in counting only the two innermost locations.
// Calls further out may have been made only once, however long they took.
func (w callWeights) add(stack []*location, time float64) {
	var callee *function
	for i, l := range stack[:min(len(stack), 2)] {
		frames := l.frames
		if i > 0 && l == stack[0] { // its inner calls have been counted
			frames = frames[:min(1, len(frames)-1)]
		}
		for _, caller := range frames {
			if callee != nil {
				w[callKey{caller, callee}] += time
			}
			callee = caller.function
		}
	}
}

// heaviest returns the calls that stay, by name.
func (w callWeights) heaviest() []WeightedCall {
	// Sorting by name is slow, so a call that is far too light to stay does not get that far.
	sorted := slices.Sorted(maps.Values(w))
	var calls []WeightedCall
	for key, weight := range w {
		if len(sorted) <= 2*maxCalls || weight > sorted[len(sorted)-2*maxCalls] {
			calls = append(calls, WeightedCall{Call{key.caller.symbol, key.callee.symbol, key.caller.line - key.caller.startLine}, weight})
		}
	}
	return heaviest(calls)
}

// heaviest sums the weights of equal calls, and returns them in the compiler's order.
func heaviest(calls []WeightedCall) []WeightedCall {
	slices.SortStableFunc(calls, compareCalls)
	merged := calls[:0]
	for _, c := range calls {
		if last := len(merged) - 1; last >= 0 && merged[last].Call == c.Call {
			merged[last].Weight += c.Weight
		} else {
			merged = append(merged, c)
		}
	}
	slices.SortFunc(merged, func(a, b WeightedCall) int {
		if a.Weight != b.Weight {
			return cmp.Compare(b.Weight, a.Weight)
		}
		return compareCalls(a, b)
	})
	return merged[:min(len(merged), maxCalls)]
}

func compareCalls(a, b WeightedCall) int {
	if a.Caller != b.Caller {
		return strings.Compare(a.Caller, b.Caller)
	}
	return cmp.Or(strings.Compare(a.Callee, b.Callee), cmp.Compare(a.Offset, b.Offset))
}

// PGO returns a file for the compiler's -pgoprofile flag, or nil if the profile has no calls with lines.
func (p *Profile) PGO() []byte {
	if len(p.Calls) == 0 {
		return nil
	}
	// The compiler sums the weights as integers, and cycles across a fleet could overflow them.
	const maxWeight = 1 << 45
	scale := min(1, maxWeight/p.Calls[0].Weight)
	text := []byte("GO PREPROFILE V1\n")
	for _, c := range p.Calls {
		if !strings.ContainsAny(c.Caller+c.Callee, "\r\n") {
			text = fmt.Appendf(text, "%s\n%s\n%d %.0f\n", c.Caller, c.Callee, c.Offset, math.Ceil(scale*c.Weight))
		}
	}
	return text
}
