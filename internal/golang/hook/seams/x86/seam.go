//go:build mlpolicy_hook

package x86

import "cmd/internal/obj"

func policyPadding(stock padJumpsCtx, s *obj.LSym) padJumpsCtx {
	if obj.Policy != nil && !obj.Policy.PadsJumps(s) {
		return 0
	}
	return stock
}
