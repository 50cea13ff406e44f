//go:build mlpolicy_hook

package machine

import "github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"

// An editor makes the forms that need a knowledge of the instruction set.
type editor interface {
	// Edit changes a function that has its prologue and epilogues, and is about to be encoded.
	// Where the code is not what a form expects, it must leave it as it is.
	Edit(f *form.Func)
	// DefineRoutines adds to package runtime the code that compact functions share.
	DefineRoutines()
}

// A Rewriter is an architecture whose PCs are not offsets in the code. So it can make its forms,
// the epilogue among them, from the assembler's bytes, and the runtime's tables stay right.
type Rewriter interface {
	// Rewrite changes a function that has been encoded. Where the code is not what it expects, it must leave it as it is.
	Rewrite(f *form.Func)
}
