package reward

// This file guesses how much inlining a call adds, before any build has shown it. The critic and
// the search of `mlpolicy tune` both start from this guess, and learn how each call departs from it.

// functionOverhead is what a function costs by being one, in bytes: its entry in the runtime's tables,
// its padding and its prologue. An inlined copy has none of them.
const functionOverhead = 115

// PriorGrowth returns the bytes that inlining is expected to add, given the callee's size as a function.
func PriorGrowth(calleeBytes float64) float64 { return max(0, calleeBytes-functionOverhead) }

// PriorDeviation returns the standard deviation of the real growth around a [PriorGrowth].
func PriorDeviation(growth float64) float64 {
	const least, share = 16, 1.0 / 7
	return least + share*growth
}
