//go:build mlpolicy_hook

package hook

import (
	"internal/buildcfg"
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
	add(callsite.Shared|callsite.Open, fn.Dupok())
	add(callsite.MethodWrapper, fn.Dupok() && fn.Nname.Defn == nil) // a wrapper gets its Defn after inlining
	add(callsite.PinsStack, fn.Pragma&(ir.Nosplit|ir.Norace|ir.CgoUnsafeArgs) != 0)
	add(callsite.Initializer, fn.IsPackageInit())
	return traits
}

// fuses is set on the targets where the compiler turns x*y+z into one instruction.
var fuses = slices.Contains([]string{"arm64", "loong64", "ppc64", "ppc64le", "riscv64", "s390x"}, buildcfg.GOARCH) ||
	buildcfg.GOARCH == "amd64" && buildcfg.GOAMD64 >= 3

// An inspector finds the traits and the frame of one body.
type inspector struct {
	*hook
	summary *callsite.Summary
	// allowed holds the conversions to uintptr that package unsafe allows.
	allowed map[ir.Node]bool
}

func (h *hook) inspect(fn *ir.Func, summary *callsite.Summary) {
	in := inspector{h, summary, make(map[ir.Node]bool)}
	for _, name := range fn.Dcl {
		in.reserve(name.Type().Size())
	}
	in.add(callsite.Expression, len(fn.Body) == 1 && fn.Body[0].Op() == ir.ORETURN && fn.Type().NumResults() == 1)
	ir.Visit(fn, in.node)
	if fn.Dupok() {
		summary.Traits &^= callsite.Instantiates // whoever reads an instance reads all that it refers to
	}
}

// reserve counts a value that may live on the stack. Small ones are left to the registers.
func (in *inspector) reserve(size int64) {
	const small, huge = 32, 1 << 20
	if size > small {
		in.summary.Frame = int32(min(int64(in.summary.Frame)+min(size, huge), huge))
	}
}

func (in *inspector) add(traits callsite.Traits, has bool) {
	if has {
		in.summary.Traits |= traits
	}
}

func (in *inspector) node(n ir.Node) {
	in.add(callsite.Fuses, fuses && hasFloat(n.Type()))
	switch n.Op() {
	case ir.ONAME, ir.ODOTMETH, ir.OMETHVALUE, ir.OMETHEXPR:
		fn := referenced(n)
		in.add(callsite.Instantiates, fn != nil && fn.Dupok())
	case ir.OCLOSURE:
		in.add(callsite.Open|in.describe(referenced(n)).Traits&callsite.Enclosing, true)
	case ir.OCALLINTER:
		in.add(callsite.Open, true) // it may be devirtualized
	case ir.OCALLFUNC:
		in.call(n.(*ir.CallExpr))
	case ir.OCONVIFACE:
		in.add(callsite.Instantiates, hasGenericMethods(n.(*ir.ConvExpr).X.Type(), nil))
	case ir.OCONVNOP, ir.OCONV:
		in.conversion(n.(*ir.ConvExpr))
	case ir.ONEW, ir.OPTRLIT:
		in.reserve(n.Type().Elem().Size())
	case ir.OARRAYLIT, ir.OSTRUCTLIT:
		in.reserve(n.Type().Size())
	case ir.OSLICELIT:
		in.reserve(n.(*ir.CompLitExpr).Len * n.Type().Elem().Size())
	case ir.OMAKESLICE:
		n := n.(*ir.MakeExpr)
		for _, count := range []ir.Node{n.Len, n.Cap} {
			if count != nil && ir.IsSmallIntConst(ir.StaticValue(count)) {
				in.reserve(ir.Int64Val(ir.StaticValue(count)) * n.Type().Elem().Size())
			}
		}
	}
}

func (in *inspector) call(call *ir.CallExpr) {
	callee := referenced(call.Fun)
	if callee == nil {
		in.add(callsite.Open, true)
		return
	}
	in.add(callsite.ConstantTime, callsite.HandlesSecrets(callee.Sym().Pkg.Path))
	in.add(callsite.Open, callee.Dupok() || callee.Inl != nil && !ir.IsIntrinsicCall(call))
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
	in.reserve(int64(f.Frame))
	in.add(f.Traits&callsite.Spreading, true)
	in.add(callsite.HidesPointer, f.Is(callsite.HidesPointer) &&
		slices.ContainsFunc(callee.Type().RecvParamsResults(), func(f *types.Field) bool { return f.Type.IsUintptr() }))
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

// hasFloat reports whether a value of type t can carry a floating-point number in a register.
func hasFloat(t *types.Type) bool {
	switch {
	case t == nil:
		return false
	case t.IsArray():
		return t.NumElem() == 1 && hasFloat(t.Elem())
	case t.IsStruct():
		const maxFields = 8 // the compiler splits only structs of a few fields
		return t.NumFields() <= maxFields && slices.ContainsFunc(t.Fields(), func(f *types.Field) bool { return hasFloat(f.Type) })
	}
	return t.IsFloat() || t.IsComplex()
}

// hasFunc reports whether t holds a function, as a type descriptor does.
func hasFunc(t *types.Type) bool {
	return t.Kind() == types.TFUNC ||
		t.IsStruct() && slices.ContainsFunc(t.Fields(), func(f *types.Field) bool { return hasFunc(f.Type) })
}

// hasGenericMethods reports whether a method of t, its own or promoted, may be a generic instance.
func hasGenericMethods(t *types.Type, seen []*types.Type) bool {
	if t.IsPtr() {
		t = t.Elem()
	}
	if t.IsInterface() || slices.Contains(seen, t) {
		return false
	}
	return t.IsFullyInstantiated() || t.IsStruct() && slices.ContainsFunc(t.Fields(), func(f *types.Field) bool {
		return f.Embedded != 0 && hasGenericMethods(f.Type, append(seen, t))
	})
}
