//go:build mlpolicy_hook

package escape

import "cmd/compile/internal/ir"

// VisitBatches chooses the sets of functions that are analyzed together, callees first.
var VisitBatches = ir.VisitFuncsBottomUp
