package verify

// The promise to scanners. govulncheck -mode=binary lists the functions in the runtime's table, and the nodes of
// their inline trees up to the last that an instruction is in. So does package exe.
//
// A function may be missing from our build because no instruction is left of it. Three things show that some are:
// our DWARF has an inlined call of it, a function that is compiled as under stock has one there, or its callees
// are called from the line on which it was.

import (
	"maps"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// scannerName returns a function's name as a scanner sees it, the same for all instances and both kinds of receiver.
func scannerName(name string) string {
	return receiverMarks.Replace(symbol.WithoutTypeArgs(name))
}

var receiverMarks = strings.NewReplacer("(*", "", ")", "")

// scan returns the names that a scanner finds.
func (p *program) scan() map[string]bool {
	names, found := make(map[string]bool), make(map[string]bool)
	for _, fn := range p.funcs {
		for _, f := range fn.frames {
			names[f.name] = true
		}
	}
	for name := range names {
		found[scannerName(name)] = true
	}
	return found
}

func checkScanners(c *comparison, f *findings) {
	before, after := c.stock.scan(), c.ours.scan()
	f.checked.Add(int64(len(before)))
	lost := func(fn *function, names ...string) {
		for _, name := range names {
			if before[scannerName(name)] && !after[scannerName(name)] {
				f.breach(name, "a scanner no longer finds it, though its code is in %s", fn.Name)
			} else {
				f.breach(name, "it is inlined in %s, but has no frame there", fn.Name)
			}
		}
	}
	inParallel(c.ours.funcs, func(_ int, fn *function) {
		var described []string
		for _, inlined := range fn.debug.Inlined {
			described = append(described, inlined.Name)
		}
		lost(fn, surplus(described, fn.inlinedNames())...)
	})
	c.eachPair(func(root, p *pair) {
		fn := p.bodies[ours].fn
		if p == root && root.sameInlining() {
			lost(fn, surplus(p.bodies[stock].fn.inlinedNames(), fn.inlinedNames())...)
		}
		for _, missing := range p.unmatched[stock] {
			if missing.name != "" && !after[scannerName(missing.name)] && p.makesCallsOf(missing) {
				lost(fn, missing.name)
			}
		}
	})

	maps.DeleteFunc(before, func(name string, _ bool) bool { return after[name] })
	for name := range f.details {
		delete(before, scannerName(name))
	}
	if gone := slices.Sorted(maps.Keys(before)); len(gone) > 0 && !c.ours.hasDWARF {
		f.skip("whether code is left of %d functions that only the stock binary names, such as %s, because there is no DWARF", len(gone), gone[0])
	}
}

// makesCallsOf reports whether, on the line of a call that only the stock build has, ours calls what its callee does.
func (p *pair) makesCallsOf(missing *call) bool {
	callee := p.bodies[stock].enter(missing)
	return slices.ContainsFunc(p.unmatched[ours], func(ourCall *call) bool {
		// The compiler adds calls of the runtime to any line.
		if ourCall.line != missing.line || ourCall.name == "" || inRuntime(ourCall.name) {
			return false
		}
		return slices.ContainsFunc(callee.calls, func(c *call) bool { return c.name == ourCall.name })
	})
}
