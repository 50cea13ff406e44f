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
// It follows [Experience.Assess].
func (e *Experience) Advantages() []float64 {
	// The estimates from a small corpus are poor, so there a call leans to what the policy did before.
	const mostInertia, fewRows = 60, 1000 // bytes, and the number of rows that halves them
	inertia := mostInertia * fewRows / float64(fewRows+len(e.rows))

	advantages := make([]float64, len(e.rows))
	e.eachBuild(func(b *build) {
		// Between counting bytes, which only large programs would decide, and percentages, where a tiny one has too much say.
		weight := 1 / math.Sqrt(b.bytes)
		for i, saved := range b.savings() {
			row := int(b.calls[i].row)
			if b.calls[i].inlined {
				saved += inertia
			} else {
				saved -= inertia
			}
			advantages[row] += weight * (saved + e.caution(row))
		}
	})
	// Scaling a row leaves its best decision as it is. Unscaled, most of the learning
	// would go to what is plain anyway: that a huge function with many calls should stay one.
	const plainGrowth = 400 // bytes, at which a row counts half
	for row, features := range e.rows {
		advantages[row] /= 1 + e.roughCode(row)*float64(features[calleeCalls])/plainGrowth
	}
	return advantages
}

// caution returns the bytes by which a call in C leans to what clang does at -Oz. C has no templates, so
// there is little to gain, and one wrong guess about a large function would lose more than that.
func (e *Experience) caution(row int) float64 {
	const (
		leastMargin, marginShare = 15, 0.4 // in bytes, and of the callee's code
		clangThreshold           = 5
	)
	features := e.rows[row]
	if features[isCxx] != 0 {
		return 0
	}
	margin := leastMargin + marginShare*e.roughCode(row)
	if features[costSum] < clangThreshold || features[lastCallToStatic] != 0 {
		return margin
	}
	return -margin
}

// savings returns the bytes that inlining each call saves the program.
func (b *build) savings() []float64 {
	const leastClaim = 3 // bytes, so that a call that costs nothing still has a share

	own, copies := b.countCopies()
	balances := b.balances(own, copies)
	costs, claims := make([]float64, len(b.calls)), make([]float64, len(b.calls))
	for i, c := range b.calls {
		if copies[c.caller] == 0 {
			continue // the program does not use the caller
		}
		caller := &balances[b.bodies[c.caller].function]
		part := copies[c.caller] / caller.copies // the caller's other modules have the same call, and bear the rest
		costs[i] = part * caller.costOf(c.growth, c.inlined)
		claims[i] = max(costs[i], 0) + part*leastClaim
	}

	savings := b.shares(claims, own, copies)
	for i, c := range b.calls {
		savings[i] = savings[i]*balances[b.bodies[c.callee].function].freed() - costs[i]
	}
	return savings
}

// shares returns the part of its callee that each call is credited with, given their claims.
func (b *build) shares(claims, own, copies []float64) []float64 {
	// A declined call that comes up again must not claim twice. So a first decision shares with the other first
	// decisions, and a repeated one with the calls that are in the program in the end.
	first, final := make([]float64, len(b.functions)), make([]float64, len(b.functions))
	inModule := make([]float64, len(b.bodies)) // the first decisions' claims on each body
	for i, c := range b.calls {
		callee := b.bodies[c.callee].function
		if !c.repeated {
			first[callee] += claims[i]
			inModule[c.callee] += claims[i]
		}
		if c.inlined {
			final[callee] += claims[i]
		} else if claims[i] > 0 {
			final[callee] += claims[i] * own[c.caller] / copies[c.caller]
		}
	}

	// Within a module a policy knows what it has done. Once a call stays, the later ones have nothing
	// to gain. Once some are inlined, their cost is spent, and the rest have all the more.
	stays, open := make([]bool, len(b.bodies)), slices.Clone(inModule)
	shares := make([]float64, len(b.calls))
	for i, c := range b.calls {
		claim, callee := claims[i], b.bodies[c.callee].function
		switch {
		case claim == 0 || stays[c.callee]:
		case c.repeated:
			shares[i] = claim / max(final[callee], claim)
		default:
			shares[i] = inModule[c.callee] / first[callee] * claim / max(open[c.callee], claim)
		}
		if c.inlined && !c.repeated {
			open[c.callee] -= claim
		}
		if !c.inlined && own[c.caller] > 0 {
			stays[c.callee] = true
		}
	}
	return shares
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
	imported  bool // it belongs to another library
}

func (b *build) balances(own, copies []float64) []balance {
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
		f.droppable = f.calls > 0 && !function.Pinned
		f.imported = function.Linkage == ir.Available
	}
	return balances
}

// importBytes is about half of what a program spends on naming a function of another library.
// The other half is for the functions that its body calls, which may then have to be named.
const importBytes = 64

// freed returns the bytes that leave the program with the function's last call.
func (f *balance) freed() float64 {
	switch {
	case !f.droppable:
		return 0
	case f.imported:
		return importBytes
	}
	return f.bytes
}

// flipShare is how much of what a caller gains by being inlined counts as lost when it flips. Most are
// wrappers in a chain, where some link stays a function in any case. It was tuned on held-out programs.
const flipShare = 0.3

// costOf returns what it costs the program if the function grows. If hasGrown, its sizes already include that.
func (f balance) costOf(growth float64, hasGrown bool) float64 {
	if hasGrown {
		f.bytes -= growth
		f.growth -= f.calls * growth
	}
	// A small wrapper often seems to shrink its callers, but that is the stack frame of those
	// that are wrappers themselves. Counted for every copy, it would make any wrapper look too good to grow.
	gain := flipShare * (f.freed() - max(f.growth, 0))

	// How often the function's code is in the program if none of its calls is inlined, and if all are.
	ifCalled, ifInlined := 1.0, f.calls
	if f.imported {
		ifCalled = 0
	} else if !f.droppable {
		ifInlined++
	}
	return min(ifCalled*growth+max(gain, 0), ifInlined*growth+max(-gain, 0))
}
