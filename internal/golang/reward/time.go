package reward

// This file prices the time that a call takes.
//
// Time is not measured, since a build that had to be run would be too slow and too noisy to learn from.
// It is predicted: the instructions that a call takes when it is not inlined, times how often it runs.
// How often is learned from coverage profiles (heat.go). Without any, it is guessed from the loops around the call.

import (
	"math"

	"github.com/mlpolicy/mlpolicy/spec"
)

// These estimate the cost of a call in instructions. `measure -check`, in internal/golang/measure,
// prints what they predict for a policy beside what cachegrind counts.
const (
	instructionsPerStatement = 4
	perCall                  = 7   // the call, the return, and a frame with its check of the stack
	perWord                  = 1.5 // to pass it, or to spill and reload it
)

var (
	argWords, resultWords, liveWords = feature("arg_words"), feature("callee_result_words"), feature("live_words")
	loopDepth, callerHeat            = feature("loop_depth"), feature("caller_heat")
	errorPath, panicPath, exitPath   = feature("error_path"), feature("panic_path"), feature("exit_path")
	inliningDefault                  = feature("inlining_default")
)

// callStatements returns the time that inlining a call saves each time that it runs, in units of one statement's.
func callStatements(row Row) float64 {
	const (
		mostLiveWords = 6   // more are on the stack anyway
		spilledShare  = 0.5 // of the live words
	)
	words := argWords(row) + resultWords(row) + spilledShare*min(liveWords(row), mostLiveWords)
	return (perCall + perWord*words) / instructionsPerStatement
}

// guessFrequency returns how often a call runs, for each statement that its program runs.
func guessFrequency(row Row) float64 {
	if errorPath(row)+panicPath(row) > 0 {
		return 0
	}
	return guessFromLoops(loopDepth(row), callerHeat(row), exitPath(row))
}

// guessFromLoops returns how often some code runs, for each statement that its program runs. Loops counts
// those around it, heat is that of its function, and exits is 1 if the code is on a way out of that function.
func guessFromLoops(loops, heat, exits float64) float64 {
	const (
		outsideLoops = 2e-6
		perLoop      = 2.5 // the factor for each loop around the code
		mostLoops    = 3
		loopsPerHeat = 0.5
	)
	if heat < 0 {
		return 0 // only initializers run it
	}
	return outsideLoops * math.Pow(perLoop, min(loops+loopsPerHeat*heat, mostLoops)-exits)
}

// frequencies returns how often each site of a build runs in a workload, for each statement that runs.
//
// A profile counts a place in the source. Inlining and instantiation make copies of it,
// which share that count by how much of their function's calls reach each of them.
func (e *Experience) frequencies(build int, w *Workload) map[*site]float64 {
	counts := make([]float64, len(e.placeIDs))
	for p, id := range e.placeIDs {
		counts[id] = w.count(p)
	}
	live := e.liveSites(build)

	// How often each function is called, from anywhere.
	type edge struct{ place, callee int32 }
	entries := make([]float64, len(e.funcIDs))
	counted := make(map[edge]bool)
	for _, s := range live {
		call := edge{s.place, s.callee}
		if counts[s.place] > 0 && !counted[call] {
			counted[call] = true
			entries[s.callee] += counts[s.place]
		}
	}

	shares := make(map[*site]float64)
	totals := make([]float64, len(counts))
	for id, s := range live {
		if counts[s.place] == 0 {
			continue
		}
		sites := e.builds[build].bodies[id].sites
		share := 1.0
		for p := s.parent; p >= 0; p = sites[p].parent {
			share *= (counts[sites[p].place] + 1) / (entries[sites[p].callee] + 1)
		}
		shares[s] = share
		totals[s.place] += share
	}
	for s, share := range shares {
		shares[s] = share / totals[s.place] * counts[s.place] / w.Statements
	}
	return shares
}

// rowFrequencies returns how often the calls that the policy decides in each row run,
// for each statement that the mean program runs.
func (e *Experience) rowFrequencies(build int, workloads []*Workload) []float64 {
	programs := e.builds[build].programs
	guesses := make([]float64, len(e.Rows))
	observations := make([]observation, len(e.Rows))
	for i, row := range e.Rows {
		observations[i].features = row
	}
	for i, p := range programs {
		for _, s := range e.linkedSites(build, i) {
			if s.asked {
				guesses[s.row] += guessFrequency(e.Rows[s.row]) / float64(len(programs))
				observations[s.row].exposure += 1 / p.bytes
			}
		}
	}
	if len(workloads) == 0 {
		return guesses
	}

	for _, w := range workloads {
		frequency := e.frequencies(build, w)
		byRow := make(map[int32]float64)
		for _, s := range e.liveSites(build) {
			if s.asked && frequency[s] > 0 {
				byRow[s.row] += frequency[s] / float64(len(workloads))
			}
		}
		for row, sum := range byRow {
			observations[row].frequencies = append(observations[row].frequencies, sum)
		}
	}
	return expectFrequencies(observations)
}

// Slowdown predicts by what share a workload runs more instructions in a build than under the stock decisions.
func (e *Experience) Slowdown(build int, w *Workload) (share float64) {
	frequency := e.frequencies(build, w)
	for _, s := range e.liveSites(build) {
		row := e.Rows[s.row]
		moreCalls := inliningDefault(row) - float64(spec.Bit(s.inlined)) // 1, 0 or -1
		share += moreCalls * frequency[s] * callStatements(row)
	}
	return share
}
