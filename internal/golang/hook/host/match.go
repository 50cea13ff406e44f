//go:build mlpolicy_hook

package host

import (
	"fmt"
	"internal/bisect"
	"maps"
	"slices"

	"cmd/compile/internal/base"
	"cmd/compile/internal/typecheck"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// Match returns the plan's entries that cover a function, and notes that they matched.
func (h *Host) Match(pkg *types.Pkg, name string) plan.Plan {
	var entries plan.Plan
	if path := commandPath(pkg); path != "" { // a command goes by both names
		entries = append(h.Config.Patterns.Match("main", name), h.Config.Patterns.Match(path, name)...)
	} else {
		entries = h.Config.Patterns.Match(pkg.Path, name)
	}
	for _, e := range entries {
		h.Matched(e.ID())
	}
	return entries
}

// Matched notes that something in the plan or the profile names code in this package.
func (h *Host) Matched(id symbol.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.matched[id] = true
}

// matchedIDs lists what the plan and the profile name in the package,
// even if it has no functions or is compiled without inlining.
func (h *Host) matchedIDs() []symbol.ID {
	if len(h.Config.Patterns)+len(h.Config.Calls)+len(h.Config.Profile) == 0 {
		return nil
	}
	h.Match(types.LocalPkg, "")
	for _, fn := range typecheck.Target.Funcs {
		h.Match(fn.Sym().Pkg, fn.Sym().Name)
		f := Named(fn)
		for _, inTest := range []bool{false, true} {
			id := symbol.NameID(f.PlainName(inTest))
			if h.Config.Profile[id] != 0 {
				h.Matched(id)
			}
		}
	}
	return slices.Sorted(maps.Keys(h.matched))
}

// Allow reports whether a bisection lets one decision differ from stock. Without a bisection, all may.
// Fix returns the line of a plan that would prevent the difference, for the bisect tool to print.
// Go's build cache keeps what a compiler prints, so the tool hears of cached packages too.
func (h *Host) Allow(id symbol.ID, fix func() string) bool {
	number := wire.BisectID(id, base.Flag.Std)
	switch {
	case !h.bisect.ShouldPrint(number):
	case h.bisect.MarkerOnly():
		fmt.Println(bisect.Marker(number))
	default:
		fmt.Println(fix(), bisect.Marker(number))
	}
	return h.bisect.ShouldEnable(number)
}
