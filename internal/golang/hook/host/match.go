//go:build mlpolicy_hook

package host

// This file lets the user take decisions away from the model: by the lines of a plan, and by a bisection.

import (
	"fmt"
	"internal/bisect"

	"cmd/compile/internal/base"
	"cmd/compile/internal/typecheck"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// Match returns the plan's entries that cover a function. Any worker may call it.
func (h *Host) Match(pkg *types.Pkg, name string) plan.Plan {
	if path := commandPath(pkg); path != "" { // a command goes by both names
		return append(h.Plan.Func("main", name), h.Plan.Func(path, name)...)
	}
	return h.Plan.Func(pkg.Path, name)
}

// queries returns all that was looked up in the plan. The driver also tells from them whether a plan or a profile
// is stale. So they must include the package and all its functions, even if it is compiled without inlining.
func (h *Host) queries() plan.Queries {
	h.Match(types.LocalPkg, "")
	for _, fn := range typecheck.Target.Funcs {
		h.Match(fn.Sym().Pkg, fn.Sym().Name)
	}
	return h.Plan.Queries()
}

// allow is [point.Session.Allow]. Without a bisection, every decision may differ from stock.
// Go's build cache keeps what a compiler prints, so the bisect tool hears of cached packages too.
func (h *Host) allow(id symbol.ID, undo func() string) bool {
	number := wire.BisectID(id, base.Flag.Std)
	switch {
	case !h.bisect.ShouldPrint(number):
	case h.bisect.MarkerOnly():
		fmt.Println(bisect.Marker(number))
	default:
		fmt.Println(undo(), bisect.Marker(number))
	}
	return h.bisect.ShouldEnable(number)
}
