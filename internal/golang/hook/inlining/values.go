//go:build mlpolicy_hook

package inlining

// The back end works out a condition if its operands are constants, or if an earlier test or store has settled it.
// This file follows a function's values, in the order of its code, to tell the conditions of which neither can be true.

import (
	"cmp"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/typecheck"
	"cmd/compile/internal/types"
)

// A source is where a value that no compiler can know comes from.
// The zero source stands for a value that the compiler may know.
type source struct {
	variable *ir.Name   // a parameter, a global, or a variable in which branches merge
	field    *types.Sym // the last one on the way from there, if any
}

// values holds what is known so far of one function's values.
type values struct {
	sources  map[*ir.Name]source // of each variable that has been assigned
	assigned []ir.Node           // those variables, in order
	settled  map[source]bool     // what has been tested or stored to
}

func newValues() values {
	return values{sources: make(map[*ir.Name]source), settled: make(map[source]bool)}
}

func (v *values) isUnknown(n ir.Node) bool { return v.sourceOf(n) != source{} }

func (v *values) assign(lhs, rhs ir.Node) {
	name, ok := lhs.(*ir.Name)
	switch {
	case ok && name.Class != ir.PEXTERN:
		v.sources[name] = v.sourceOf(rhs)
		v.assigned = append(v.assigned, name)
	case lhs != nil:
		v.noteTest(lhs) // a later load gets the value that was stored
	}
}

// merge notes that some variables now depend on a branch that no compiler can foresee.
func (v *values) merge(variables []ir.Node) {
	for _, n := range variables {
		v.sources[n.Name()] = source{variable: n.Name()}
	}
}

// doubt notes that some variables were assigned in code that the compiler may drop.
func (v *values) doubt(variables []ir.Node) {
	for _, n := range variables {
		v.sources[n.Name()] = source{}
	}
}

// noteTest notes that the compiler may from now on know something of the operands of n.
func (v *values) noteTest(n ir.Node) {
	v.anyOperand(n, func(s source) bool {
		v.settled[s] = true
		return false
	})
}

// retests reports whether an earlier test or store may have settled n. A comparison
// with nil counts as one, since any use of a pointer shows that it is not nil.
func (v *values) retests(n ir.Node) bool {
	test, ok := n.(*ir.BinaryExpr)
	if ok && test.X.Type().IsPtr() && test.X.Op() == ir.ONAME {
		return true
	}
	return v.anyOperand(n, func(s source) bool { return v.settled[s] })
}

// anyOperand reports whether do is true of the source of any operand in a condition.
func (v *values) anyOperand(n ir.Node, do func(source) bool) bool {
	switch n := n.(type) {
	case *ir.BinaryExpr:
		return v.anyOperand(n.X, do) || v.anyOperand(n.Y, do)
	case *ir.LogicalExpr:
		return v.anyOperand(n.X, do) || v.anyOperand(n.Y, do)
	case *ir.UnaryExpr:
		return v.anyOperand(n.X, do)
	}
	return v.isUnknown(n) && do(v.sourceOf(n))
}

func (v *values) sourceOf(n ir.Node) source {
	switch n := n.(type) {
	case *ir.Name:
		return v.sourceOfVariable(n)
	case *ir.LogicalExpr:
		if v.isUnknown(n.X) {
			return v.sourceOf(n.Y)
		}
	case *ir.BinaryExpr:
		return v.sourceOfOperation(n)
	case *ir.UnaryExpr:
		if !n.X.Type().IsArray() { // whose length is a constant
			return v.sourceOf(n.X)
		}
	case *ir.ConvExpr:
		if n.Op() != ir.OCONVIFACE { // whose type is known
			return v.sourceOf(n.X)
		}
	case *ir.SelectorExpr:
		if holder := v.sourceOf(n.X); holder.variable != nil && (n.Op() == ir.ODOT || n.Op() == ir.ODOTPTR) {
			return source{holder.variable, n.Sel}
		}
	case *ir.AddrExpr: // what it points to is as unknown as before
		return v.sourceOf(n.X)
	case *ir.StarExpr:
		return v.sourceOf(n.X)
	case *ir.IndexExpr:
		return cmp.Or(v.sourceOf(n.X), v.sourceOf(n.Index))
	case *ir.TypeAssertExpr:
		return v.sourceOf(n.X)
	case *ir.TypeSwitchGuard:
		return v.sourceOf(n.X)
	case *ir.CallExpr: // an intrinsic, such as an atomic load
		if n.Op() == ir.OCALLFUNC && len(n.Args) > 0 {
			return v.sourceOf(n.Args[0])
		}
		if n.Op() == ir.OGETG {
			return source{variable: ir.BlankNode}
		}
	case *ir.InlinedCallExpr:
		if len(n.ReturnVars) > 0 {
			return v.sourceOf(n.ReturnVars[len(n.ReturnVars)-1])
		}
	}
	return source{}
}

func (v *values) sourceOfVariable(n *ir.Name) source {
	if s, assigned := v.sources[n]; assigned {
		return s
	}
	isParameter := n.Class == ir.PPARAM && n.Sym().Name != typecheck.LocalDictName // a dictionary is often a constant
	isGlobal := n.Class == ir.PEXTERN && !n.Readonly()
	if isParameter || isGlobal || n.IsClosureVar() {
		return source{variable: n}
	}
	return source{}
}

func (v *values) sourceOfOperation(n *ir.BinaryExpr) source {
	left, right := v.sourceOf(n.X), v.sourceOf(n.Y)
	switch n.Op() {
	case ir.OAND, ir.OMUL:
		// A zero settles these, and an operand that the compiler may know may be one.
		mayBeZero := func(n ir.Node) bool { return !v.isUnknown(n) && (!ir.IsConstNode(n) || ir.IsZero(n)) }
		if mayBeZero(n.X) || mayBeZero(n.Y) {
			return source{}
		}
	case ir.OLT, ir.OGE:
		if ir.IsZero(n.Y) && (n.X.Type().IsUnsigned() || n.X.Op() != ir.ONAME) { // such as a length, it may never be negative
			return source{}
		}
	}
	return cmp.Or(left, right)
}
