//go:build mlpolicy_hook

package hook

import (
	"encoding/json"
	"fmt"
	"internal/bisect"
	"maps"
	"slices"

	"cmd/compile/internal/typecheck"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// match reports whether the plan covers a function, and notes the entries that do.
func (h *hook) match(pkg *types.Pkg, name string) bool {
	var entries plan.Plan
	if path := commandPath(pkg); path != "" { // a command goes by both names
		entries = append(h.config.Patterns.Match("main", name), h.config.Patterns.Match(path, name)...)
	} else {
		entries = h.config.Patterns.Match(pkg.Path, name)
	}
	for _, e := range entries {
		h.matched[e.ID()] = true
	}
	return len(entries) > 0
}

// matchedIDs lists what the plan and the profile name in the package,
// even if it has no functions or is compiled without inlining.
func (h *hook) matchedIDs() []byte {
	h.match(types.LocalPkg, "")
	for _, fn := range typecheck.Target.Funcs {
		h.match(fn.Sym().Pkg, fn.Sym().Name)
		for _, inTest := range []bool{false, true} {
			if id := symbol.NameID(named(fn).PlainName(inTest)); h.config.Profile[id] != 0 {
				h.matched[id] = true
			}
		}
	}
	list, _ := json.Marshal(slices.Sorted(maps.Keys(h.matched))) // integers cannot fail
	return list
}

// bisector returns a function that reports whether a pattern of the bisect tool enables a call's change.
// Go's build cache keeps what a compiler prints, so the tool hears of cached packages too.
func bisector(pattern string) (func(*callsite.Site) bool, error) {
	m, err := bisect.New(pattern)
	return func(s *callsite.Site) bool {
		switch id := uint64(s.ID); {
		case !m.ShouldPrint(id):
		case m.MarkerOnly():
			fmt.Println(bisect.Marker(id))
		default:
			fix := plan.Entry{Verb: plan.Stock, Kind: "call", Pattern: s.CallName()}
			fmt.Printf("%v  # %s:%d:%d %s\n", fix, s.File, s.Line, s.Column, bisect.Marker(id))
		}
		return m.ShouldEnable(uint64(s.ID))
	}, err
}
