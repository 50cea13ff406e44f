//go:build mlpolicy_hook

package inlining

import (
	"slices"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"
	"cmd/internal/objabi"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
)

var packageTraits = make(map[*types.Pkg]callsite.Traits)

// declaredTraits returns the traits that do not depend on fn's body.
func declaredTraits(fn *ir.Func) callsite.Traits {
	pkg := fn.Sym().Pkg
	traits, ok := packageTraits[pkg]
	if !ok {
		traits = callsite.PackageTraits(pkg.Path)
		if objabi.LookupPkgSpecial(pkg.Path).Runtime {
			traits |= callsite.Runtime
		}
		packageTraits[pkg] = traits
	}
	traits |= callsite.NameTraits(pkg.Path, fn.Sym().Name)
	add := func(trait callsite.Traits, has bool) {
		if has {
			traits |= trait
		}
	}
	add(callsite.Shared, fn.Dupok())
	add(callsite.MethodWrapper, fn.Dupok() && fn.Nname.Defn == nil) // a wrapper gets its Defn after inlining
	add(callsite.PinsStack, fn.Pragma&(ir.Nosplit|ir.Norace|ir.CgoUnsafeArgs) != 0)
	return traits
}

// An inspector finds the traits that show in a body as it was written.
type inspector struct {
	*point
	summary *callsite.Summary
	// allowed holds the conversions to uintptr that package unsafe allows.
	allowed map[ir.Node]bool
}

func (p *point) inspect(fn *ir.Func, summary *callsite.Summary) {
	in := inspector{p, summary, make(map[ir.Node]bool)}
	ir.Visit(fn, in.node)
}

func (in *inspector) add(traits callsite.Traits, has bool) {
	if has {
		in.summary.Traits |= traits
	}
}

func (in *inspector) node(n ir.Node) {
	switch n.Op() {
	case ir.OCLOSURE:
		in.summary.Traits |= in.describe(referenced(n)).Traits & callsite.Enclosing
	case ir.OCALLFUNC:
		in.call(n.(*ir.CallExpr))
	case ir.OCONVNOP, ir.OCONV:
		in.conversion(n.(*ir.ConvExpr))
	}
}

func (in *inspector) call(call *ir.CallExpr) {
	callee := referenced(call.Fun)
	if callee == nil {
		return
	}
	in.add(callsite.ConstantTime, callsite.HandlesSecrets(callee.Sym().Pkg.Path))
	f := in.known(callee)
	if f == nil {
		// Nothing can be inlined between these conversions and the call, as with syscall.Syscall.
		for _, arg := range call.Args {
			if isAddress(arg) {
				in.allowed[arg] = true
			}
		}
		return
	}
	in.add(callsite.ReadsTypes, f.Is(callsite.ReadsTypes))
	passesAddress := slices.ContainsFunc(callee.Type().RecvParamsResults(), func(f *types.Field) bool { return f.Type.IsUintptr() })
	in.add(callsite.HidesPointer, f.Is(callsite.HidesPointer) && passesAddress)
}

func (in *inspector) conversion(n *ir.ConvExpr) {
	if n.Type().IsUnsafePtr() && n.X.Type().IsUintptr() {
		in.add(callsite.HidesPointer, !in.allowArithmetic(n.X))
	} else if isAddress(n) {
		in.add(callsite.HidesPointer, !in.allowed[n])
	} else if n.X.Type().IsUnsafePtr() && n.Type().IsPtr() {
		in.add(callsite.ReadsTypes, hasFunc(n.Type().Elem()))
	}
}

// allowArithmetic reports whether n is arithmetic on an address, and allows its conversion.
func (in *inspector) allowArithmetic(n ir.Node) bool {
	if n, ok := n.(*ir.BinaryExpr); ok {
		x, y := in.allowArithmetic(n.X), in.allowArithmetic(n.Y)
		return x || y
	}
	if isAddress(n) {
		in.allowed[n] = true
	}
	return in.allowed[n]
}

// isAddress reports whether n converts an unsafe.Pointer to a uintptr.
func isAddress(n ir.Node) bool {
	conv, ok := n.(*ir.ConvExpr)
	return ok && conv.Type().IsUintptr() && conv.X.Type().IsUnsafePtr()
}

// hasFunc reports whether t holds a function, as a type descriptor does.
func hasFunc(t *types.Type) bool {
	return t.Kind() == types.TFUNC ||
		t.IsStruct() && slices.ContainsFunc(t.Fields(), func(f *types.Field) bool { return hasFunc(f.Type) })
}
