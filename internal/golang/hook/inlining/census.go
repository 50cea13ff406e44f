//go:build mlpolicy_hook

package inlining

import (
	"strings"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
)

// A census knows who refers to what in the package being compiled.
type census struct {
	funcs      map[*ir.Func]*usage
	pairs      map[[2]*ir.Func]int // references from one function to another
	boxed      map[*types.Type]bool
	interfaces map[*types.Type]bool
	dispatched map[string]bool // the names of those interfaces' methods
	declared   int32
}

type usage struct {
	references     []reference
	calls, callers int
	heat, cycle    int
}

type reference struct {
	from  *usage
	loops int
}

func (c *census) of(fn *ir.Func) *usage {
	u := c.funcs[fn]
	if u == nil {
		u = new(usage)
		c.funcs[fn] = u
	}
	return u
}

func takeCensus(funcs []*ir.Func) *census {
	c := &census{
		funcs: make(map[*ir.Func]*usage), pairs: make(map[[2]*ir.Func]int),
		boxed: make(map[*types.Type]bool), interfaces: make(map[*types.Type]bool), dispatched: make(map[string]bool),
	}
	for _, fn := range funcs {
		if fn.OClosure == nil && !fn.Dupok() {
			c.declared++
		}
		c.count(fn)
	}
	c.spreadHeat(funcs)
	return c
}

func (c *census) count(fn *ir.Func) {
	from, loops := c.of(fn), 0
	var visit func(n ir.Node) bool
	visit = func(n ir.Node) bool {
		switch n.Op() {
		case ir.OFOR, ir.ORANGE:
			loops++
			ir.DoChildren(n, visit)
			loops--
			return false
		case ir.OCALLFUNC:
			if call := n.(*ir.CallExpr); !call.GoDefer && referenced(call.Fun) != nil {
				c.of(referenced(call.Fun)).calls++
			}
		case ir.ODOTINTER:
			c.useInterface(n.(*ir.SelectorExpr).X.Type())
		case ir.ODOTTYPE, ir.ODOTTYPE2:
			c.useInterface(n.Type())
		case ir.OCONVIFACE:
			c.useInterface(n.Type())
			c.boxed[receiverType(n.(*ir.ConvExpr).X.Type())] = true
		}
		if to := referenced(n); to != nil {
			u, pair := c.of(to), [2]*ir.Func{fn, to}
			u.references = append(u.references, reference{from, loops})
			c.pairs[pair]++
			if c.pairs[pair] == 1 {
				u.callers++
			}
		}
		return ir.DoChildren(n, visit)
	}
	ir.DoChildren(fn, visit)
}

func (c *census) useInterface(t *types.Type) {
	if t != nil && t.IsInterface() && !c.interfaces[t] {
		c.interfaces[t] = true
		for _, method := range t.AllMethods() {
			c.dispatched[method.Sym.Name] = true
		}
	}
}

func receiverType(t *types.Type) *types.Type {
	if t.IsPtr() {
		return t.Elem()
	}
	return t
}

// spreadHeat passes loop depths down the package's calls, as far as a few rounds carry them.
func (c *census) spreadHeat(funcs []*ir.Func) {
	const (
		rounds  = 5
		hottest = 6
		once    = -1 // the heat of code that only initializers run
	)
	for _, fn := range funcs {
		u := c.of(fn)
		isInit := fn.IsPackageInit() || fn.OClosure == nil && strings.HasPrefix(fn.Sym().Name, "init.")
		if isInit || u.calls > 0 && u.calls == len(u.references) && reach(fn) == callsite.Private {
			u.heat = once // until a caller shows otherwise
		}
	}
	for range rounds {
		for _, fn := range funcs {
			u := c.of(fn)
			for _, ref := range u.references {
				if ref.from != u && ref.from.heat != once {
					u.heat = max(u.heat, min(ref.from.heat+ref.loops, hottest))
				}
			}
		}
	}
}

// describe returns what the package knows of one of its own functions.
func (c *census) describe(fn *ir.Func) callsite.Home {
	u := c.of(fn)
	home := callsite.Home{
		Calls: int32(u.calls), Values: int32(len(u.references) - u.calls), Funcs: c.declared,
		Reach: reach(fn), Standard: host.IsStandard(fn.Sym().Pkg),
	}
	if recv := fn.Type().Recv(); recv != nil {
		home.Boxed, home.Dispatched = c.boxed[receiverType(recv.Type)], c.dispatched[declaredName(fn)]
	}
	return home
}

// declaredName returns a function's name without its receiver.
func declaredName(fn *ir.Func) string {
	name := fn.Sym().Name
	return name[strings.LastIndexByte(name, '.')+1:]
}

func reach(fn *ir.Func) callsite.Reach {
	recv, path := fn.Type().Recv(), fn.Sym().Pkg.Path
	switch {
	case fn.OClosure != nil, !types.IsExported(declaredName(fn)), recv == nil && path == "main":
		return callsite.Private
	case recv != nil && (path == "main" || receiverType(recv.Type).Sym() == nil || !types.IsExported(receiverType(recv.Type).Sym().Name)):
		return callsite.HiddenMethod
	case strings.Contains("/"+path+"/", "/internal/"):
		return callsite.Internal
	}
	return callsite.Public
}
