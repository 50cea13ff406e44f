package verify

// This file pairs the frames of the two builds. It starts from each function that both have, and matches the calls
// of a pair of frames by line and callee. If the stock compiler inlines g and we inline h, then
//
//	stock: f{ g{ call h } }    h{ call k }
//	ours:  f{ call g }         g{ h{ call k } }
//
// gives the pairs f, g under f, and h under g. It stops at k, which both builds call and which is a root of its own.

import "slices"

// A body is a frame in the context of the calls that lead to it from a root.
type body struct {
	fn *function
	*frame
	// via is the call that leads here from the parent pair. It is nil at a root.
	via *call
	// stack is the bytes of the real frames from the root to here, and depth is their number.
	stack, depth int
}

// A pair is the same source in both builds.
type pair struct {
	bodies   [builds]body
	parent   *pair
	children []*pair
	// shared has the real calls that both make.
	shared [][builds]*call
	// unmatched has each build's calls that the other lacks. They are dead there, or were inlined and left no code.
	unmatched [builds][]*call
	// uncertain is set below a line that calls one function twice, since the tables cannot tell which call is which.
	// It is also set below the lucky calls of generics.go.
	uncertain bool
}

// A funcKey tells a function from any other of its name, such as the wrapper between the two ABIs.
type funcKey struct {
	name              string
	assembly, wrapper bool
	ordinal           int
}

func (p *program) keys() []funcKey {
	keys := make([]funcKey, len(p.funcs))
	seen := make(map[funcKey]int, len(p.funcs))
	for i, fn := range p.funcs {
		first := funcKey{fn.Name, fn.Assembly, fn.Wrapper, 0}
		keys[i] = first
		keys[i].ordinal = seen[first]
		seen[first]++
	}
	return keys
}

// align returns a tree of pairs for each function that both programs have.
func align(stockProgram, ourProgram *program) (roots []*pair) {
	byKey := make(map[funcKey]*function, len(stockProgram.funcs))
	for i, key := range stockProgram.keys() {
		byKey[key] = stockProgram.funcs[i]
	}
	for i, key := range ourProgram.keys() {
		if fn := byKey[key]; fn != nil {
			roots = append(roots, &pair{bodies: [builds]body{rootBody(fn), rootBody(ourProgram.funcs[i])}})
		}
	}
	inParallel(roots, func(_ int, root *pair) { root.matchCalls() })
	return roots
}

func rootBody(fn *function) body { return body{fn: fn, frame: fn.frames[0], stack: fn.stack, depth: 1} }

// enter returns the body that a direct or inlined call leads to.
func (b body) enter(c *call) body {
	b.via = c
	if c.inlined != nil {
		b.frame = c.inlined
		return b
	}
	b.fn, b.frame = c.callee, c.callee.frames[0]
	b.stack += c.callee.stack
	b.depth++
	return b
}

// called reports whether the body is reached from its parent by a real call.
func (b body) called() bool { return b.via != nil && b.via.inlined == nil }

// matchCalls merges the two sorted lists of calls, and grows the tree below p.
func (p *pair) matchCalls() {
	rest := [builds][]*call{p.bodies[stock].calls, p.bodies[ours].calls}
	for len(rest[stock])+len(rest[ours]) > 0 {
		first := stock
		if len(rest[stock]) == 0 || len(rest[ours]) > 0 && compareCalls(rest[ours][0], rest[stock][0]) < 0 {
			first = ours
		}
		key := rest[first][0]
		var alike [builds][]*call
		for build, calls := range rest {
			n := 0
			for n < len(calls) && compareCalls(calls[n], key) == 0 {
				n++
			}
			alike[build], rest[build] = calls[:n], calls[n:]
		}
		matched := min(len(alike[stock]), len(alike[ours]))
		for i := range matched {
			p.match([builds]*call{alike[stock][i], alike[ours][i]}, len(alike[stock])+len(alike[ours]) > builds)
		}
		for build := range builds {
			p.unmatched[build] = append(p.unmatched[build], alike[build][matched:]...)
		}
	}
}

func (p *pair) match(calls [builds]*call, uncertain bool) {
	if calls[stock].inlined == nil && calls[ours].inlined == nil {
		p.shared = append(p.shared, calls)
		return
	}
	child := &pair{parent: p, uncertain: p.uncertain || uncertain}
	for build, c := range calls {
		child.bodies[build] = p.bodies[build].enter(c)
	}
	// In a recursion, the builds may inline alternate calls, so that there is never one that both make.
	for above := p; above != nil; above = above.parent {
		if above.bodies[stock].frame == child.bodies[stock].frame && above.bodies[ours].frame == child.bodies[ours].frame {
			p.shared = append(p.shared, calls)
			return
		}
	}
	p.children = append(p.children, child)
	child.matchCalls()
}

// walk visits p and all the pairs below it.
func (p *pair) walk(visit func(*pair)) {
	visit(p)
	for _, child := range p.children {
		child.walk(visit)
	}
}

// eachPair visits every pair with its root, in parallel.
func (c *comparison) eachPair(visit func(root, p *pair)) {
	inParallel(c.roots, func(_ int, root *pair) {
		root.walk(func(p *pair) { visit(root, p) })
	})
}

// name returns that of the function whose source the pair holds.
func (p *pair) name() string { return p.bodies[stock].name }

// sameInlining reports whether both builds of a root inlined the same calls, and so compiled the same code.
// It goes by names and not by lines, so that it also holds where our tables have wrong lines or lack frames.
func (p *pair) sameInlining() bool {
	before, after := p.bodies[stock].fn, p.bodies[ours].fn
	if len(before.flow.Code) == 0 || len(before.calls) != len(after.calls) || len(surplus(before.calleeNames(), after.calleeNames())) > 0 {
		return false
	}
	// A function that calls itself makes the same calls whether or not one of them is inlined.
	alike := true
	p.walk(func(below *pair) { alike = alike && !below.bodies[stock].called() && !below.bodies[ours].called() })
	return alike && len(surplus(after.inlinedNames(), before.inlinedNames())) == 0
}

func (fn *function) calleeNames() []string {
	names := make([]string, len(fn.calls))
	for i, c := range fn.calls {
		names[i] = c.name
	}
	return names
}

func (fn *function) inlinedNames() []string {
	names := make([]string, len(fn.Inlined))
	for i, inlined := range fn.Inlined {
		names[i] = inlined.Name
	}
	return names
}

// surplus returns the names that a has more often than b.
func surplus(a, b []string) []string {
	if slices.Equal(a, b) {
		return nil
	}
	counts := make(map[string]int)
	for _, name := range b {
		counts[name]++
	}
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool {
		counts[name]--
		return counts[name] >= 0
	})
}
