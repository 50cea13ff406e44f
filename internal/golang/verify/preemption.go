package verify

// The promise of preemption. A stack check is also where a goroutine polls for a request to stop. With signals off or
// blocked, a loop that can go round without one holds up the garbage collector for as long as it runs.
//
// The loops of the two builds are matched through what is in them. Each branch or call in one of ours has counterparts
// on the same line under stock, and the loops around those vote. Ours is a breach if it can spin, none of them can, and one
// of their polls is gone. If all are still there, a path that avoids them is one that the conditions never allow.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

// A pollFinder knows where one build polls.
type pollFinder struct {
	// overrule has the first say on whether a call polls, if it is sure.
	overrule func(*call) (polls, sure bool)
	// polls says for each function with no stack check whether it polls before it returns.
	polls map[*function]bool
	// spins has the loops that can go round without a poll.
	spins map[*machine.Loop]bool
}

func findPolls(p *program, overrule func(*call) (polls, sure bool)) *pollFinder {
	finder := &pollFinder{overrule, make(map[*function]bool), make(map[*machine.Loop]bool)}
	for _, fn := range p.funcs {
		finder.settle(fn)
	}
	for _, fn := range p.funcs {
		var polling map[*machine.Block]bool
		for i := range fn.flow.Blocks {
			b := &fn.flow.Blocks[i]
			if b.Loop == nil || b.Loop.Header != b {
				continue
			}
			if polling == nil {
				polling = finder.pollingBlocks(fn)
			}
			finder.spins[b.Loop] = !b.Loop.AlwaysPasses(func(b *machine.Block) bool { return polling[b] })
		}
	}
	return finder
}

func (finder *pollFinder) pollingBlocks(fn *function) map[*machine.Block]bool {
	blocks := make(map[*machine.Block]bool)
	for _, c := range fn.calls {
		if finder.isPoll(c) {
			blocks[fn.flow.BlockOf(c.at)] = true
		}
	}
	return blocks
}

// isPoll reports whether a real call always polls.
func (finder *pollFinder) isPoll(c *call) bool {
	if polls, sure := finder.overrule(c); sure {
		return polls
	}
	return finder.polls[c.callee] || c.callee.checksStack
}

// settle works out whether a function with no stack check cannot return without a poll, after doing so for its callees.
func (finder *pollFinder) settle(fn *function) {
	if _, known := finder.polls[fn]; known || fn.checksStack || len(fn.calls) == 0 {
		return
	}
	finder.polls[fn] = false // for a recursion
	for _, c := range fn.calls {
		if c.callee != nil {
			finder.settle(c.callee)
		}
	}
	polling := finder.pollingBlocks(fn)
	always := len(polling) > 0
	avoidsPoll := func(b *machine.Block) bool {
		always = always && (polling[b] || !b.Exits)
		return !polling[b]
	}
	if entry := &fn.flow.Blocks[0]; avoidsPoll(entry) {
		machine.Search(entry, avoidsPoll)
	}
	finder.polls[fn] = always
}

// A ballot is what the stock loops say of one of ours.
type ballot struct {
	// fn has our loop, and at is an instruction in it.
	fn *function
	at int
	// voters are the stock loops, and spun is set if any of them can spin.
	voters []voter
	spun   bool
}

type voter struct {
	fn   *function
	loop *machine.Loop
}

// A keptCall is our build of a real stock call.
type keptCall struct {
	fn *function
	*call
}

func checkPreemption(c *comparison, f *findings) {
	c.skipLuckyCalls(f)
	// Doubt must not count against our build. So an indirect call polls in ours, and does not under stock.
	before := findPolls(c.stock, func(k *call) (polls, sure bool) { return false, k.callee == nil || c.lucky[k] })
	after := findPolls(c.ours, func(k *call) (polls, sure bool) { return true, k.callee == nil })
	inParallel(c.roots, func(_ int, root *pair) {
		for loop, b := range vote(root, before) {
			if b.spun {
				continue
			}
			f.checked.Add(1)
			if !after.spins[loop] {
				continue
			}
			// A poll that is now in a callee is still in the loop.
			kept := keptCalls(root)
			stillPolls := func(now keptCall) bool {
				return after.isPoll(now.call) && (now.fn != b.fn || loop.Contains(now.fn.flow.BlockOf(now.at)))
			}
			for _, v := range b.voters {
				for _, was := range v.fn.calls {
					if v.loop.Contains(v.fn.flow.BlockOf(was.at)) && before.isPoll(was) && !slices.ContainsFunc(kept[was], stillPolls) {
						f.breach(b.fn.Name, "the loop around %s can go round without a stack check, which under stock it passes in %s, called from %s",
							b.fn.source(b.at), was.name, v.fn.Name)
					}
				}
			}
		}
	})
}

// vote returns a ballot for each of our loops below a root that has a counterpart.
func vote(root *pair, before *pollFinder) map[*machine.Loop]*ballot {
	ballots := make(map[*machine.Loop]*ballot)
	root.walk(func(p *pair) {
		p.eachCounterpart(func(stockFn *function, stockAt int, fn *function, at int) {
			v, loop := voter{stockFn, stockFn.loopOf(stockAt)}, fn.loopOf(at)
			if v.loop == nil || loop == nil {
				return
			}
			if ballots[loop] == nil {
				ballots[loop] = &ballot{fn: fn, at: at}
			}
			b := ballots[loop]
			if !slices.Contains(b.voters, v) {
				b.voters = append(b.voters, v)
			}
			// A cycle that is no natural loop would lend its instructions to the loop around it.
			b.spun = b.spun || before.spins[v.loop] || stockFn.flow.Irreducible
		})
	})
	return ballots
}

// keptCalls returns our real calls below a root, by their stock counterparts.
func keptCalls(root *pair) map[*call][]keptCall {
	kept := make(map[*call][]keptCall)
	root.walk(func(p *pair) {
		for _, calls := range p.shared {
			if calls[ours].inlined == nil {
				kept[calls[stock]] = append(kept[calls[stock]], keptCall{p.bodies[ours].fn, calls[ours]})
			}
		}
	})
	return kept
}

// eachCounterpart visits the instructions that hold the same branch or call of p's source in the two builds.
// The positions of other instructions, such as moves between registers, say too little of where they run.
func (p *pair) eachCounterpart(visit func(stockFn *function, stockAt int, fn *function, at int)) {
	before, after := p.bodies[stock], p.bodies[ours]
	inLoops := func(b body) []int32 {
		return slices.DeleteFunc(slices.Clone(b.code), func(i int32) bool {
			in := b.fn.flow.Code[i]
			return b.fn.loopOf(int(i)) == nil || in.Kind != machine.Branch && !in.IsCall()
		})
	}
	stockCode := inLoops(before)
	for _, at := range inLoops(after) {
		for _, stockAt := range stockCode {
			if before.fn.places[stockAt].line == after.fn.places[at].line {
				visit(before.fn, int(stockAt), after.fn, int(at))
			}
		}
	}
	// A call that only we inline is where its least nested instruction is.
	if before.called() && !after.called() {
		outermost := -1
		after.eachInstruction(func(i int) {
			if outermost < 0 || after.fn.loopOf(i).Depth() < after.fn.loopOf(outermost).Depth() {
				outermost = i
			}
		})
		if outermost >= 0 {
			visit(p.parent.bodies[stock].fn, before.via.at, after.fn, outermost)
		}
	}
}
