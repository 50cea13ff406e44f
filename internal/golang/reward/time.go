package reward

import "math"

// The cost of a call in instructions. docs/training.md checks the sum against cachegrind's counts.
const (
	instructionsPerStatement = 4
	perCall                  = 7   // the call, the return, and a frame with its check of the stack
	perWord                  = 1.5 // to pass it, or to spill and reload it
	perAlloc                 = 150 // with its share of the collector's work
)

var (
	argWords, resultWords, liveWords = feature("arg_words"), feature("callee_result_words"), feature("live_words")
	loopDepth, callerHeat            = feature("loop_depth"), feature("caller_heat")
	errorPath, panicPath, exitPath   = feature("error_path"), feature("panic_path"), feature("exit_path")
	inliningDefault, callerStandard  = feature("inlining_default"), feature("caller_standard")
)

// overhead returns the instructions that inlining a call saves each time that it runs.
func (e *Experience) overhead(s *site) float64 {
	const mostSpills, noise = 6, 0.1
	row := e.Rows[s.row]
	words := argWords(row) + resultWords(row) + min(liveWords(row), mostSpills)/2
	return perCall + perWord*words + perAlloc*max(0, min(float64(s.savedAllocs)-noise, 1))
}

// guessRuns returns how often a call of which nothing is measured runs, for each statement that its program runs.
func guessRuns(row Row) float64 {
	const usual, perLoop, deepest = 2e-6, 2.5, 3
	if errorPath(row)+panicPath(row) > 0 || callerHeat(row) < 0 {
		return 0
	}
	return usual * math.Pow(perLoop, min(loopDepth(row)+callerHeat(row)/2, deepest)-exitPath(row))
}

// eachLive visits the functions that some program keeps in a trial.
func (e *Experience) eachLive(trial int, visit func(id int32, b *build)) {
	live := make([]bool, len(e.funcs))
	for _, p := range e.trials[trial].programs {
		for _, id := range p.kept {
			live[id] = true
		}
	}
	for id, f := range e.funcs {
		if live[id] {
			visit(int32(id), f.builds[trial])
		}
	}
}

// runs returns how often each site of a trial runs in a workload, for each statement that runs.
//
// A profile counts a place in the source. Inlining and instantiation make copies of it,
// which share that count by how much of their function's calls reach each of them.
func (e *Experience) runs(trial int, w *Workload) map[*site]float64 {
	counts := make([]float64, len(e.places))
	for p, id := range e.places {
		counts[id] = w.runs(p)
	}
	entries, counted := make([]float64, len(e.funcs)), make(map[[2]int32]bool)
	e.eachLive(trial, func(_ int32, b *build) {
		for _, s := range b.sites {
			if key := [2]int32{s.place, s.callee}; counts[s.place] > 0 && !counted[key] {
				counted[key] = true
				entries[s.callee] += counts[s.place]
			}
		}
	})
	flows, totals := make(map[*site]float64), make([]float64, len(e.places))
	e.eachLive(trial, func(_ int32, b *build) {
		for i := range b.sites {
			s := &b.sites[i]
			if counts[s.place] == 0 {
				continue
			}
			flow := 1.0
			for p := s.parent; p >= 0; p = b.sites[p].parent {
				flow *= (counts[b.sites[p].place] + 1) / (entries[b.sites[p].callee] + 1)
			}
			flows[s] = flow
			totals[s.place] += flow
		}
	})
	for s, flow := range flows {
		flows[s] = flow / totals[s.place] * counts[s.place] / w.Statements
	}
	return flows
}

// Slowdown predicts by what share a workload runs more instructions in a trial than under the stock decisions.
func (e *Experience) Slowdown(trial int, w *Workload) (share float64) {
	runs := e.runs(trial, w)
	e.eachLive(trial, func(_ int32, b *build) {
		for i := range b.sites {
			if s := &b.sites[i]; runs[s] > 0 && s.inlined != (inliningDefault(e.Rows[s.row]) == 1) {
				share += math.Copysign(runs[s]*e.overhead(s)/instructionsPerStatement, inliningDefault(e.Rows[s.row])-0.5)
			}
		}
	})
	return share
}
