//go:build mlpolicy_hook

package inlining

// A stack check is also a preemption point: it is where a goroutine notices that the scheduler or the garbage
// collector wants it to stop. Signals can stop it elsewhere, but not on wasm, not inside the runtime, and not under
// GODEBUG=asyncpreemptoff=1. Inlining a call takes its callee's check away, and a loop that has lost its
// last one can hang the program.
//
// So a call in a loop is inlined beyond stock only if the iteration still passes a check: either one comes before
// the call, or every path through the callee has one. Such a check belongs to another call, which may be inlined in
// its turn, but only on the same condition. So the last check on any path always stays.

import (
	"cmd/compile/internal/ir"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
)

// A checkTracker goes through a body, and knows at each node whether every path to it has passed a stack check.
type checkTracker struct {
	*point
	// passed is that knowledge. In a loop it counts only the checks since the start of the iteration.
	// It is true of code that cannot be reached.
	passed bool
	// returns says whether it held at each return so far, in the innermost function or inlined body.
	returns bool
}

// trackChecks tells each call in a body whether a check comes before it, given whether one comes before the body.
// It reports whether every path through the body has passed one by its end.
func (p *point) trackChecks(body ir.Nodes, passed bool) bool {
	t := checkTracker{point: p, passed: passed, returns: true}
	t.sequence(body...)
	return t.passed && t.returns
}

func (t *checkTracker) sequence(nodes ...ir.Node) {
	for _, n := range nodes {
		if n != nil {
			t.visit(n)
		}
	}
}

// sometimes visits code that may not run, and so leaves nothing known after it.
func (t *checkTracker) sometimes(passed bool, nodes ...ir.Node) (atEnd bool) {
	before := t.passed
	t.passed = passed
	t.sequence(nodes...)
	atEnd, t.passed = t.passed, before
	return atEnd
}

// visit always returns false, for ir.DoChildren.
func (t *checkTracker) visit(n ir.Node) bool {
	switch n := n.(type) {
	case *ir.Name, *ir.ClosureExpr:
	case *ir.IfStmt:
		t.sequence(n.Init()...)
		t.sequence(n.Cond)
		yes, no := t.sometimes(t.passed, n.Body...), t.sometimes(t.passed, n.Else...)
		t.passed = yes && no
	case *ir.LogicalExpr:
		t.sequence(n.Init()...)
		t.sequence(n.X)
		t.sometimes(t.passed, n.Y)
	case *ir.CaseClause:
		for _, value := range n.List {
			t.sometimes(t.passed, value)
		}
		t.sometimes(t.passed, n.Body...)
	case *ir.CommClause:
		t.sometimes(t.passed, n.Comm)
		t.sometimes(t.passed, n.Body...)
	case *ir.ForStmt:
		t.sequence(n.Init()...)
		tested := t.sometimes(false, n.Cond)
		t.sometimes(tested, n.Body...)
		t.sometimes(tested, n.Post)
	case *ir.RangeStmt:
		t.sequence(n.Init()...)
		t.sequence(n.X)
		t.sometimes(false, n.Key, n.Value)
		t.sometimes(false, n.Body...)
	case *ir.InlinedCallExpr:
		t.sequence(n.Init()...)
		t.tell(n)
		t.passed = t.trackChecks(n.Body, t.passed)
	case *ir.GoDeferStmt:
		t.sometimes(t.passed, n.Call) // the call is made elsewhere
	case *ir.CallExpr:
		ir.DoChildren(n, t.visit)
		t.call(n)
	case *ir.ReturnStmt:
		ir.DoChildren(n, t.visit)
		t.leave()
	case *ir.BranchStmt:
		if n.Op() == ir.OGOTO && isMadeUp(n.Label) { // a return from an inlined body
			t.leave()
		}
	case *ir.LabelStmt:
		t.passed = t.passed && isMadeUp(n.Label) // a goto may come from anywhere
	default:
		ir.DoChildren(n, t.visit)
		t.passed = t.passed || n.Op() == ir.OPANIC
	}
	return false
}

func (t *checkTracker) leave() {
	t.returns = t.returns && t.passed
	t.passed = true
}

// tell passes on what is known to the call that n stands for, if the inliner has noted one.
func (t *checkTracker) tell(n ir.Node) {
	if c := t.byNode[n]; c != nil {
		c.AfterCheck = t.passed
	}
}

func (t *checkTracker) call(expr *ir.CallExpr) {
	t.tell(expr)
	callee := staticCallee(expr)
	if callee != nil && !ir.IsIntrinsicCall(expr) && t.traitsOf(callee)&callsite.ChecksStack != 0 {
		t.passed = true
	}
}
