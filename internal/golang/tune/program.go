package tune

import (
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// This file keeps what the builds so far have shown of the program.
//
// The calls of a function form a tree: inlining one exposes the calls in its callee's body. A build shows only
// the part of the tree that it inlined, and the rest is foreseen from the callee's own calls.

// A program is what the builds so far have shown: each function's calls, and its size under the decisions tried.
type program struct {
	funcs  []*function
	byName map[string]*function
	builds int
}

type function struct {
	name     string
	calls    []*call // in its own source
	byName   map[string]*call
	callers  []*call
	variants []variant

	// A root is kept by something other than a call that can be decided, such as a method table.
	root   bool
	keptIn int // the last build that kept it, counting from 1

	estimate
	references int // from the calls that are present and not inlined
}

// A variant is a function as one build compiled it.
type variant struct {
	bytes, slack    int
	inlined, called []*call
}

// A call is a site in a function, or in a body that could be inlined there.
type call struct {
	name     string
	in       *function
	callee   *function
	parent   *call
	original *call   // the same site in the function whose source holds it
	inside   []*call // the sites in the callee's body, as far as they are known
	expanded bool    // those include all of the callee's own

	inline bool
	fixed  bool // the compiler does not let it change
	dead   bool // the compiler has shown that it never runs
	seenIn int  // the last build that decided it

	present bool // in the program, under the present choices
	growth  float64
}

func (p *program) function(name string) *function {
	f := p.byName[name]
	if f == nil {
		f = &function{name: name, byName: make(map[string]*call)}
		p.byName[name] = f
		p.funcs = append(p.funcs, f)
	}
	return f
}

// add adds a call to f, in the body that parent inlines if that is not nil.
func (f *function) add(name string, callee *function, parent *call) *call {
	c := &call{name: name, in: f, callee: callee, parent: parent, growth: callee.body + callee.bias}
	f.byName[name] = c
	callee.callers = append(callee.callers, c)
	if parent == nil {
		f.calls = append(f.calls, c)
	} else {
		parent.inside = append(parent.inside, c)
	}
	return c
}

// maxDepth bounds the bodies that are foreseen inside one another. A build may show deeper ones.
const maxDepth = 6

// expand foresees the sites that inlining c would expose.
func (c *call) expand() {
	if c.expanded {
		return
	}
	c.expanded = true
	for _, original := range c.callee.calls {
		holder, step, _ := strings.Cut(original.name, " > ")
		name, inLiteral := c.name+" > "+step, holder != symbol.PlainName(c.callee.name)
		if inLiteral {
			name += " in " + holder
		}
		inner := c.in.byName[name]
		if inner == nil {
			inner = c.in.add(name, original.callee, c)
			// Nothing is inlined in a copy of a function literal.
			barred := inLiteral || c.seenInlined() || inner.recursive()
			inner.fixed = barred || original.fixed
			inner.inline = !barred && original.inline
			inner.dead = original.dead
		}
		inner.original = original
	}
}

// seenInlined reports whether any remembered build inlined c.
func (c *call) seenInlined() bool {
	return slices.ContainsFunc(c.in.variants, func(v variant) bool { return slices.Contains(v.inlined, c) })
}

// recursive reports whether c lies in a copy of its own callee, or too deep to foresee.
func (c *call) recursive() bool {
	depth := 0
	for p := c.parent; p != nil; p = p.parent {
		depth++
		if p.callee == c.callee || depth >= maxDepth {
			return true
		}
	}
	return c.callee == c.in
}

// observe takes in a build that was asked to follow decisions. The user has decided the calls in pinned.
func (p *program) observe(r *rollout.Result, decisions map[string]bool, pinned map[string]bool) {
	p.builds++
	kept := r.Programs[0].Kept
	for _, i := range kept {
		p.function(r.Funcs[i].Name).keptIn = p.builds
	}
	latest := make([]variant, len(r.Funcs))
	for i, built := range r.Funcs {
		f := p.function(built.Name)
		v := variant{bytes: built.Bytes, slack: built.Slack}
		calls := make([]*call, len(built.Sites))
		for j, s := range built.Sites {
			c := f.byName[s.Name]
			if c == nil {
				var parent *call
				if s.Parent >= 0 {
					parent = calls[s.Parent]
				}
				c = f.add(s.Name, p.function(s.Callee), parent)
			}
			calls[j] = c
			c.observe(p.builds, &s, decisions[c.name], pinned[c.name])
			if s.Inlined {
				v.inlined = append(v.inlined, c)
			} else {
				v.called = append(v.called, c)
			}
		}
		// What was foreseen but not decided is a call that cannot be inlined there.
		for _, c := range v.inlined {
			c.expand()
			for _, inner := range c.inside {
				if inner.seenIn < p.builds {
					inner.fixed, inner.inline = true, false
					v.called = append(v.called, inner)
				}
			}
		}
		latest[i] = v
		f.remember(v)
	}

	called := make(map[*function]bool)
	for _, i := range kept {
		for _, c := range latest[i].called {
			called[c.callee] = called[c.callee] || c.callee != c.in
			c.dead = c.dead || c.callee.keptIn < p.builds
		}
	}
	for _, i := range kept {
		f := p.byName[r.Funcs[i].Name]
		f.root = f.root || !called[f]
	}
}

// observe learns from a build's decision at c whether the search can change it. Requested means that the build
// was asked to inline it, and pinned that the user has decided it.
func (c *call) observe(build int, s *rollout.Site, requested, pinned bool) {
	switch {
	case pinned:
		c.fixed = true
	case s.Rule == "" || s.Rule == inline.PlannedCall:
		c.fixed = c.fixed && c.seenIn > 0 // what was only foreseen may have been wrong
	case s.Rule == inline.Growth || s.Rule == inline.Recursion && !s.Default:
		// These depend on what else is inlined in the caller, and a plan has a higher limit than a model.
		c.fixed = c.fixed && c.seenIn > 0 || requested
	default:
		c.fixed = true
	}
	if c.fixed || c.seenIn == 0 {
		c.inline = s.Inlined
	}
	c.seenIn = build
}

// maxVariants bounds the memory and the arithmetic for one function.
const maxVariants = 48

// remember keeps the smallest variant and the latest few, each once.
func (f *function) remember(v variant) {
	f.variants = slices.DeleteFunc(f.variants, func(old variant) bool { return slices.Equal(old.inlined, v.inlined) })
	if len(f.variants) == maxVariants {
		smallest := slices.MinFunc(f.variants, func(a, b variant) int { return a.exact() - b.exact() })
		oldest := slices.IndexFunc(f.variants, func(old variant) bool { return old.exact() > smallest.exact() })
		f.variants = slices.Delete(f.variants, max(0, oldest), max(0, oldest)+1)
	}
	f.variants = append(f.variants, v)
}

// exact returns the variant's size with the padding that it really had.
func (v variant) exact() int { return v.bytes + v.slack }
