//go:build mlpolicy_hook

package arm64

import "cmd/internal/obj"

// PadsEnd reports whether a function is filled up to the stock alignment. The back end calls it for several at once.
var PadsEnd = func(*obj.LSym) bool { return true }
