//go:build mlpolicy_hook

package inline

import (
	"fmt"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/pgoir"
)

// A Hook watches the inliner at work.
type Hook interface {
	// Analyze calls check on funcs and all that they refer to, callees first.
	Analyze(funcs []*ir.Func, check func(batch []*ir.Func, recursive bool))
	// Budget returns the cost up to which fn's body is kept for inlining.
	Budget(fn *ir.Func, stock int32) int32
	// BeyondStock reports whether the stock compiler would not have callee's body to inline in caller.
	BeyondStock(caller, callee *ir.Func) bool
	// Consider reports whether to inline a call now. Nothing but its cost could rule it out.
	Consider(caller *ir.Func, call *ir.CallExpr, callee *ir.Func, stock, hot bool) bool
	// Announce takes what -m would print of the call that is being inlined.
	Announce(message string)
	// Inlined follows a yes, with the call's index in the inlining tree.
	Inlined(index int, body *ir.InlinedCallExpr)

	// Stock reports whether the object code must stay exactly that of the stock compiler.
	Stock() bool
	// Export and Import carry what is known of a function to other packages.
	Export(fn *ir.Func) string
	Import(fn *ir.Func, summary string)
}

// Policy is set before the compiler starts.
var Policy Hook

// policyCostOK stands in for inlineCostOK. At a real decision it waives the cost, so
// that the policy hears of every call that passes the other checks. When a body is
// merely being costed it gives the stock answer, so that costs stay as they are.
func policyCostOK(deciding bool, call *ir.CallExpr, caller, callee *ir.Func, bigCaller, calledOnce bool) (ok bool, maxCost, score int32, hot bool) {
	if deciding {
		return true, 0, 0, false
	}
	return stockCostOK(call, caller, callee, bigCaller, calledOnce)
}

func stockCostOK(call *ir.CallExpr, caller, callee *ir.Func, bigCaller, calledOnce bool) (ok bool, maxCost, score int32, hot bool) {
	if Policy.BeyondStock(caller, callee) {
		return false, inlineMaxBudget, callee.Inl.Cost, false
	}
	return inlineCostOK(call, caller, callee, bigCaller, calledOnce)
}

// policyCanInline stands in for canInlineCallExpr at a real decision.
func policyCanInline(caller *ir.Func, call *ir.CallExpr, callee *ir.Func, bigCaller, calledOnce, log bool) (ok bool, score int32, hot bool) {
	possible, _, _ := canInlineCallExpr(caller, call, callee, bigCaller, calledOnce, log)
	if !possible {
		return false, 0, false
	}
	stock, _, score, hot := stockCostOK(call, caller, callee, bigCaller, calledOnce)
	_, hotEdge := candHotEdgeMap[pgoir.CallSiteInfo{LineOffset: pgoir.NodeLineOffset(call, caller), Caller: caller}]
	return Policy.Consider(caller, call, callee, stock, hotEdge), score, hot
}

func policyAnnounce(format string, args ...any) { Policy.Announce(fmt.Sprintf(format, args...)) }

func policyInlined(index int, body *ir.InlinedCallExpr) *ir.InlinedCallExpr {
	if body != nil {
		Policy.Inlined(index, body)
	}
	return body
}
