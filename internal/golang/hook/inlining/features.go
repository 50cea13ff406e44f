//go:build mlpolicy_hook

package inlining

import (
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
)

// An extractor reads features from the compiler's IR.
// Whatever a feature that is not Local depends on must be the same in every package.
type extractor struct {
	describer
	home   *census
	places map[*ir.CallExpr]callsite.Place // of each call that has been seen
	// params remembers the arguments of inlined calls. Asking the compiler would scan the caller each time.
	params  map[*ir.Name]argument
	holders map[*callsite.Site]*ir.Func // the callee of each site
}

type describer interface {
	describe(*ir.Func) *callsite.Func
	known(*ir.Func) *callsite.Func
}

// start sees the package's functions before any is costed.
func (e *extractor) start(funcs []*ir.Func, d describer) {
	*e = extractor{
		describer: d,
		home:      takeCensus(funcs),
		places:    make(map[*ir.CallExpr]callsite.Place),
		params:    make(map[*ir.Name]argument),
		holders:   make(map[*callsite.Site]*ir.Func),
	}
}

// cycle sees each set of functions that call one another.
func (e *extractor) cycle(funcs []*ir.Func) {
	for _, fn := range funcs {
		e.home.of(fn).cycle = len(funcs)
	}
}

// uses returns the number of references to fn in the package. The limit on growth relies on it.
func (e *extractor) uses(fn *ir.Func) int { return len(e.home.of(fn).references) }

// body fills in f.Body, before anything is inlined in fn.
func (e *extractor) body(f *callsite.Func, fn *ir.Func) {
	f.Body = e.summarize(fn)
	switch recv := fn.Type().Recv(); {
	case fn.OClosure != nil:
		f.Body.Kind = callsite.Literal
	case f.Is(callsite.MethodWrapper):
		f.Body.Kind = callsite.Wrapper
	case fn.Dupok():
		f.Body.Kind = callsite.Instance
	case recv != nil && recv.Type.IsPtr():
		f.Body.Kind = callsite.PointerMethod
	case recv != nil:
		f.Body.Kind = callsite.ValueMethod
	}
	if !fn.Dupok() {
		f.Body.Home = e.home.describe(fn)
		f.Heat, f.Cycle = e.home.of(fn).heat, e.home.of(fn).cycle
	}
}

// site fills in s.Context.
func (e *extractor) site(s *callsite.Site, caller *ir.Func, call *ir.CallExpr, callee *ir.Func) {
	s.Place = e.places[call]
	for i, arg := range call.Args {
		param := callsite.Param{Uses: 1}
		if i < len(s.Callee.Body.Params) {
			param = s.Callee.Body.Params[i]
		}
		kind, size := e.classify(arg), int(min(words(arg.Type()), mostArgWords))
		count := func(counter *int, n int, applies bool) {
			if applies {
				*counter += n
			}
		}
		s.ArgWords += size
		count(&s.UnusedWords, size, param.Uses == 0)
		count(&s.ConstArgs, 1, ir.IsConstNode(arg))
		count(&s.KnownArgs, 1, kind&isConstant != 0)
		count(&s.FoldedBytes, int(param.Guards), kind&isConstant != 0)
		count(&s.AddressArgs, 1, kind&isLocalAddress != 0)
		count(&s.FreshArgs, 1, kind&isFresh != 0)
		count(&s.DevirtualizedArgs, 1, kind&isConcrete != 0 && param.Called)
	}

	s.Imported = callee.Sym().Pkg != types.LocalPkg
	holder := caller
	if s.Parent != nil {
		holder = e.holders[s.Parent]
	}
	e.holders[s] = callee
	s.Callers = e.home.of(callee).callers
	s.CallsInCaller = e.home.pairs[[2]*ir.Func{holder, callee}]
}

// inlined sees the body that replaced the call at s, and the statement that sets its parameters.
func (e *extractor) inlined(s *callsite.Site, params *ir.AssignListStmt, call *ir.InlinedCallExpr) {
	for i, param := range params.Lhs {
		e.params[param.Name()] = e.classify(params.Rhs[i])
	}
	if s.Callee.Body.Calls+s.Callee.Body.SmallCalls+s.Callee.Body.IndirectCalls > 0 {
		e.walkInlined(call, s.Place)
	}
}

// An argument holds what can be told of a value at compile time.
type argument uint8

const (
	isConstant argument = 1 << iota
	isLocalAddress
	isFresh
	isConcrete // a known function, or an interface of known type
)

func (e *extractor) classify(n ir.Node) argument {
	switch n.Op() {
	case ir.OLITERAL, ir.ONIL:
		return isConstant
	case ir.OPAREN:
		return e.classify(n.(*ir.ParenExpr).X)
	case ir.OCONVNOP, ir.OCONV:
		return e.classify(n.(*ir.ConvExpr).X)
	case ir.OCONVIFACE:
		if x := n.(*ir.ConvExpr).X; !x.Type().IsInterface() {
			return isConcrete | e.classify(x)&^isConstant
		}
	case ir.ONAME:
		if n.(*ir.Name).Class == ir.PFUNC {
			return isConcrete
		}
		return e.params[n.(*ir.Name)]
	case ir.OMETHEXPR:
		return isConcrete
	case ir.OCLOSURE, ir.OMETHVALUE:
		return isConcrete | isFresh
	case ir.OADDR:
		if isLocal(n.(*ir.AddrExpr).X) {
			return isLocalAddress
		}
	case ir.OPTRLIT, ir.ONEW, ir.OSLICELIT, ir.OMAPLIT, ir.OMAKESLICE, ir.OMAKEMAP, ir.OSTR2BYTES, ir.OBYTES2STR, ir.OSTR2RUNES, ir.OADDSTR:
		return isFresh
	}
	return 0
}

// isLocal reports whether n is a variable of the function, or a part of one.
func isLocal(n ir.Node) bool {
	name, ok := ir.OuterValue(n).(*ir.Name)
	return ok && name.Class != ir.PEXTERN && !name.IsClosureVar()
}

// words returns the size of a type in 8-byte words, up to a limit.
func words(t *types.Type) int32 {
	if t == nil || t.IsUntyped() || t.IsFuncArgStruct() || t.Kind() == types.TBLANK {
		return 0
	}
	const wordSize, mostWords = 8, 64
	return int32(min((t.Size()+wordSize-1)/wordSize, mostWords))
}
