//go:build mlpolicy_hook

package inline

import (
	"cmd/compile/internal/ir"
	"cmd/compile/internal/logopt"
	"cmd/compile/internal/pgoir"
)

// A Hook is what the patched compiler calls. Only package main imports its
// implementation, so a new model or feature recompiles none of the compiler.
type Hook interface {
	// Analyze calls check on funcs and all that they refer to, callees first.
	Analyze(funcs []*ir.Func, check func(batch []*ir.Func, recursive bool))
	// Budget returns the cost up to which fn's body is kept for inlining.
	Budget(fn *ir.Func, stock int32) int32
	// OverBudget reports whether only that larger budget made fn inlinable.
	OverBudget(fn *ir.Func) bool
	// Decide reports whether to inline a call that nothing but its cost could rule out.
	Decide(caller *ir.Func, call *ir.CallExpr, callee *ir.Func, stock, hot bool) bool
	// Inlined follows a yes, with the call's index in the inlining tree.
	Inlined(index int, body *ir.InlinedCallExpr)
	// WrapperInlines reports whether a wrapper around an inlinable method could inline it.
	WrapperInlines(method *ir.Func) bool

	// Stock reports whether the object code must stay exactly that of the stock compiler.
	Stock() bool
	// Export and Import carry what is known of an inlinable body to other packages.
	Export(fn *ir.Func) string
	Import(fn *ir.Func, summary string)
	// WriteObject calls write, which writes the package's archive.
	WriteObject(write func())
}

// Policy is set before the compiler starts.
var Policy Hook

// policyCostOK stands in for inlineCostOK. At a real decision it waives the cost, so
// that the policy hears only of calls that pass every other check. When a body is
// merely being costed it gives the stock answer, so that costs stay as they are.
func policyCostOK(deciding bool, call *ir.CallExpr, caller, callee *ir.Func, bigCaller, calledOnce bool) (ok bool, maxCost, score int32, hot bool) {
	if deciding {
		return true, 0, 0, false
	}
	return stockCostOK(call, caller, callee, bigCaller, calledOnce)
}

func stockCostOK(call *ir.CallExpr, caller, callee *ir.Func, bigCaller, calledOnce bool) (ok bool, maxCost, score int32, hot bool) {
	if Policy.OverBudget(callee) {
		return false, inlineMaxBudget, callee.Inl.Cost, false
	}
	return inlineCostOK(call, caller, callee, bigCaller, calledOnce)
}

// policyCanInline stands in for canInlineCallExpr at a real decision.
func policyCanInline(caller *ir.Func, call *ir.CallExpr, callee *ir.Func, bigCaller, calledOnce, log bool) (ok bool, score int32, hot bool) {
	if ok, _, _ := canInlineCallExpr(caller, call, callee, bigCaller, calledOnce, log); !ok {
		return false, 0, false
	}
	stock, _, score, hot := stockCostOK(call, caller, callee, bigCaller, calledOnce)
	_, hotEdge := candHotEdgeMap[pgoir.CallSiteInfo{LineOffset: pgoir.NodeLineOffset(call, caller), Caller: caller}]
	ok = Policy.Decide(caller, call, callee, stock, hotEdge)
	if !ok && logopt.Enabled() {
		logopt.LogOpt(call.Pos(), "cannotInlineCall", "inline", ir.FuncName(caller), "the policy declined "+ir.PkgFuncName(callee))
	}
	return ok, score, hot
}

func policyInlined(index int, body *ir.InlinedCallExpr) *ir.InlinedCallExpr {
	if body != nil {
		Policy.Inlined(index, body)
	}
	return body
}
