//go:build mlpolicy_hook

package inlining

import (
	"math"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
)

// A walker makes one pass over a body, to count what is in it and to note the place of each call.
//
// It carries the current place down the tree: the loops and branches around a node, and whether that is on the way
// to an error or a panic. To tell which variables are live across a call, it numbers the calls in order
// and notes for each variable the first and the last number at which it is mentioned.
type walker struct {
	*extractor
	body    callsite.Body
	place   callsite.Place
	inlined bool         // the body's returns have become assignments and jumps
	result  callsite.Use // of the call that an inlined body replaced
	do      func(ir.Node) bool

	parent    ir.Node
	index     map[*ir.Name]int // of each parameter in body.Params
	mentioned uint8            // the parameters met since this was cleared
	calls     []*ir.CallExpr
	lifetimes map[*ir.Name]lifetime
	loopStart int // len(calls) on entering the outermost loop
	carried   []*ir.Name
}

// A lifetime spans calls[first:last].
type lifetime struct{ first, last int }

func (e *extractor) newWalker(place callsite.Place) *walker {
	w := &walker{extractor: e, place: place, lifetimes: make(map[*ir.Name]lifetime), loopStart: -1}
	w.do = func(n ir.Node) bool {
		w.node(n)
		return false
	}
	return w
}

func (e *extractor) summarize(fn *ir.Func) callsite.Body {
	w := e.newWalker(callsite.Place{})
	if fn.RangeParent != nil {
		w.place.LoopDepth = 1 // the body of a loop over a function
	}
	w.index = make(map[*ir.Name]int)
	for i, field := range fn.Type().RecvParams() {
		if name, ok := field.Nname.(*ir.Name); ok {
			w.lifetimes[name] = lifetime{}
			if i < len(w.body.Params) {
				w.index[name] = i
			}
		}
	}
	for _, name := range fn.Dcl {
		if name.Class == ir.PAUTO && !ir.IsAutoTmp(name) {
			w.body.LocalWords += words(name.Type())
		}
	}
	for _, field := range fn.Type().Results() {
		w.body.ResultWords += words(field.Type)
		w.body.Fails = field.Type == types.ErrorType
	}
	w.block(fn.Body)
	w.finish()
	return w.body
}

func (e *extractor) walkInlined(call *ir.InlinedCallExpr, place callsite.Place) {
	w := e.newWalker(place)
	w.inlined, w.result = true, place.Use
	w.block(call.Body)
	w.finish()
}

// finish adds to each call's place the variables that live across it.
func (w *walker) finish() {
	changes := make([]int, len(w.calls)+1)
	for name, life := range w.lifetimes {
		size := int(min(words(name.Type()), mostLoadWords)) // anything larger is in memory anyway
		changes[life.first] += size
		changes[life.last] -= size
	}
	live := 0
	for i, call := range w.calls {
		live += changes[i]
		place := w.places[call]
		place.LiveWords += live
		w.places[call] = place
	}
}

func (w *walker) block(stmts ir.Nodes) {
	parent, place := w.parent, w.place
	// Only the statements after the last that branches are sure to reach the block's end.
	tail := len(stmts)
	for tail > 0 && !branches(stmts[tail-1]) {
		tail--
	}
	for i, stmt := range stmts {
		if i == tail {
			last := stmts[len(stmts)-1]
			results, _ := w.returned(last)
			w.place.PanicPath = w.place.PanicPath || w.panics(last)
			w.place.ErrorPath = w.place.ErrorPath || len(results) > 0 && w.makesError(results[len(results)-1])
		}
		w.parent = nil
		w.node(stmt)
	}
	w.parent, w.place = parent, place
}

func branches(stmt ir.Node) bool {
	switch stmt.Op() {
	case ir.OIF, ir.OFOR, ir.ORANGE, ir.OSWITCH, ir.OSELECT:
		return true
	}
	return false
}

// panics reports whether a statement is a panic, or a call that only panics.
func (w *walker) panics(stmt ir.Node) bool {
	switch stmt := stmt.(type) {
	case *ir.ParenExpr:
		return w.panics(stmt.X)
	case *ir.CallExpr:
		callee := staticCallee(stmt)
		if f := w.known(callee); f != nil {
			return f.Body.Panics > 0 && f.Body.Branches == 0
		}
		// Code that cannot panic gives up through a nosplit function that takes only a message.
		return callee != nil && callee.Pragma&ir.Nosplit != 0 && len(stmt.Args) == 1 && stmt.Args[0].Type().IsString() && callee.Type().NumResults() == 0
	}
	return stmt.Op() == ir.OPANIC
}

// branch walks a block that runs only sometimes.
func (w *walker) branch(stmts ir.Nodes, afterError bool) {
	place := w.place
	w.place.BranchDepth++
	w.place.ErrorPath = w.place.ErrorPath || afterError
	if len(stmts) > 0 {
		_, returns := w.returned(stmts[len(stmts)-1])
		w.place.ExitPath = w.place.ExitPath || returns
	}
	w.block(stmts)
	w.place = place
}

// returned returns the results of a return statement, before or after inlining.
func (w *walker) returned(stmt ir.Node) (results []ir.Node, ok bool) {
	switch stmt := stmt.(type) {
	case *ir.ReturnStmt:
		return stmt.Results, true
	case *ir.BlockStmt:
		if n := len(stmt.List); w.inlined && n > 0 && stmt.List[n-1].Op() == ir.OGOTO {
			if as, ok := stmt.List[max(0, n-2)].(*ir.AssignListStmt); ok {
				return as.Rhs, true
			}
			return nil, true
		}
	}
	return nil, false
}

// makesError reports whether n is a new error, as opposed to nil or the outcome of more work.
func (w *walker) makesError(n ir.Node) bool {
	if paren, ok := n.(*ir.ParenExpr); ok {
		n = paren.X
	}
	if n.Type() != types.ErrorType {
		return false
	}
	switch n := n.(type) {
	case *ir.ConvExpr:
		return !ir.IsNil(n.X)
	case *ir.Name:
		return n.Class == ir.PEXTERN
	case *ir.CallExpr:
		if f := w.known(staticCallee(n)); f != nil && f.Body.Bytes > 0 && f.Body.ColdBytes == f.Body.Bytes {
			return true // it does nothing else
		}
		for _, arg := range n.Args {
			if arg.Type().IsString() && (arg.Op() == ir.OLITERAL || arg.Op() == ir.OADDSTR) {
				return true
			}
		}
	}
	return false
}

// guarded walks a condition and then the code that depends on it, which it credits to the parameters in the condition.
func (w *walker) guarded(cond ir.Node, walk func()) {
	before, start := w.mentioned, w.body.Bytes
	w.mentioned = 0
	w.node(cond)
	params := w.mentioned
	walk()
	for i := range w.body.Params {
		if p := &w.body.Params[i]; params>>i&1 != 0 {
			p.Guards = uint16(min(int32(p.Guards)+w.body.Bytes-start, math.MaxUint16))
		}
	}
	w.mentioned |= before
}

func (w *walker) loop(walk func()) {
	place, outermost := w.place, w.loopStart < 0
	if outermost {
		w.loopStart = len(w.calls)
	}
	w.place.LoopDepth++
	w.place.BranchDepth = 0
	walk()
	w.place = place
	if outermost {
		// The next turn of the loop needs whatever this one read from outside.
		for _, name := range w.carried {
			w.lifetimes[name] = lifetime{w.lifetimes[name].first, len(w.calls)}
		}
		w.loopStart, w.carried = -1, w.carried[:0]
	}
}

func (w *walker) node(n ir.Node) {
	if n == nil {
		return
	}
	if paren, ok := n.(*ir.ParenExpr); ok { // the inliner's own mark on a call
		n = paren.X
	}
	w.count(n)
	parent := w.parent
	w.parent = n
	switch n := n.(type) {
	case *ir.Name:
		w.name(n)
	case *ir.IfStmt:
		w.block(n.Init())
		w.guarded(n.Cond, func() {
			w.branch(n.Body, host.TestsError(n.Cond))
			w.branch(n.Else, false)
		})
	case *ir.SwitchStmt:
		w.block(n.Init())
		w.guarded(n.Tag, func() {
			cases := w.place.Cases
			w.place.Cases = max(cases, len(n.Cases))
			for _, c := range n.Cases {
				w.body.Branches += int32(len(c.List))
				w.emit(branchBytes * int32(len(c.List)))
				for _, value := range c.List {
					w.node(value)
				}
				w.branch(c.Body, false)
			}
			w.place.Cases = cases
		})
	case *ir.ForStmt:
		w.block(n.Init())
		w.loop(func() {
			w.node(n.Cond)
			w.block(n.Body)
			w.node(n.Post)
		})
	case *ir.RangeStmt:
		w.block(n.Init())
		w.node(n.X)
		w.loop(func() {
			w.node(n.Key)
			w.node(n.Value)
			w.block(n.Body)
		})
	case *ir.BlockStmt:
		w.block(n.Init())
		w.block(n.List)
	case *ir.CallExpr:
		ir.DoChildren(n, w.do)
		place := w.place
		place.Use = w.use(parent)
		w.places[n] = place
		w.calls = append(w.calls, n)
	default:
		ir.DoChildren(n, w.do)
	}
	w.parent = parent
}

func (w *walker) name(n *ir.Name) {
	if i, ok := w.index[n]; ok {
		w.mentioned |= 1 << i
		w.body.Params[i].Uses = min(w.body.Params[i].Uses, math.MaxUint8-1) + 1
	}
	if n.Class != ir.PAUTO && n.Class != ir.PPARAM || len(w.calls) == 0 && w.loopStart < 0 && n.Class == ir.PPARAM {
		return
	}
	life, seen := w.lifetimes[n]
	if !seen && !n.InlFormal() {
		life.first = len(w.calls)
	}
	life.last = len(w.calls)
	if seen && life.first <= w.loopStart {
		w.carried = append(w.carried, n)
	}
	w.lifetimes[n] = life
}

// use says what parent does with a value.
func (w *walker) use(parent ir.Node) callsite.Use {
	switch parent := parent.(type) {
	case nil:
		return callsite.Discarded
	case *ir.AssignListStmt:
		if name, ok := parent.Lhs[0].(*ir.Name); ok && w.inlined && name.InlFormal() {
			return w.result
		}
		return callsite.Assigned
	case *ir.AssignStmt:
		return callsite.Assigned
	case *ir.ReturnStmt:
		return callsite.Returned
	case *ir.IfStmt, *ir.ForStmt, *ir.SwitchStmt, *ir.LogicalExpr:
		return callsite.Tested
	case *ir.CallExpr:
		return callsite.Passed
	case *ir.SelectorExpr, *ir.IndexExpr, *ir.StarExpr:
		return callsite.Selected
	}
	if parent.Op() == ir.ONOT || parent.Op().IsCmp() {
		return callsite.Tested
	}
	return callsite.Computed
}
