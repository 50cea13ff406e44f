//go:build mlpolicy_hook

package gc

import (
	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/pgoir"
	"cmd/compile/internal/ssagen"
	"cmd/compile/internal/typecheck"
)

var (
	// BeforeFrontEnd runs when the flags have been read, and nothing else has.
	BeforeFrontEnd = func() {}
	// BeforeEscapes runs just before escape analysis.
	BeforeEscapes = func() {}
	// AfterFrontEnd runs when the place of every value is settled, and no function has been lowered yet.
	// It may call compile to take a function through the back end before its turn.
	AfterFrontEnd = func(compile func(*ir.Func)) {}
	// CompileBatch must call compile, which takes all the functions that are waiting through the back end.
	CompileBatch = func(compile func()) { compile() }
	// AfterBackEnd runs when every function is compiled, and more may still be added.
	AfterBackEnd = func() {}
	// WriteObject must call write, which writes the package's archive.
	WriteObject = func(write func()) { write() }
)

var compiledEarly = make(map[*ir.Func]bool)

func afterFrontEnd(symABIs *ssagen.SymABIs, profile *pgoir.Profile) {
	AfterFrontEnd(func(fn *ir.Func) {
		ir.CurFunc = nil
		enqueueOnce(fn, symABIs)
		compiledEarly[fn] = true

		// The debug information has room for as many functions as have been counted when it is written.
		uncounted := len(typecheck.Target.Funcs)
		base.Ctxt.DwTextCount += uncounted
		compileFunctions(profile)
		base.Ctxt.DwTextCount -= uncounted
	})
}

func enqueueOnce(fn *ir.Func, symABIs *ssagen.SymABIs) {
	if !compiledEarly[fn] {
		enqueueFunc(fn, symABIs)
	}
}
