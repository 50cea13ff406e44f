//go:build mlpolicy_hook

package x86

import "cmd/internal/obj"

func policyPadding(stock padJumpsCtx, s *obj.LSym) padJumpsCtx {
	if obj.Policy != nil && !obj.Policy.PadsJumps(s) {
		return 0
	}
	return stock
}

// movesAddress reports whether an operand is a symbol's address as a constant of 32 bits, which only a policy asks for.
func movesAddress(p *obj.Prog, a *obj.Addr) bool {
	return obj.Policy != nil && p.As == AMOVL && a.Type == obj.TYPE_ADDR
}
