//go:build mlpolicy_hook

package inlining

import (
	"cmp"
	"internal/abi"
	"internal/buildcfg"
	"math/rand/v2"
	"slices"
	"strings"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/ssa"
	"cmd/compile/internal/types"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
)

// A survey reads a body after escape analysis, with all that the stock compiler inlined in it.
//
// Its fingerprint is a sum of hashes, one for each value that could live in the heap: an allocating
// expression, or a variable whose address is taken. A hash covers the value's place in the source and
// where it ended up. So an inlined copy has the fingerprint of its function if and only if
// inlining moved nothing.
type survey struct {
	*point
	container *ir.Func
	enclosing *call
	layout    callsite.Layout
	traits    callsite.Traits
	loops     int // around the node being visited
}

// surveyFunc surveys a function that will be compiled.
func (p *point) surveyFunc(fn *ir.Func) *survey {
	s := &survey{point: p, container: fn}
	if hasGoto(fn) {
		s.loops, s.layout.Loops = 1, 1
	}
	for _, name := range fn.Dcl {
		if !name.InlFormal() && !name.InlLocal() {
			s.variable(name)
		}
	}
	s.nodes(fn.Body)
	return s
}

// surveyCopy surveys the inlined body of c, without its arguments, and tells c what it found.
func (p *point) surveyCopy(c *call, container *ir.Func, loops int) *survey {
	s := &survey{point: p, container: container, enclosing: c, loops: loops}
	for _, name := range c.variables {
		s.variable(name)
	}
	s.nodes(c.body.Body)
	c.Copy = &callsite.Copy{Layout: s.layout, Traits: s.traits}
	return s
}

// hasGoto reports whether fn's source, or that of a function inlined in it, may loop by a goto.
func hasGoto(fn *ir.Func) bool {
	return ir.Any(fn, func(n ir.Node) bool {
		return n.Op() == ir.OGOTO && !isMadeUp(n.(*ir.BranchStmt).Label)
	})
}

// isMadeUp reports whether a label is the compiler's own, such as that at the end of an inlined body.
func isMadeUp(label *types.Sym) bool { return strings.HasPrefix(label.Name, ".") }

func (s *survey) nodes(list ir.Nodes) {
	for _, n := range list {
		s.visit(n)
	}
}

// visit always returns false, for ir.DoChildren.
func (s *survey) visit(n ir.Node) bool {
	if n.Op() == ir.ONAME {
		return false
	}
	if n.Esc() != ir.EscUnknown {
		s.allocation(n)
	}
	switch n.Op() {
	case ir.OINLCALL:
		// The compiler also uses this node for any expression with statements in it.
		if c := s.byNode[n]; c != nil {
			s.inlinedCall(c)
			return false
		}
	case ir.OCALLFUNC, ir.OCALLINTER:
		s.call(n.(*ir.CallExpr))
	case ir.OCLOSURE:
		s.traits |= callsite.HasLiteral
	case ir.OMOVE2HEAP:
		// It has the position of a return statement, which a copy lacks.
		s.fingerprint(src.NoXPos, n.Op(), 0, n.(*ir.MoveToHeapExpr).PreserveCapacity)
	case ir.OMUL, ir.ODIV: // a division by a power of two becomes a product
		s.product(n.Type())
	case ir.OASOP:
		assign := n.(*ir.AssignOpStmt)
		if assign.AsOp == ir.OMUL || assign.AsOp == ir.ODIV {
			s.product(assign.X.Type())
		}
	case ir.OFOR, ir.ORANGE:
		s.sharedVariables(n.Init())
		s.layout.Loops++
		s.loops++
		ir.DoChildren(n, s.visit)
		s.loops--
		return false
	}
	return ir.DoChildren(n, s.visit)
}

// sharedVariables notes the variables in the heap that a loop declares once for all its iterations. The compiler makes one
// for each iteration if its address may outlast that. An address in a return statement cannot, but a copy has no such statement.
func (s *survey) sharedVariables(init ir.Nodes) {
	for _, n := range init {
		declaration, ok := n.(*ir.Decl)
		if !ok {
			s.sharedVariables(n.Init())
		} else if declaration.X.Esc() == ir.EscHeap {
			s.fingerprint(declaration.X.Pos(), ir.ODCL, 0, true)
		}
	}
}

// found tells a call where it stands.
func (s *survey) found(c *call) {
	c.container, c.enclosing = s.container, s.enclosing
	c.Repeats = s.loops > 0
	c.ArgumentBytes = argumentBytes(c.expr)
}

func (s *survey) inlinedCall(c *call) {
	s.nodes(c.body.Init())
	s.found(c)
	inner := s.surveyCopy(c, s.container, s.loops)
	s.layout.Add(inner.layout)
	s.layout.Inlines++
	s.traits |= inner.traits
	if !c.direct {
		// The callee came from a variable, which the front end may have dropped since.
		s.traits |= callsite.HasLiteral
	}
	if c.Hot {
		s.traits |= callsite.HasHotCall
	}
}

func (s *survey) call(expr *ir.CallExpr) {
	if c := s.byNode[expr]; c != nil {
		s.found(c)
	}
	if ir.IsIntrinsicCall(expr) {
		return
	}
	callee := staticCallee(expr)
	if callee == nil || callee.Sym().Pkg.Path != "runtime" {
		s.traits |= callsite.CallsOut
	}
	s.layout.Add(callsite.Layout{Arguments: argumentBytes(expr)})
	for _, result := range expr.Fun.Type().Results() {
		s.temporary(result.Type)
	}
}

// temporary notes a value that the back end gives a variable of its own, unless it fits in registers.
func (s *survey) temporary(t *types.Type) {
	if !ssa.CanSSA(t) {
		s.occupy(t.Size())
	}
}

// argumentBytes returns the room that a call needs at the end of the caller's frame.
func argumentBytes(expr *ir.CallExpr) int32 {
	var size int64
	signature := expr.Fun.Type()
	for _, param := range signature.Params() {
		size += roundToWord(param.Type.Size())
	}
	for _, result := range signature.Results() {
		if !ssa.CanSSA(result.Type) {
			size += roundToWord(result.Type.Size())
		}
	}
	return int32(min(size, callsite.HugeFrame))
}

// fuses is set on the targets where the compiler turns x*y+z into one instruction.
var fuses = slices.Contains([]string{"arm64", "loong64", "ppc64", "ppc64le", "riscv64", "s390x"}, buildcfg.GOARCH) ||
	buildcfg.GOARCH == "amd64" && buildcfg.GOAMD64 >= 3

func (s *survey) product(t *types.Type) {
	if fuses && (t.IsFloat() || t.IsComplex()) {
		s.traits |= callsite.Fuses
	}
}

func (s *survey) variable(name *ir.Name) {
	inHeap := name.Esc() == ir.EscHeap
	if inHeap || name.Addrtaken() {
		s.fingerprint(name.Pos(), ir.ONAME, 0, inHeap)
	}
	if !inHeap && (name.Addrtaken() || !ssa.CanSSA(name.Type())) {
		s.occupy(name.Type().Size())
	}
	const sharedAllocation = 16 // bytes, as in the back end's newHeapaddr
	if inHeap && !name.Type().HasPointers() && name.Type().Size() < sharedAllocation {
		s.layout.Scalars++
	}
}

// allocation notes an expression that escape analysis has placed.
func (s *survey) allocation(n ir.Node) {
	onStack := n.Esc() == ir.EscNone
	variant := false // the expression is lowered in another way than usual
	switch n.Op() {
	case ir.OMAKESLICE: // of a size that is not constant, only a short slice stays on the stack
		made := n.(*ir.MakeExpr)
		capacity := cmp.Or(made.Cap, made.Len)
		variant = ir.IsSmallIntConst(capacity) && (onStack || ir.IsZero(capacity)) // an empty one takes no call
	case ir.OCONVIFACE: // a constant needs no memory after all
		value := n.(*ir.ConvExpr).X
		variant = !onStack && (value.Op() == ir.OLITERAL || s.isConstantComposite(value))
		if !onStack && value.Op() != ir.ONAME {
			s.temporary(value.Type()) // from which the runtime copies it
		}
	case ir.OAPPEND:
		grown := n.(*ir.CallExpr)
		variant = grown.UseBuf
		if onStack && !grown.IsDDD {
			s.traits |= callsite.AppendsToStack
		}
	}
	s.fingerprint(n.Pos(), n.Op(), n.Esc(), variant)
	if onStack {
		s.occupy(stackBytes(n))
	}
}

// isConstantComposite reports whether n may be a struct or an array of constants. The compiler works that out only after
// the policy's edits, by looking through variables and inlined calls. So any such call on the way must stay as it is.
func (s *survey) isConstantComposite(n ir.Node) bool {
	switch n := n.(type) {
	case *ir.CompLitExpr:
		isName := func(n ir.Node) bool { return n.Op() == ir.ONAME }
		return (n.Op() == ir.OSTRUCTLIT || n.Op() == ir.OARRAYLIT) && !ir.Any(n, isName)
	case *ir.ParenExpr:
		return s.isConstantComposite(n.X)
	case *ir.ConvExpr:
		return n.Op() == ir.OCONVNOP && s.isConstantComposite(n.X)
	case *ir.Name:
		return s.isConstantComposite(initialValue(n.Canonical()))
	case *ir.InlinedCallExpr:
		isConstant := s.isConstantComposite(n.ReturnVars[0])
		if c := s.byNode[n]; c != nil && isConstant {
			c.passesConstant = true
		}
		return isConstant
	}
	return false
}

// initialValue returns the expression with which a local variable is declared, or nil.
func initialValue(name *ir.Name) ir.Node {
	if name.Class != ir.PAUTO {
		return nil
	}
	switch definition := name.Defn.(type) {
	case *ir.AssignStmt:
		return definition.Y
	case *ir.AssignListStmt:
		if i := slices.Index(definition.Lhs, ir.Node(name)); i >= 0 && definition.Op() == ir.OAS2 {
			return definition.Rhs[i]
		}
	}
	return nil
}

// stackBytes returns the room in the frame for an allocation that stays on the stack.
func stackBytes(n ir.Node) int64 {
	const buffer = 32 // in which a short string or a slice of unknown length starts
	switch n := n.(type) {
	case *ir.MakeExpr:
		if length := cmp.Or(n.Cap, n.Len); n.Op() == ir.OMAKESLICE && ir.IsSmallIntConst(length) {
			return ir.Int64Val(length) * n.Type().Elem().Size()
		}
	case *ir.CompLitExpr:
		if n.Op() == ir.OSLICELIT {
			return n.Len * n.Type().Elem().Size()
		}
	case *ir.ConvExpr:
		return n.X.Type().Size()
	}
	switch {
	case n.Op() == ir.ONEW || n.Op() == ir.OPTRLIT:
		return n.Type().Elem().Size()
	case n.Op() == ir.OMAKEMAP || n.Op() == ir.OMAPLIT:
		return abi.MapGroupSlots * (1 + n.Type().Key().Size() + n.Type().Elem().Size())
	}
	return buffer
}

func (s *survey) occupy(bytes int64) {
	s.layout.Add(callsite.Layout{Memory: int32(min(bytes, callsite.HugeFrame))})
}

func (s *survey) fingerprint(pos src.XPos, op ir.Op, esc uint16, variant bool) {
	x := uint64(pos.Line())<<32 | uint64(pos.Col())<<24 | uint64(op)<<8 | uint64(esc)<<1
	if variant {
		x |= 1
	}
	// One step of a generator is a hash, whose sums do not cancel as those of plain numbers would.
	s.layout.Placement += rand.NewPCG(x, x).Uint64()
}

func roundToWord(size int64) int64 { return types.RoundUp(size, int64(types.PtrSize)) }
