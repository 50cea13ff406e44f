package reward

// A call's advantage is its share of the callee's size, less what inlining it costs.
//
// The share: the linker drops a function only if every call of it is inlined, in every module. So its
// size is divided among all its calls by their costs, which makes them all pay or all lose.
//
// The cost: the call's growth is paid once if its caller stays a function, and once for each copy if the caller
// is inlined in turn. A caller that grows may flip from the second to the first, so the cost is the lesser of the two.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/clang/ir"
)

// Advantages returns for each row what a policy gains by inlining the calls that have those features.
// It follows [Experience.Assess]. Yes gives the probability that the policy inlines each row, and may be nil.
func (e *Experience) Advantages(yes []float64) []float64 {
	advantages := make([]float64, len(e.rows))
	for _, p := range e.projects {
		for _, b := range p.builds {
			// Between counting bytes, which only large programs would decide, and percentages, where a tiny one has too much say.
			weight := 1 / math.Sqrt(b.bytes)
			for i, saved := range b.savings(p.dropped, yes) {
				advantages[b.calls[i].row] += weight * saved
			}
		}
	}
	return advantages
}

// countCopies returns how often each body is in the program as a function of its own, and how often in all.
// The linker keeps one of a function's emitted bodies, so each counts for its part of one.
func (b *build) countCopies() (own, all []float64) {
	emitted := make([]float64, len(b.functions))
	for _, body := range b.bodies {
		if body.emitted {
			emitted[body.function]++
		}
	}
	own = make([]float64, len(b.bodies))
	for i, body := range b.bodies {
		if body.emitted && b.functions[body.function].Kept {
			own[i] = 1 / emitted[body.function]
		}
	}
	all = slices.Clone(own)
	for _, c := range slices.Backward(b.calls) { // so each caller's count is complete
		if c.inlined {
			all[c.callee] += all[c.caller]
		}
	}
	return own, all
}

// A balance sums up a function over the whole program.
type balance struct {
	copies    float64 // of all its bodies
	calls     float64 // that the program has or had of it
	growth    float64 // if they are all inlined
	bytes     float64 // as a function of its own
	droppable bool
	external  bool // it belongs to another library, so keeping it costs nothing
}

// freed returns the bytes that leave the program with the function's last call.
func (f *balance) freed() float64 {
	if !f.droppable || f.external {
		return 0
	}
	return f.bytes
}

// costOf returns what it costs the program if the function grows. If hasGrown, its sizes already include that.
func (f *balance) costOf(growth float64, hasGrown bool) float64 {
	// How often the function's code is in the program if none of its calls is inlined, and if all are.
	ifCalled, ifInlined := 1.0, f.calls
	if f.external {
		ifCalled = 0
	} else if !f.droppable {
		ifInlined++
	}
	gain := f.freed() - f.growth // from inlining them all
	if hasGrown {
		gain += (ifInlined - ifCalled) * growth
	}
	return min(ifCalled*growth+max(gain, 0), ifInlined*growth+max(-gain, 0))
}

func (b *build) balances(dropped []bool, own, copies []float64) []balance {
	balances := make([]balance, len(b.functions))
	for i, body := range b.bodies {
		f := &balances[body.function]
		f.copies += copies[i]
		f.bytes += copies[i] * body.bytes
	}
	for _, c := range b.calls {
		times := own[c.caller] // in the caller's other copies, the call comes up again
		if c.inlined {
			times = copies[c.caller]
		}
		f := &balances[b.bodies[c.callee].function]
		f.calls += times
		f.growth += times * c.growth
	}
	for i, function := range b.functions {
		f := &balances[i]
		if f.copies > 0 {
			f.bytes /= f.copies
		}
		f.droppable = f.calls > 0 && (!function.Pinned || dropped[i])
		f.external = function.Linkage == ir.Available
	}
	return balances
}

// savings returns the bytes that inlining each call saves the program.
func (b *build) savings(dropped []bool, yes []float64) []float64 {
	const (
		leastClaim = 3    // bytes, so that a call that costs nothing still has a share
		sureShare  = 0.15 // more goes to the calls that the policy is least likely to inline, since they keep the callee alive
	)
	own, copies := b.countCopies()
	balances := b.balances(dropped, own, copies)

	// A declined call that comes up again must not claim twice. So a first decision shares with the other first
	// decisions, and a repeated one with the calls that are in the program in the end.
	firstClaims, finalClaims := make([]float64, len(b.functions)), make([]float64, len(b.functions))
	savings, claims := make([]float64, len(b.calls)), make([]float64, len(b.calls))
	for i, c := range b.calls {
		if copies[c.caller] == 0 {
			continue // the program does not use the caller
		}
		caller := &balances[b.bodies[c.caller].function]
		part := copies[c.caller] / caller.copies // the caller's other modules have the same call, and bear the rest
		cost := part * caller.costOf(c.growth, c.inlined)
		savings[i] = -cost
		claims[i] = max(cost, 0) + part*leastClaim
		if yes != nil {
			claims[i] *= 1 - yes[c.row] + sureShare
		}

		callee := b.bodies[c.callee].function
		if !c.repeated {
			firstClaims[callee] += claims[i]
		}
		if c.inlined {
			finalClaims[callee] += claims[i]
		} else {
			finalClaims[callee] += claims[i] * own[c.caller] / copies[c.caller]
		}
	}
	for i, c := range b.calls {
		callee := b.bodies[c.callee].function
		total := firstClaims[callee]
		if c.repeated {
			total = finalClaims[callee]
		}
		if claims[i] > 0 {
			savings[i] += balances[callee].freed() * claims[i] / max(total, claims[i])
		}
	}
	return savings
}
