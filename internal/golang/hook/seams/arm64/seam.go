//go:build mlpolicy_hook

package arm64

import "cmd/internal/obj"

// padsEnd reports whether a function is filled up to the stock alignment. One that asks for less has no use for that.
func padsEnd(s *obj.LSym) bool { return obj.Policy == nil || s.Func().Align >= funcAlign }
