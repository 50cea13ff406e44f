package verify

// Several packages may compile one instance of a generic function, and the linker keeps one of the copies. Under the
// stock compiler a copy inlines a small function only if its package happens to have that body, while under a policy
// every copy does. See "Generic code" in docs/safety.md. If the stock build has such a call, that is luck, and what
// depends on it is not promised.

import "strings"

func isInstance(name string) bool { return strings.Contains(name, "[") }

// findLuckyCalls returns the real calls of stock instances that our build inlines.
// It marks the pairs from each of them down as uncertain.
func findLuckyCalls(roots []*pair) map[*call]bool {
	lucky := make(map[*call]bool)
	for _, root := range roots {
		root.walk(func(p *pair) {
			if p == root {
				return
			}
			callee := p.bodies[stock]
			if callee.called() && isInstance(p.parent.bodies[stock].fn.Name) {
				lucky[callee.via] = true
			}
			p.uncertain = p.uncertain || p.parent.uncertain || lucky[callee.via]
		})
	}
	return lucky
}

func (c *comparison) skipLuckyCalls(f *findings) {
	if len(c.lucky) > 0 {
		f.skip("%d calls that only this build inlines in generic instances, because the stock copies of an instance differ too", len(c.lucky))
	}
}
