//go:build mlpolicy_hook

package ssagen

import (
	"cmd/compile/internal/ir"
	"cmd/compile/internal/objw"
	"cmd/compile/internal/ssa"
)

// The back end calls these for several functions at once.
var (
	// AfterCodeGen sees a function when its instructions and the locations of its variables have been made.
	AfterCodeGen = func(*ssa.Func, *objw.Progs) {}
	// WhenEncoded must call then, once the function has its machine code.
	WhenEncoded = func(fn *ir.Func, then func()) { then() }
)
