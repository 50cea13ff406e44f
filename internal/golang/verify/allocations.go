package verify

// The promise of allocations. A site is a call of an allocator, and the alignment has matched most of them by line.
// One that is left over is a breach if its code is live in the other build too.

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

// allocator matches the functions that the compiler calls to put a value in the heap.
// Those that may be given a buffer on the stack have another name if they are, as growsliceBuf has.
var allocator = regexp.MustCompile(`^runtime\.(newobject|mallocgc|makeslice|makemap|makechan|convT|growslice|moveSlice)\w*$`)

func allocates(c *call) bool {
	return strings.HasPrefix(c.name, "runtime.") && allocator.MatchString(c.name)
}

// A site is an allocation that only one build has.
type site struct {
	build int
	// It is made by call, in fn. That is below from, one of the unmatched calls of pair, or is from itself.
	pair       *pair
	from, call *call
	fn         *function
	// isAmbiguous is set if the other build has some of the sites that are like it, under the line of their call.
	isAmbiguous bool
}

func checkAllocations(c *comparison, f *findings) {
	c.skipLuckyCalls(f)
	var unwitnessed, perhapsEmpty atomic.Int64
	inParallel(c.roots, func(_ int, root *pair) {
		// An allocator passes its request on to others.
		if allocator.MatchString(root.name()) {
			return
		}
		var sites []site
		root.walk(func(p *pair) {
			for _, calls := range p.shared {
				if !allocates(calls[stock]) {
					continue
				}
				f.checked.Add(1)
				was, now := p.bodies[stock].howOften(calls[stock]), p.bodies[ours].howOften(calls[ours])
				if was != now && was != "" && now != "" && !p.uncertain {
					f.breach(root.name(), "%s allocates %s, and under stock %s", p.bodies[ours].fn.source(calls[ours].at), now, was)
				}
			}
			if !allocator.MatchString(p.name()) {
				sites = slices.Concat(sites, p.unmatchedSites(stock), p.unmatchedSites(ours))
			}
		})
		sites = withoutRelabelled(sites)
		for _, s := range sites {
			if s.mayBeEmpty() {
				perhapsEmpty.Add(1)
				continue
			}
			if s.isAmbiguous || s.dependsOnCopy() || !s.livesInBoth() && !slices.ContainsFunc(sites, s.isReplacedBy) {
				unwitnessed.Add(1)
				continue
			}
			f.checked.Add(1)
			verb := [builds]string{stock: "no longer calls", ours: "now calls"}[s.build]
			f.breach(root.name(), "%s %s %s", s.fn.source(s.call.at), verb, s.call.name)
		}
	})
	if n := unwitnessed.Load(); n > 0 {
		f.skip("%d sites that only one build has, because nothing shows that their code is live in the other", n)
	}
	if n := perhapsEmpty.Load(); n > 0 {
		f.skip("%d slices that only stock makes by a call, because inlining may have shown that they have no capacity", n)
	}
}

// howOften tells how often a call runs if its line has the test of a loop, and otherwise returns "". The compiler gives
// a loop's variable a new copy on each iteration only if it may leak, and it judges an inlined return differently.
func (b body) howOften(c *call) (often string) {
	for _, i := range b.code {
		loop := b.fn.loopOf(int(i))
		if loop == nil || b.fn.places[i].line != c.line || b.fn.flow.Code[i].Kind != machine.Branch {
			continue
		}
		leaves := func(next *machine.Block) bool { return !loop.Contains(next) }
		if !slices.ContainsFunc(b.fn.flow.BlockOf(int(i)).Succs, leaves) {
			continue // it is some other branch, such as a write barrier's
		}
		if loop.Contains(b.fn.flow.BlockOf(c.at)) {
			return "on each iteration"
		}
		often = "once for the loop"
	}
	return often
}

// unmatchedSites returns the allocations in and below the calls that only one build of p has.
func (p *pair) unmatchedSites(build int) (sites []site) {
	for _, from := range p.unmatched[build] {
		fn := p.bodies[build].fn
		var collect func(calls ...*call)
		collect = func(calls ...*call) {
			for _, c := range calls {
				if allocates(c) {
					sites = append(sites, site{build: build, pair: p, from: from, call: c, fn: fn})
				} else if c.inlined != nil {
					collect(c.inlined.calls...)
				}
			}
		}
		collect(from)
		if from.inlined == nil && p.mayHaveVanished(build, from) {
			fn = from.callee
			collect(fn.frames[0].calls...)
		}
	}
	return sites
}

// mayHaveVanished reports whether the other build may have inlined an unmatched real call and left no code of it, as
// it can if the callee's values stay on the stack. The compiler's own calls of the runtime come and go for other
// reasons, and a call through a function value in one build may be direct in the other.
func (p *pair) mayHaveVanished(build int, c *call) bool {
	sameLine := func(rival *call) bool { return rival.line == c.line }
	return c.callee != nil && !inRuntime(c.name) && !slices.ContainsFunc(p.unmatched[other(build)], sameLine)
}

func (s site) livesInBoth() bool {
	if s.fn == s.pair.bodies[s.build].fn {
		return s.pair.livesInBoth(s.build, s.call.at)
	}
	return s.fn.alwaysRuns(s.call.at) && s.pair.livesInBoth(s.build, s.from.at)
}

// dependsOnCopy reports whether s boxes a value in a generic instance of the FIPS module. Inside that module the compiler does so even
// for a constant, and outside it does not. Both kinds of package may compile the instance, and the linker keeps the larger copy.
func (s site) dependsOnCopy() bool {
	return isInstance(s.fn.Name) && strings.HasPrefix(s.fn.Name, "crypto/internal/fips140") && strings.HasPrefix(s.call.name, "runtime.convT")
}

// mayBeEmpty reports whether s makes a slice under stock, in a function that only our build inlines. If that gives the
// slice a constant capacity of zero, the compiler drops the call, which would have allocated nothing.
func (s site) mayBeEmpty() bool {
	if s.build != stock || s.call.name != "runtime.makeslice" {
		return false
	}
	for p := s.pair; p.parent != nil; p = p.parent {
		if p.bodies[stock].called() && !p.bodies[ours].called() {
			return true
		}
	}
	return false
}

// isReplacedBy reports whether t is the other build's call of another allocator on the same line.
func (s site) isReplacedBy(t site) bool {
	direct := s.call == s.from && t.call == t.from
	return direct && s.build != t.build && s.pair == t.pair && s.call.line == t.call.line && !s.pair.uncertain
}

// withoutRelabelled drops the sites that both builds have under different lines.
// Inlining gives the line of the call to some of what a return statement or a parameter allocates.
func withoutRelabelled(sites []site) (rest []site) {
	var dropped []site
	for _, s := range sites {
		twin := slices.IndexFunc(rest, func(t site) bool {
			isRelabelled := s.isBelow(t) || t.isBelow(s) || s.mayBeArgumentAt(t) || t.mayBeArgumentAt(s)
			return t.build != s.build && t.call.name == s.call.name && isRelabelled
		})
		if twin >= 0 {
			dropped = append(dropped, s, rest[twin])
			rest = slices.Delete(rest, twin, twin+1)
		} else {
			rest = append(rest, s)
		}
	}
	// If a callee has several such sites, nothing tells which one the other build kept, and the rest may be dead there.
	for i, s := range rest {
		rest[i].isAmbiguous = s.pair.parent != nil && slices.ContainsFunc(dropped, func(t site) bool {
			return t.pair == s.pair && t.build == s.build && t.call.name == s.call.name
		})
	}
	return rest
}

// mayBeArgumentAt reports whether s is on a later line than outer, which has a call that only outer's build inlines.
func (s site) mayBeArgumentAt(outer site) bool {
	if s.pair != outer.pair || s.call != s.from || outer.call != outer.from || s.call.line <= outer.call.line {
		return false
	}
	return slices.ContainsFunc(s.pair.children, func(callee *pair) bool {
		inlined := callee.bodies[outer.build]
		return inlined.via.line == outer.call.line && !inlined.called() && callee.bodies[s.build].called()
	})
}

// isBelow reports whether s is reached through a call on the line of outer.
func (s site) isBelow(outer site) bool {
	line := s.from.line
	for p := s.pair; p != outer.pair; p = p.parent {
		if p.parent == nil {
			return false
		}
		line = p.bodies[stock].via.line
	}
	return line == outer.from.line
}
