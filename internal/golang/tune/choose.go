package tune

// This file chooses the decisions for the next build, by local search on the estimated size of the program.
// It tries one change at a time, and undoes it from a journal unless the estimate falls.

import (
	"slices"
	"strings"
)

// A search changes decisions while the estimated size falls. It counts references as the linker
// would, so a change is charged with the functions that it keeps and credited with those it drops.
type search struct {
	bytes   float64
	journal []*call // flipped since the last good state
}

// choose returns the decisions that make the program smallest under the present estimates.
func (p *program) choose() map[string]bool {
	for _, f := range p.funcs {
		f.references = 0
		for _, c := range f.callers {
			c.present = false
		}
	}
	s := new(search)
	for _, f := range p.funcs {
		if f.root {
			s.refer(f, +1)
		}
	}
	const passes = 3
	for range passes {
		for _, f := range p.funcs {
			s.improve(f)
		}
	}
	decisions := make(map[string]bool)
	for _, f := range p.funcs {
		for _, c := range f.callers {
			if c.present && !c.fixed {
				decisions[c.name] = c.inline
			}
		}
	}
	return decisions
}

// improve reconsiders the calls of f. It first tries them all together, since the linker drops f only
// if every call is inlined and keeps it if any is not. Then it tries them one by one.
func (s *search) improve(f *function) {
	free := func(c *call) bool { return c.present && !c.fixed }
	pins := func(c *call) bool { return c.present && c.fixed && !c.inline && !c.dead }
	each := func(do func(*call)) {
		for i := 0; i < len(f.callers); i++ { // inlining may add to them
			if free(f.callers[i]) {
				do(f.callers[i])
			}
		}
	}
	switch {
	case !slices.ContainsFunc(f.callers, free):
		return
	case f.references == 0: // f is dropped, so see whether keeping it pays, once its own size is counted
		s.try(func() {
			s.refer(f, +1)
			each(func(c *call) { s.try(func() { s.set(c, false) }) })
			s.refer(f, -1)
		})
	case !f.root && !slices.ContainsFunc(f.callers, pins): // f could be dropped
		s.try(func() { each(func(c *call) { s.set(c, true) }) })
	}
	each(func(c *call) { s.try(func() { s.set(c, !c.inline) }) })
	s.journal = s.journal[:0]
}

// try undoes a change unless it saves something.
func (s *search) try(change func()) {
	before, mark := s.bytes, len(s.journal)
	const roundingError = 0.01
	change()
	if s.bytes < before-roundingError {
		return
	}
	for _, c := range slices.Backward(s.journal[mark:]) {
		s.flip(c)
	}
	s.journal = s.journal[:mark]
}

// set decides a call. A body that it inlines starts with the decisions that the callee itself has.
func (s *search) set(c *call, inline bool) {
	if c.inline != inline {
		if inline {
			s.imitate(c, c.callee.calls)
		}
		s.flip(c)
		s.journal = append(s.journal, c)
	}
}

// imitate decides each call that inlining c exposes as the same call is decided among models,
// which are the calls in another copy of that body.
func (s *search) imitate(c *call, models []*call) {
	c.expand()
	for _, inner := range c.inside {
		i := slices.IndexFunc(models, func(m *call) bool { return m == inner.original || m.original == inner.original })
		if i < 0 || inner.original == nil {
			continue
		}
		if !inner.fixed && inner.inline != models[i].inline {
			s.flip(inner)
			s.journal = append(s.journal, inner)
		}
		if inner.inline {
			s.imitate(inner, models[i].inside)
		}
	}
}

// flip reverses a decision. It counts the new form of the call before it takes away the old,
// so that a function which both forms need is not dropped and then added again.
func (s *search) flip(c *call) {
	c.inline = !c.inline
	if c.present {
		s.count(c, c.inline, +1)
		s.count(c, !c.inline, -1)
	}
}

// count adds a call to the program, inlined or not, or takes it away.
func (s *search) count(c *call, inlined bool, sign int) {
	if !inlined {
		if !c.dead && c.callee != c.in {
			s.refer(c.callee, sign)
		}
		return
	}
	c.expand()
	s.bytes += float64(sign) * c.growth
	s.body(c.inside, sign)
}

// body adds the calls of a body to the program if sign is +1, and takes them away if it is -1.
func (s *search) body(calls []*call, sign int) {
	for _, c := range calls {
		if c.present != (sign > 0) {
			c.present = sign > 0
			s.count(c, c.inline, sign)
		}
	}
}

// refer adds a reference to a function, or takes one away. The first keeps it, with all that it calls.
func (s *search) refer(f *function, sign int) {
	f.references += sign
	firstOrLast := sign > 0 && f.references == 1 || sign < 0 && f.references == 0
	if firstOrLast {
		s.bytes += float64(sign) * f.base
		s.body(f.calls, sign)
	}
}

// combine returns the decisions of a build, with each function's smallest variant in place of its own.
// These are measured and not estimated, to the byte. A variant may call only what that build kept.
func (p *program) combine(best *trial) map[string]bool {
	decisions, kept := make(map[string]bool), make(map[*function]bool)
	for _, f := range best.kept() {
		kept[p.function(f.Name)] = true
	}
	for _, built := range best.kept() {
		for _, s := range built.Sites {
			decisions[s.Name] = s.Inlined
		}
		f, least := p.function(built.Name), built.Bytes+built.Slack
		if strings.Contains(f.name, "[") {
			continue // a plan cannot tell instances apart
		}
		for _, v := range f.variants {
			if v.exact() < least && !slices.ContainsFunc(v.called, func(c *call) bool { return !c.dead && !kept[c.callee] }) {
				least = v.exact()
				for _, c := range v.called {
					if c.seenIn > 0 {
						decisions[c.name] = false
					}
				}
				for _, c := range v.inlined {
					decisions[c.name] = true
				}
			}
		}
	}
	return decisions
}
