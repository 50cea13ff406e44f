//go:build mlpolicy_hook

package hook

import (
	"encoding/binary"
	"os"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/inliner"
)

func (h *hook) Analyze(funcs []*ir.Func, check func(batch []*ir.Func, recursive bool)) {
	if !h.started {
		h.started = true
		h.features.start(funcs, h)
	}
	ir.VisitFuncsBottomUp(funcs, func(batch []*ir.Func, recursive bool) {
		if recursive && !h.stock && h.funcs[batch[0]] == nil {
			batch = fixedOrder(batch)
		}
		if recursive {
			h.features.cycle(batch)
		}
		check(batch, recursive)
		for _, fn := range batch {
			h.describe(fn)
		}
	})
}

// referenced returns the function that n names, if any.
func referenced(n ir.Node) *ir.Func {
	var name *ir.Name
	switch n.Op() {
	case ir.ONAME:
		name = n.(*ir.Name)
	case ir.ODOTMETH, ir.OMETHVALUE, ir.OMETHEXPR:
		name = ir.MethodExprName(n)
	case ir.OCLOSURE:
		return n.(*ir.ClosureExpr).Func
	}
	if name == nil || name.Class != ir.PFUNC {
		return nil
	}
	return name.Func
}

// describe returns what is known of fn. The first call for a function with a body
// comes after its callees have been costed, and before anything is inlined in it.
func (h *hook) describe(fn *ir.Func) *callsite.Func {
	if f := h.funcs[fn]; f != nil {
		return f
	}
	f := named(fn)
	f.Uses = h.features.uses(fn)
	if fn.Inl != nil {
		f.Cost = int(fn.Inl.Cost)
	}
	if summary, imported := h.summaries[fn]; imported {
		if _, err := binary.Decode([]byte(summary), binary.LittleEndian, &f.Summary); err != nil {
			base.Fatalf("mlpolicy: summary of %s: %v", f.Name, err)
		}
	} else {
		f.Traits = declaredTraits(fn)
		if h.OverBudget(fn) {
			f.Traits |= callsite.OverBudget
		}
		if h.match(fn.Sym().Pkg, fn.Sym().Name) {
			f.Traits |= callsite.Planned
		}
		h.inspect(fn, &f.Summary)
		h.features.body(f, fn)
		f.Traits |= inliner.ProfileTraits(h.config.Profile, f)
	}
	h.funcs[fn] = f
	return f
}

// known returns the description of a function that the stock compiler could inline, or nil.
// Every package gets the same answer, so a summary may depend on it.
// Within a cycle of calls, the functions that come later are not known yet.
func (h *hook) known(fn *ir.Func) *callsite.Func {
	if fn == nil || fn.Inl == nil || h.OverBudget(fn) {
		return nil
	}
	if _, imported := h.summaries[fn]; imported {
		return h.describe(fn)
	}
	return h.funcs[fn]
}

// named returns a description with only the names. A command's functions have the same ones in its tests.
func named(fn *ir.Func) *callsite.Func {
	pkg := fn.Sym().Pkg
	f := &callsite.Func{Package: pkg.Path, Name: fullName(fn), TestPackage: commandPath(pkg)}
	if rest, ok := strings.CutPrefix(f.Name, pkg.Prefix+"."); ok && f.TestPackage != "" {
		f.Package, f.Name = "main", "main."+rest
	}
	return f
}

// commandPath returns the import path of a package main, and "" for any other.
func commandPath(pkg *types.Pkg) string {
	switch {
	case pkg.Path == "main": // only the go command knows
		path, _, _ := strings.Cut(os.Getenv("TOOLEXEC_IMPORTPATH"), " ")
		return path
	case pkg.Name == "main": // compiled for its tests
		return pkg.Path
	}
	return ""
}

// fullName leaves out the hash by which Go 1.27 tells copies of a function literal apart.
func fullName(fn *ir.Func) string {
	name := ir.LinkFuncName(fn)
	if fn.OClosure != nil {
		if before, rest, ok := strings.Cut(name, "#"); ok {
			_, after, _ := strings.Cut(rest, "#")
			return before + after
		}
	}
	return name
}

func (h *hook) Export(fn *ir.Func) string {
	data, err := binary.Append(nil, binary.LittleEndian, &h.describe(fn).Summary)
	if err != nil {
		base.Fatalf("mlpolicy: summary of %v: %v", fn, err)
	}
	return string(data)
}

func (h *hook) Import(fn *ir.Func, summary string) { h.summaries[fn] = summary }
