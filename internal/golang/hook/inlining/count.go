//go:build mlpolicy_hook

package inlining

import (
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"
)

// Rough sizes of amd64 code. They only have to rank bodies: a model learns the rest from the counts.
const (
	wordBytes    = 4 // to load, store or compute one
	branchBytes  = 6
	callBytes    = 12
	boundsBytes  = 16
	helperBytes  = 28
	barrierBytes = 36
	appendBytes  = 70
)

// A value of many words is moved by a loop or a call, so its code stops growing.
const (
	mostLoadWords    = 4
	mostArgWords     = 10
	mostLiteralWords = 12
)

func (w *walker) emit(bytes int32) {
	w.body.Bytes += bytes
	if w.place.ErrorPath || w.place.PanicPath {
		w.body.ColdBytes += bytes
	}
}

func (w *walker) tally(counter *int32, bytes int32) {
	*counter++
	w.emit(bytes)
}

// count adds n, without its children, to the summary.
func (w *walker) count(n ir.Node) {
	if w.inlined {
		return // its summary was made long ago
	}
	b := &w.body
	b.Nodes++
	switch n.Op() {
	case ir.ONAME:
		if n.(*ir.Name).Class == ir.PEXTERN {
			w.tally(&b.Globals, 2*wordBytes)
		}
	case ir.OLITERAL:
		if n.Type() != nil && n.Type().IsString() {
			w.tally(&b.Globals, 2*wordBytes)
		}
		w.emit(wordBytes / 2)
	case ir.OADD, ir.OSUB, ir.OMUL, ir.OOR, ir.OXOR, ir.OAND, ir.OANDNOT, ir.OLSH, ir.ORSH, ir.ONEG, ir.OBITNOT, ir.OMIN, ir.OMAX:
		w.tally(&b.Arithmetic, wordBytes)
		if n.Type().IsUintptr() {
			b.Unsafe++
		}
	case ir.ODIV, ir.OMOD:
		w.tally(&b.Arithmetic, boundsBytes)
	case ir.OEQ, ir.ONE, ir.OLT, ir.OLE, ir.OGT, ir.OGE:
		test := n.(*ir.BinaryExpr)
		w.emit(wordBytes)
		if words(test.X.Type()) > 1 && !ir.IsNil(test.Y) && !ir.IsZero(test.Y) {
			w.tally(&b.Helpers, helperBytes)
		}
	case ir.OIF, ir.OANDAND, ir.OOROR:
		w.tally(&b.Branches, branchBytes)
	case ir.OFOR:
		w.tally(&b.Loops, 2*branchBytes)
	case ir.ORANGE:
		if t := n.(*ir.RangeStmt).X.Type(); t.IsMap() || t.IsChan() || t.IsString() {
			w.tally(&b.Helpers, 2*helperBytes)
		}
		w.tally(&b.Loops, 4*branchBytes)
	case ir.ORETURN:
		w.tally(&b.Returns, wordBytes/2*b.ResultWords)
		for _, result := range n.(*ir.ReturnStmt).Results {
			b.Fresh = b.Fresh || !w.place.ErrorPath && w.isFresh(result)
		}
	case ir.OPANIC:
		w.tally(&b.Panics, callBytes)
	case ir.ODOTPTR, ir.ODEREF:
		w.tally(&b.Loads, wordBytes*min(words(n.Type()), mostLoadWords))
	case ir.OINDEX:
		w.tally(&b.Bounds, boundsBytes)
	case ir.OSLICE, ir.OSLICE3, ir.OSLICEARR, ir.OSLICE3ARR, ir.OSLICESTR:
		w.tally(&b.Bounds, 2*boundsBytes)
	case ir.OAS:
		w.assign(n.(*ir.AssignStmt).X)
	case ir.OASOP:
		w.tally(&b.Arithmetic, wordBytes)
		w.assign(n.(*ir.AssignOpStmt).X)
	case ir.OAS2:
		for _, lhs := range n.(*ir.AssignListStmt).Lhs {
			w.assign(lhs)
		}
	case ir.OSTRUCTLIT, ir.OARRAYLIT:
		w.emit(wordBytes * min(words(n.Type()), mostLiteralWords))
	case ir.OPTRLIT, ir.ONEW, ir.OSLICELIT, ir.OMAPLIT, ir.OMAKESLICE, ir.OMAKEMAP, ir.OMAKECHAN, ir.OMETHVALUE:
		w.tally(&b.Allocs, helperBytes)
	case ir.OCLOSURE:
		literal := n.(*ir.ClosureExpr).Func
		inner := w.describe(literal).Body
		b.ClosureBytes += helperBytes + inner.Bytes + inner.ClosureBytes
		w.tally(&b.Allocs, 2*wordBytes*int32(1+len(literal.ClosureVars)))
	case ir.OCONVIFACE:
		if x := n.(*ir.ConvExpr).X; x.Op() != ir.OLITERAL && !x.Type().IsInterface() && !types.IsDirectIface(x.Type()) {
			w.tally(&b.Allocs, callBytes)
		}
		w.emit(2 * wordBytes)
	case ir.OCONVNOP:
		if n.Type().IsUnsafePtr() {
			b.Unsafe++
		}
	case ir.OAPPEND:
		w.tally(&b.Helpers, appendBytes)
	case ir.ODOTTYPE, ir.ODOTTYPE2:
		w.called(n.(*ir.TypeAssertExpr).X)
		w.tally(&b.Helpers, helperBytes)
	case ir.OTYPESW:
		w.called(n.(*ir.TypeSwitchGuard).X)
	case ir.OADDSTR, ir.OBYTES2STR, ir.ORUNES2STR, ir.OSTR2BYTES, ir.OSTR2RUNES, ir.ORUNESTR, ir.OCOPY, ir.OCLEAR,
		ir.OINDEXMAP, ir.ODELETE, ir.OSEND, ir.ORECV, ir.OCLOSE, ir.OSELECT, ir.OPRINT, ir.OPRINTLN,
		ir.ODYNAMICDOTTYPE, ir.ODYNAMICDOTTYPE2, ir.OGO, ir.ODEFER:
		w.tally(&b.Helpers, helperBytes)
	case ir.OCALLFUNC, ir.OCALLINTER:
		w.call(n.(*ir.CallExpr))
	}
}

func (w *walker) call(call *ir.CallExpr) {
	bytes := int32(callBytes)
	for _, arg := range call.Args {
		bytes += wordBytes * min(words(arg.Type()), mostArgWords)
	}
	switch callee := staticCallee(call); {
	case callee == nil:
		if method, ok := call.Fun.(*ir.SelectorExpr); ok && call.Op() == ir.OCALLINTER {
			w.called(method.X)
		}
		w.called(call.Fun)
		w.tally(&w.body.IndirectCalls, bytes+wordBytes)
	case ir.IsIntrinsicCall(call):
		w.tally(&w.body.Unsafe, wordBytes)
	case w.known(callee) != nil:
		w.tally(&w.body.SmallCalls, min(bytes, w.known(callee).Body.Bytes))
	default:
		w.tally(&w.body.Calls, bytes)
	}
}

// staticCallee returns nil for a builtin or an indirect call.
func staticCallee(call *ir.CallExpr) *ir.Func {
	if call.Op() != ir.OCALLFUNC {
		return nil
	}
	return referenced(call.Fun)
}

// called notes that the code would be simpler if the type or the function in n were known.
func (w *walker) called(n ir.Node) {
	if name, ok := n.(*ir.Name); ok {
		if i, ok := w.index[name]; ok {
			w.body.Params[i].Called = true
		}
	}
}

func (w *walker) assign(lhs ir.Node) {
	if lhs == nil || ir.IsBlank(lhs) || isLocal(lhs) {
		return
	}
	w.body.Stores += words(lhs.Type())
	w.emit(wordBytes * min(words(lhs.Type()), mostLoadWords))
	if lhs.Type().HasPointers() {
		w.tally(&w.body.Barriers, barrierBytes)
	}
}

// isFresh reports whether a result is something that the function allocated.
func (w *walker) isFresh(n ir.Node) bool {
	switch n := n.(type) {
	case *ir.ParenExpr:
		return w.isFresh(n.X)
	case *ir.ConvExpr:
		if n.Op() == ir.OCONVNOP || n.Op() == ir.OCONVIFACE {
			return w.isFresh(n.X)
		}
	case *ir.Name:
		as, ok := n.Defn.(*ir.AssignStmt)
		return ok && n.Class == ir.PAUTO && as.Y != nil && as.Y.Op() != ir.ONAME && w.isFresh(as.Y)
	case *ir.CallExpr:
		f := w.known(staticCallee(n))
		return f != nil && f.Body.Fresh
	}
	return w.classify(n)&(isFresh|isLocalAddress) != 0
}
