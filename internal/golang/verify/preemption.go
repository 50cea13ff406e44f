package verify

// The promise of preemption. A stack check is also where a goroutine polls for a request to stop. With signals off or
// blocked, a loop that can go round without one holds up the garbage collector for as long as it runs.
//
// The loops of the two builds are matched through what is in them. Each branch or call in one of ours has counterparts
// on the same line under stock, and the loops around those vote. Ours is a breach if it can spin and none of them can.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

// A pollFinder knows where one build polls.
type pollFinder struct {
	// overrule has the first say on whether a call polls, if it is sure.
	overrule func(*call) (polls, sure bool)
	// polls says for each function whether it polls before it returns.
	polls map[*function]bool
	// spins has the loops that can go round without a poll.
	spins map[*machine.Loop]bool
}

func findPolls(p *program, overrule func(*call) (polls, sure bool)) *pollFinder {
	finder := &pollFinder{overrule, make(map[*function]bool), make(map[*machine.Loop]bool)}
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
		polls, sure := finder.overrule(c)
		if !sure {
			polls = finder.alwaysPolls(c.callee)
		}
		if polls {
			blocks[fn.flow.BlockOf(c.at)] = true
		}
	}
	return blocks
}

// alwaysPolls reports whether a function has a stack check, or cannot return without a call of one that has.
func (finder *pollFinder) alwaysPolls(fn *function) bool {
	if fn.checksStack || len(fn.calls) == 0 {
		return fn.checksStack
	}
	if always, known := finder.polls[fn]; known {
		return always
	}
	finder.polls[fn] = false // for a recursion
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
	return always
}

// A ballot is what the stock loops say of one of ours.
type ballot struct {
	// fn has our loop, at is an instruction in it, and stockFn has its counterpart.
	fn, stockFn *function
	at          int
	// spun is set if any of them can spin.
	spun bool
}

func checkPreemption(c *comparison, f *findings) {
	c.skipLuckyCalls(f)
	// Doubt must not count against our build. So an indirect call polls in ours, and does not under stock.
	before := findPolls(c.stock, func(k *call) (polls, sure bool) { return false, k.callee == nil || c.lucky[k] })
	after := findPolls(c.ours, func(k *call) (polls, sure bool) { return true, k.callee == nil })
	inParallel(c.roots, func(_ int, root *pair) {
		ballots := make(map[*machine.Loop]*ballot)
		root.walk(func(p *pair) {
			p.eachCounterpart(func(stockFn *function, stockAt int, fn *function, at int) {
				stockLoop, loop := stockFn.loopOf(stockAt), fn.loopOf(at)
				if stockLoop == nil || loop == nil {
					return
				}
				if ballots[loop] == nil {
					ballots[loop] = &ballot{fn: fn, stockFn: stockFn, at: at}
				}
				// A cycle that is no natural loop would lend its instructions to the loop around it.
				ballots[loop].spun = ballots[loop].spun || before.spins[stockLoop] || stockFn.flow.Irreducible
			})
		})
		for loop, b := range ballots {
			if b.spun {
				continue
			}
			f.checked.Add(1)
			if after.spins[loop] {
				f.breach(b.fn.Name, "the loop around %s can go round without a stack check, unlike its stock code in %s", b.fn.source(b.at), b.stockFn.Name)
			}
		}
	})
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
