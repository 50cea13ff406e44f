package verify

// The promises about the stack: stack checks, and the bound on recursion.

import (
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// checkStackChecks guards the functions that code may call while its stack must not move, as in a system call.
func checkStackChecks(c *comparison, f *findings) {
	c.eachPair(func(root, p *pair) {
		if root.bodies[stock].fn.checksStack || p.bodies[stock].depth > 1 {
			return
		}
		after := p.bodies[ours].fn
		if p == root {
			f.checked.Add(1)
		}
		switch {
		case !after.checksStack:
		case after == root.bodies[ours].fn:
			f.breach(root.name(), "it has gained a stack check")
		default:
			f.breach(root.name(), "it calls %s, which has a stack check and is inlined under stock", after.Name)
		}
	})
}

// The bound on a level of recursion, for each function that it passes through under stock.
const frameFactor, frameSlack = 2, 96

// checkRecursion compares the stack between a root and each call below it that both builds make and that can lead back.
func checkRecursion(c *comparison, f *findings) {
	if c.runtimeDiffers {
		f.skip("the runtime, where the bundled profile turns on Go's PGO")
	}
	graph := newCallGraph(c.ours)
	c.eachPair(func(root, p *pair) {
		if c.runtimeDiffers && inRuntime(root.name()) {
			return
		}
		before, after := p.bodies[stock], p.bodies[ours]
		bound := frameFactor*before.stack + frameSlack*before.depth
		for _, calls := range p.shared {
			if calls[ours].inlined != nil || !graph.leadsBack(calls[ours], root.bodies[ours].fn) {
				continue
			}
			f.checked.Add(1)
			if after.stack > bound {
				f.breach(root.name(), "a level of recursion through %s takes %d bytes, against %d under stock and a bound of %d",
					after.fn.source(calls[ours].at), after.stack, before.stack, bound)
			}
		}
	})
}

// A callGraph has a node for each function, by its index, and one more that stands for any indirect call.
type callGraph struct {
	callees  [][]int
	indirect int
	// component is the same for nodes that lead to each other.
	component []int
}

func newCallGraph(p *program) *callGraph {
	g := &callGraph{callees: make([][]int, len(p.funcs)+1), indirect: len(p.funcs)}
	for _, fn := range p.funcs {
		for _, c := range fn.calls {
			// The runtime calls back only to start a goroutine or to run deferred calls, but nearly everything calls it.
			if inRuntime(fn.Name) == inRuntime(c.name) || c.callee == nil && !inRuntime(fn.Name) {
				g.callees[fn.index] = append(g.callees[fn.index], g.target(c))
			}
		}
		if isMethodOrLiteral(fn.Name) {
			g.callees[g.indirect] = append(g.callees[g.indirect], fn.index)
		}
	}
	// The value of any other function is a word of data that points to its code.
	for _, pointer := range p.file.DataPointers() {
		if fn := p.funcAt(pointer); fn != nil && fn.Entry == pointer {
			g.callees[g.indirect] = append(g.callees[g.indirect], fn.index)
		}
	}
	g.findComponents()
	return g
}

func isMethodOrLiteral(name string) bool {
	return strings.ContainsAny(strings.TrimPrefix(symbol.PlainName(name), symbol.PackageOf(name)+"."), ".-")
}

func (g *callGraph) target(c *call) int {
	if c.callee == nil {
		return g.indirect
	}
	return c.callee.index
}

// leadsBack reports whether a real call, which fn leads to, can lead to fn again.
func (g *callGraph) leadsBack(c *call, fn *function) bool {
	return g.component[g.target(c)] == g.component[fn.index]
}

// findComponents is Tarjan's algorithm. A component goes by the number of its first node, and 0 means none yet.
func (g *callGraph) findComponents() {
	g.component = make([]int, len(g.callees))
	numbers, count := make([]int, len(g.callees)), 0
	var open []int
	var visit func(node int) (lowest int)
	visit = func(node int) (lowest int) {
		count++
		numbers[node], lowest = count, count
		start := len(open)
		open = append(open, node)
		for _, callee := range g.callees[node] {
			if numbers[callee] == 0 {
				lowest = min(lowest, visit(callee))
			} else if g.component[callee] == 0 {
				lowest = min(lowest, numbers[callee])
			}
		}
		if lowest == numbers[node] {
			for _, member := range open[start:] {
				g.component[member] = lowest
			}
			open = open[:start]
		}
		return lowest
	}
	for node := range g.callees {
		if numbers[node] == 0 {
			visit(node)
		}
	}
}
