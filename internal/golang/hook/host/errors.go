//go:build mlpolicy_hook

package host

import (
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"
)

// TestsError reports whether a condition is "err != nil".
func TestsError(cond ir.Node) bool {
	test, ok := cond.(*ir.BinaryExpr)
	return ok && test.Op() == ir.ONE && test.X.Type() == types.ErrorType && ir.IsNil(test.Y)
}
