package reward

// A Trade sets size against speed.
type Trade struct {
	// Speed is the share of a binary's size that the same share of its run time is worth.
	Speed     float64
	Workloads []*Workload
}

var calleeReach, calleeValues, calleeDispatched = feature("callee_reach"), feature("callee_home_values"), feature("callee_dispatched")

// Advantages returns, for each row, what a policy gains by inlining the calls that have those features,
// as a share of a program's size. It follows [Experience.Assess].
// Likely gives for each row the probability that the policy inlines it, and may be nil.
func (e *Experience) Advantages(trade Trade, likely []float64) []float64 {
	a := &accounts{Experience: e, likely: likely, gains: make([]float64, len(e.Rows))}
	a.valueBodies()
	for p := range e.trials[0].programs {
		mortal := e.mortality(p)
		for t := 1; t < len(e.trials); t++ {
			a.creditSize(t, p, mortal)
		}
	}
	for t := 1; t < len(e.trials); t++ {
		a.creditTime(t, trade)
	}
	for i := range a.gains {
		a.gains[i] /= float64(len(e.trials) - 1)
	}
	return a.gains
}

type accounts struct {
	*Experience
	likely, gains []float64
	// What the best decisions inside each function take off its size: in a copy, and in the function itself.
	inCopy, inPlace []float64
}

// valueBodies finds what the calls in a body are worth, since inlining it is what lets them be inlined.
func (a *accounts) valueBodies() {
	n := len(a.funcs)
	a.inCopy, a.inPlace = make([]float64, n), make([]float64, n)
	const depth = 3
	for range depth {
		inCopy, inPlace, copies, builds := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
		for id, f := range a.funcs {
			for t := 1; t < len(f.builds); t++ {
				if f.builds[t] == nil {
					continue
				}
				builds[id]++
				sites := f.builds[t].sites
				for _, s := range sites {
					if s.inlined {
						copies[s.callee]++
					}
					change := float64(s.growth) + a.inCopy[s.callee]
					switch {
					case !s.free && s.parent < 0, !s.free && !s.inlined: // a rule's decisions are in the function's own size
						change = 0
					case s.free:
						change = min(change, 0)
					}
					if s.parent < 0 {
						inPlace[id] += change
					} else {
						inCopy[sites[s.parent].callee] += change
					}
				}
			}
		}
		for id := range n {
			a.inPlace[id] = inPlace[id] / max(1, builds[id])
			if a.inCopy[id] = a.inPlace[id]; copies[id] > 0 {
				a.inCopy[id] = inCopy[id] / copies[id]
			}
		}
	}
}

// eachCall visits the sites that a program keeps in a trial.
func (e *Experience) eachCall(trial, program int, visit func(*site)) {
	for _, id := range e.trials[trial].programs[program].kept {
		sites := e.funcs[id].builds[trial].sites
		for i := range sites {
			visit(&sites[i])
		}
	}
}

// mortality returns for each function the chance that a program drops it once all its calls are inlined.
// Any trial in which they all were shows the answer. Otherwise it is a guess.
func (e *Experience) mortality(program int) []float64 {
	died, could := make([]float64, len(e.funcs)), make([]float64, len(e.funcs))
	for t := 1; t < len(e.trials); t++ {
		called, stays := make([]bool, len(e.funcs)), make([]bool, len(e.funcs))
		e.eachCall(t, program, func(s *site) {
			called[s.callee], stays[s.callee] = true, stays[s.callee] || !s.inlined
			if row := e.Rows[s.row]; could[s.callee] == 0 {
				const faint = 0.01
				could[s.callee] = faint
				if calleeValues(row)+calleeDispatched(row) == 0 {
					died[s.callee] = faint * []float64{0.95, 0.6, 0.4, 0.4}[min(int(calleeReach(row))&3, 3)]
				}
			}
		})
		kept := make([]bool, len(e.funcs))
		for _, id := range e.trials[t].programs[program].kept {
			kept[id] = true
		}
		for id := range e.funcs {
			if called[id] && !stays[id] {
				if could[id]++; !kept[id] {
					died[id]++
				}
			}
		}
	}
	for id := range died {
		died[id] /= max(could[id], 1e-9)
	}
	return died
}

// creditSize charges each call with its growth, and shares a callee's size among the calls that keep it alive.
//
// The linker drops a callee only if every call is inlined. Shares that follow each call's growth
// make them all pay or all lose, and more goes to the calls that the policy is least likely to inline.
func (a *accounts) creditSize(trial, program int, mortal []float64) {
	growth := func(s *site) float64 { return float64(s.growth) + a.inCopy[s.callee] }
	claim := func(s *site) float64 {
		const least, floor = 10, 0.15
		c := max(growth(s), 0) + least
		if a.likely != nil {
			c *= 1 - a.likely[s.row] + floor
		}
		return c
	}
	claims, pinned := make([]float64, len(a.funcs)), make([]bool, len(a.funcs))
	a.eachCall(trial, program, func(s *site) {
		if s.free {
			claims[s.callee] += claim(s)
		} else if !s.inlined {
			pinned[s.callee] = true
		}
	})
	weight := 1 / a.trials[trial].programs[program].bytes / float64(len(a.trials[trial].programs))
	a.eachCall(trial, program, func(s *site) {
		if !s.free {
			return
		}
		saved := -growth(s)
		if size := a.own(s.callee).bytes; size > 0 && !pinned[s.callee] {
			saved += mortal[s.callee] * (size + a.inPlace[s.callee]) * claim(s) / claims[s.callee]
		}
		a.gains[s.row] += weight * saved
	})
}

// creditTime credits each call with the time that it would take if it were not inlined.
func (a *accounts) creditTime(trial int, trade Trade) {
	runs := make(map[*site]float64)
	for _, w := range trade.Workloads {
		for s, n := range a.runs(trial, w) {
			runs[s] += n / float64(len(trade.Workloads))
		}
	}
	// A few workloads show where time goes in the standard library, but elsewhere a guess has its say.
	const standardGuess = 0.2
	for p := range a.trials[trial].programs {
		a.eachCall(trial, p, func(s *site) {
			guess := guessRuns(a.Rows[s.row]) / float64(len(a.trials[trial].programs))
			if callerStandard(a.Rows[s.row]) == 1 && len(trade.Workloads) > 0 {
				guess *= standardGuess
			}
			runs[s] += guess
		})
	}
	worth := func(s *site) float64 { return trade.Speed * runs[s] * a.overhead(s) / instructionsPerStatement }

	// The compiler inlines nothing in the copy of a function literal.
	inLiterals := make([]float64, len(a.funcs))
	a.eachLive(trial, func(id int32, b *build) {
		for i := range b.sites {
			if s := &b.sites[i]; s.inLiteral && inliningDefault(a.Rows[s.row]) == 1 {
				inLiterals[id] += worth(s)
			}
		}
	})
	a.eachLive(trial, func(_ int32, b *build) {
		for i := range b.sites {
			if s := &b.sites[i]; s.free {
				a.gains[s.row] += worth(s) - inLiterals[s.callee]
			}
		}
	})
}
