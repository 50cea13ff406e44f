//go:build mlpolicy_hook

package ssagen

import "cmd/compile/internal/objw"

// BeforeAssembly lists what sees a function's instructions before the assembler adds
// the prologue. The back end calls them for several functions at once.
var BeforeAssembly []func(pp *objw.Progs)

func beforeAssembly(pp *objw.Progs) {
	for _, edit := range BeforeAssembly {
		edit(pp)
	}
}
