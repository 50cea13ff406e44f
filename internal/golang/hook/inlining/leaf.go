//go:build mlpolicy_hook

package inlining

// The assembler gives no stack check to a leaf, which is a function with a small frame and no call. Programs lean on
// that without saying so: nosplit code calls a leaf where the stack must not grow, as during a system call. Others lean
// on a check being there, because it is where a goroutine can be preempted. So under a policy a function must have
// a check if and only if it has one under the stock compiler.
//
// The stock form of a function is never compiled, so this file finds the functions that are sure to make a call in it.
// Only those are edited, and keepStackCheck sees that they keep their checks. A call in the source is not enough,
// since the back end drops the code behind any condition that it can work out. So a call counts only if each
// condition on the way to it depends on something that no compiler can know, or if the other branch has a call too.

import (
	"strings"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/typecheck"
)

// A fate says what is sure to hold of some code in the stock compiler's output, if its start is reachable.
// Each is worth more than the one before it.
type fate int

const (
	mayLeave  fate = iota // nothing is sure
	carriesOn             // it has a call, or its end is reachable
	makesCall             // it has a call
)

// A callFinder goes through a function in the order of its code, until it finds a call that is sure to remain.
type callFinder struct {
	// unknown says of each variable that has been assigned whether its value is beyond the compiler.
	unknown map[*ir.Name]bool
	// inlined counts the inlined bodies around the code. Their callers often know what their conditions test.
	inlined int
	// doubtful counts the branches around the code that the compiler may drop.
	doubtful int
}

// surelyCalls reports whether fn, as the stock front end left it, is sure to make a call.
func surelyCalls(fn *ir.Func) bool {
	finder := callFinder{unknown: make(map[*ir.Name]bool)}
	return finder.sequence(fn.Body...) == makesCall
}

// sequence returns the fate of some nodes that run one after another.
func (f *callFinder) sequence(nodes ...ir.Node) fate {
	for _, n := range nodes {
		if n == nil {
			continue
		}
		if fate := f.node(n); fate != carriesOn {
			return fate
		}
	}
	return carriesOn
}

func (f *callFinder) node(n ir.Node) fate {
	switch n.Op() {
	case ir.ONAME, ir.OCLOSURE:
		return carriesOn
	case ir.OBREAK, ir.OCONTINUE, ir.OFALL, ir.OGOTO, ir.OTAILCALL:
		return mayLeave
	case ir.OIF, ir.OANDAND, ir.OOROR, ir.OFOR, ir.ORANGE, ir.OSWITCH, ir.OSELECT, ir.OINLCALL:
		if fate := f.sequence(n.Init()...); fate != carriesOn {
			return fate
		}
		return f.control(n)
	}
	if isRealCall(n) {
		return makesCall
	}

	result := carriesOn
	ir.DoChildren(n, func(child ir.Node) bool {
		result = f.node(child)
		return result != carriesOn
	})
	switch n := n.(type) {
	case *ir.AssignStmt:
		f.assign(n.X, n.Y)
	case *ir.AssignListStmt:
		for i, lhs := range n.Lhs {
			f.assign(lhs, n.Rhs[min(i, len(n.Rhs)-1)]) // one value on the right may give two
		}
	case *ir.ReturnStmt:
		if result != makesCall {
			return mayLeave
		}
	}
	return result
}

// control returns the fate of a node that chooses what runs, apart from its Init.
func (f *callFinder) control(n ir.Node) fate {
	block := func(nodes ...ir.Node) func() fate {
		return func() fate { return f.sequence(nodes...) }
	}
	switch n := n.(type) {
	case *ir.IfStmt:
		return f.choice(n.Cond, block(n.Body...), block(n.Else...))
	case *ir.LogicalExpr:
		return f.choice(n.X, block(n.Y), block())
	case *ir.ForStmt:
		if n.Cond != nil {
			return f.choice(n.Cond, block(n.Body...), block())
		}
		if f.sequence(n.Body...) == makesCall {
			return makesCall
		}
	case *ir.RangeStmt:
		if n.X.Type().IsMap() || n.X.Type().IsChan() {
			return makesCall
		}
		if n.X.Type().IsSlice() && n.Value == nil {
			return f.sequence(n.X) // a loop that only clears the slice becomes one instruction or one call
		}
		f.assign(n.Value, n.X)
		return f.choice(n.X, block(n.Body...), block())
	case *ir.SwitchStmt:
		if fate := f.sequence(n.Tag); fate != carriesOn {
			return fate
		}
		return f.cases(n, 0)
	case *ir.SelectStmt:
		if len(n.Cases) > 1 {
			return makesCall
		}
	case *ir.InlinedCallExpr:
		f.inlined++
		fate := f.sequence(n.Body...)
		f.inlined--
		return max(fate, carriesOn) // its returns go to its end
	}
	return mayLeave
}

// cases returns the fate of a switch from one of its cases on, as that of a chain of if statements.
func (f *callFinder) cases(n *ir.SwitchStmt, first int) fate {
	for i, c := range n.Cases[first:] {
		if len(c.List) == 0 {
			continue
		}
		taken := func() fate { return f.sequence(c.Body...) }
		rest := func() fate { return f.cases(n, first+i+1) }
		if n.Tag == nil {
			return f.choice(c.List[0], taken, rest)
		}
		return f.branches(n.Tag, taken, rest)
	}
	for _, c := range n.Cases {
		if len(c.List) == 0 { // the default
			return f.sequence(c.Body...)
		}
	}
	return carriesOn
}

// choice returns the fate of a condition and of the two branches between which it chooses.
func (f *callFinder) choice(cond ir.Node, yes, no func() fate) fate {
	if fate := f.node(cond); fate != carriesOn {
		return fate
	}
	return f.branches(cond, yes, no)
}

// branches returns the fate of two branches, given the value that chooses between them.
func (f *callFinder) branches(tested ir.Node, yes, no func() fate) fate {
	if f.inlined == 0 && f.isUnknown(tested) {
		// Both branches remain.
		first := yes()
		if first == makesCall {
			return makesCall
		}
		return max(first, no())
	}
	f.doubtful++
	defer func() { f.doubtful-- }()
	return min(yes(), no())
}

func (f *callFinder) assign(lhs, rhs ir.Node) {
	if name, ok := lhs.(*ir.Name); ok {
		f.unknown[name] = rhs != nil && f.doubtful == 0 && f.isUnknown(rhs)
	}
}

// isUnknown reports whether a value comes from outside the function, so that no compiler can work it out.
func (f *callFinder) isUnknown(n ir.Node) bool {
	switch n := n.(type) {
	case *ir.Name:
		if unknown, assigned := f.unknown[n]; assigned {
			return unknown
		}
		// A generic function's dictionary is a constant in most callers.
		fromCaller := n.Class == ir.PPARAM && n.Sym().Name != typecheck.LocalDictName
		return fromCaller || n.Class == ir.PEXTERN && !n.Readonly() || n.IsClosureVar()
	case *ir.LogicalExpr:
		return f.isUnknown(n.X) && f.isUnknown(n.Y)
	case *ir.BinaryExpr:
		// A constant zero can settle a mask or a product, and a comparison with an unsigned number.
		settles := n.Op() == ir.OAND || n.Op() == ir.OMUL || n.X.Type().IsUnsigned() && (n.Op() == ir.OLT || n.Op() == ir.OGE)
		if settles && (ir.IsZero(n.X) || ir.IsZero(n.Y)) {
			return false
		}
		return f.isUnknown(n.X) || f.isUnknown(n.Y)
	case *ir.UnaryExpr:
		return !n.X.Type().IsArray() && f.isUnknown(n.X)
	case *ir.ConvExpr:
		return n.Op() != ir.OCONVIFACE && f.isUnknown(n.X) // of a new interface, the type is known
	case *ir.SelectorExpr:
		return (n.Op() == ir.ODOT || n.Op() == ir.ODOTPTR) && f.isUnknown(n.X)
	case *ir.StarExpr:
		return f.isUnknown(n.X)
	case *ir.IndexExpr:
		return f.isUnknown(n.X) || f.isUnknown(n.Index)
	case *ir.TypeAssertExpr:
		return f.isUnknown(n.X)
	case *ir.TypeSwitchGuard:
		return f.isUnknown(n.X)
	case *ir.InlinedCallExpr:
		return len(n.ReturnVars) == 1 && f.isUnknown(n.ReturnVars[0])
	}
	return false
}

// isRealCall reports whether n becomes a call that the assembler counts.
func isRealCall(n ir.Node) bool {
	switch n.Op() {
	case ir.OCALLINTER, ir.OPANIC, ir.ODEFER, ir.OGO, ir.OSEND, ir.ORECV, ir.OCLOSE, ir.OINDEXMAP, ir.ODELETE, ir.OPRINTLN:
		return true
	case ir.ONEW, ir.OPTRLIT:
		return n.Esc() != ir.EscNone && n.Type().Elem().Size() > 0
	case ir.OCALLFUNC:
		call := n.(*ir.CallExpr)
		return !ir.IsIntrinsicCall(call) && !isRewritten(staticCallee(call))
	}
	return false
}

// isRewritten reports whether the back end may put instructions in place of a call of fn, or overlook the call.
func isRewritten(fn *ir.Func) bool {
	if fn == nil {
		return false
	}
	sym := fn.Sym()
	if sym.Pkg.Prefix == "runtime" {
		return strings.HasPrefix(sym.Name, "panic") || strings.HasPrefix(sym.Name, "mem")
	}
	return sym.Pkg.Path == "internal/abi"
}
