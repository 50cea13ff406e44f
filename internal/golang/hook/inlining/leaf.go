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
// The file values.go tells which conditions those are.

import (
	"cmp"
	"strings"

	"cmd/compile/internal/ir"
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
	values
	// inlined counts the inlined bodies around the code.
	inlined int
	// exits counts the branches so far that leave early, on a condition that no compiler can work out.
	exits int
	// visited counts the nodes so far.
	visited int
}

// surelyCalls reports whether fn, as the stock front end left it, is sure to make a call.
func surelyCalls(fn *ir.Func) bool {
	finder := callFinder{values: newValues()}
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
	// Merging branches takes time in the square of their number, so the search gives up on a long stretch with no call.
	const mostNodes = 4000
	f.visited++
	if f.visited > mostNodes {
		return mayLeave
	}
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
	if f.isRealCall(n) {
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
	case *ir.AssignOpStmt:
		if !f.isUnknown(n.X) {
			f.assign(n.X, n.Y)
		}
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
		second := func() fate {
			// Once the branches have merged, an inlined result no longer shows what it came from.
			defer f.noteTest(n.Y)
			return f.sequence(n.Y)
		}
		return f.choice(n.X, second, block())
	case *ir.ForStmt:
		if isCounted(n.Cond) {
			return f.bothRemain(block(n.Body...), block())
		}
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
		f.assign(n.Key, n.X)
		f.assign(n.Value, n.X)
		if len(n.Body) == 1 && n.Body[0].Op() == ir.OAS {
			return f.sequence(n.X) // a loop that only clears memory may become a few instructions
		}
		if t := n.X.Type(); t.IsArray() && t.NumElem() > 0 || isPositive(n.X) {
			return f.bothRemain(block(n.Body...), block())
		}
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
		exits := f.exits
		f.inlined++
		fate := f.sequence(n.Body...)
		f.inlined--
		if f.exits > exits {
			f.merge(n.ReturnVars) // they depend on which return was taken
		}
		f.exits = exits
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
	// People seldom test what their own code has settled, but an inlined body knows nothing of its caller's tests.
	repeated := f.inlined > 0 && f.retests(tested)
	f.noteTest(tested)
	if f.isUnknown(tested) && !repeated {
		return f.bothRemain(yes, no)
	}
	assigned := len(f.assigned)
	fate := min(yes(), no())
	f.doubt(f.assigned[assigned:])
	return fate
}

// bothRemain returns the fate of two branches of which the compiler can drop neither.
func (f *callFinder) bothRemain(yes, no func() fate) fate {
	assigned := len(f.assigned)
	first := yes()
	if first == makesCall {
		return makesCall
	}
	second := no()
	if min(first, second) == mayLeave {
		f.exits++
	}
	f.merge(f.assigned[assigned:])
	return max(first, second)
}

// isCounted reports whether a loop's condition is that a counter is below a constant, which it so is at first.
func isCounted(cond ir.Node) bool {
	test, ok := cond.(*ir.BinaryExpr)
	if !ok || test.Op() != ir.OLT || !isPositive(test.Y) {
		return false
	}
	counter, ok := test.X.(*ir.Name)
	if !ok {
		return false
	}
	start, ok := counter.Defn.(*ir.AssignStmt)
	return ok && start.Y != nil && ir.IsZero(start.Y)
}

func isPositive(n ir.Node) bool {
	return n.Type().IsInteger() && ir.IsSmallIntConst(n) && ir.Int64Val(n) > 0
}

// isRealCall reports whether n becomes a call that the assembler counts.
func (f *callFinder) isRealCall(n ir.Node) bool {
	inHeap := n.Esc() != ir.EscNone
	switch n.Op() {
	case ir.OCALLINTER, ir.OPANIC, ir.ORECOVER, ir.ODEFER, ir.OGO, ir.OPRINTLN,
		ir.OSEND, ir.ORECV, ir.OCLOSE, ir.OMAKECHAN, ir.OINDEXMAP, ir.ODELETE:
		return true
	case ir.OCALLFUNC:
		call := n.(*ir.CallExpr)
		return !ir.IsIntrinsicCall(call) && !isRewritten(staticCallee(call))
	case ir.ONEW, ir.OPTRLIT:
		return inHeap && n.Type().Elem().Size() > 0
	case ir.OMAKESLICE: // with a capacity of 0, it is only an address
		made := n.(*ir.MakeExpr)
		capacity := cmp.Or(made.Cap, made.Len)
		return inHeap && n.Esc() != ir.EscUnknown && (isPositive(capacity) || f.isUnknown(capacity))
	case ir.OMAKEMAP, ir.OADDSTR, ir.OBYTES2STR:
		return inHeap && n.Esc() != ir.EscUnknown
	case ir.OAPPEND: // it may have to grow the slice
		args := n.(*ir.CallExpr).Args
		return len(args) > 1 && f.isUnknown(args[0]) && !f.retests(args[0])
	case ir.OAS: // it has a write barrier
		store := n.(*ir.AssignStmt)
		isPointer := store.Y != nil && store.Y.Op() == ir.ONAME && store.Y.Type().HasPointers()
		return isPointer && store.X.Op() == ir.ODOTPTR && f.isUnknown(store.X) && f.isUnknown(store.Y)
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
