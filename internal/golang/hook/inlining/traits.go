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

// harmlessPragmas say nothing of how a body is compiled, or have rules of their own. Those of the runtime only check
// a body, and Go tests the runtime without inlining. Any other pragma keeps a function's calls as they are,
// so one that a later Go adds is safe until someone has looked at it.
const harmlessPragmas = ir.Noinline | ir.Nointerface | ir.Noescape | ir.Nosplit | ir.Norace | ir.CgoUnsafeArgs |
	ir.Systemstack | ir.Nowritebarrier | ir.Nowritebarrierrec | ir.Yeswritebarrierrec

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
	add(callsite.HasPragma, fn.Pragma&^harmlessPragmas != 0 && fn.Pragma&ir.Nosplit == 0) // nosplit implies nocheckptr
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
	hides := in.traitsOf(callee)&callsite.HidesPointer != 0
	in.add(callsite.HidesPointer, hides && slices.ContainsFunc(callee.Type().RecvParamsResults(), mayCarryAddress))
	if f := in.known(callee); f != nil {
		in.add(callsite.ReadsTypes, f.Is(callsite.ReadsTypes))
		return
	}
	// Nothing can be inlined between these conversions and the call, as with syscall.Syscall.
	for _, arg := range call.Args {
		if isAddress(arg) {
			in.allowed[arg] = true
		}
	}
}

// mayCarryAddress reports whether a parameter or a result is a uintptr, or holds or points to one.
func mayCarryAddress(f *types.Field) bool {
	t := f.Type
	if t.IsPtr() || t.IsSlice() {
		t = t.Elem()
	}
	isPlain := func(f *types.Field) bool { return f.Type == types.Types[types.TUINTPTR] }
	return t.IsUintptr() || t.IsStruct() && slices.ContainsFunc(t.Fields(), isPlain)
}

func (in *inspector) conversion(n *ir.ConvExpr) {
	if n.Type().IsUnsafePtr() && n.X.Type().IsUintptr() {
		in.add(callsite.HidesPointer, !in.allowArithmetic(n.X))
	} else if isAddress(n) {
		in.add(callsite.HidesPointer, !in.allowed[n])
	} else if n.X.Type().IsUnsafePtr() && n.Type().IsPtr() {
		in.add(callsite.ReadsTypes, hasFunc(n.Type().Elem()))
		in.add(callsite.HidesPointer, readsAddressAsNumber(n.X, n.Type().Elem()))
	}
}

// readsAddressAsNumber reports whether looking at the memory behind an unsafe.Pointer as another type
// turns an address into a number or the reverse, with no conversion in sight. A reflect.SliceHeader does that.
func readsAddressAsNumber(pointer ir.Node, as *types.Type) bool {
	word := int64(types.PtrSize)
	source, ok := pointer.(*ir.ConvExpr)
	if !ok || !source.X.Type().IsPtr() {
		// What is there is not known, so this goes by whether the new type looks like a header.
		const headerWords = 3
		return as.Size() <= headerWords*word && typeAt(as, 0) == types.Types[types.TUINTPTR]
	}
	was := source.X.Type().Elem()
	const mostWords = 16
	for offset := int64(0); offset+word <= min(was.Size(), as.Size(), mostWords*word); offset += word {
		if typeAt(was, offset).HasPointers() != typeAt(as, offset).HasPointers() {
			return true
		}
	}
	return false
}

// typeAt returns the type of the innermost part of a value that covers an offset.
func typeAt(t *types.Type, offset int64) *types.Type {
	switch {
	case t.IsArray() && t.Size() > 0:
		return typeAt(t.Elem(), offset%t.Elem().Size())
	case t.IsStruct():
		for _, f := range t.Fields() {
			if offset >= f.Offset && offset < f.Offset+f.Type.Size() {
				return typeAt(f.Type, offset-f.Offset)
			}
		}
		return types.Types[types.TUINT8] // padding
	case (t.IsString() || t.IsSlice()) && offset > 0:
		return types.Types[types.TINT] // a length or a capacity
	}
	return t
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
