// Package wasm has the compact forms of WebAssembly.
//
// There a PC is a function's index and a number that the assembler gives to a place in it, and no offset in the code.
// So a function can be written anew, and the runtime's tables stay right as long as each call pushes the same PC.
// [Rewrite] does that, from the assembler's bytes:
//
//	lift.go       finds the basic blocks, and the sequences for calls and checks
//	peephole.go   shortens runs of instructions
//	locals.go     keeps values out of locals
//	flow.go       tidies the graph of blocks, and finds its loops
//	lower.go      writes out the calls and checks, in line or by way of routines.go
//	outline.go    hands loads and stores to more of those routines
//	structure.go  nests the blocks, so that a jump is a branch and no trip through the function's table
//
// Only edit.go needs the compiler.
package wasm

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// Arch is the architecture.
type Arch struct{}

// The bytes are what each form saves in cmd/gofmt. The times are from Node 20, against code with a compact encoding, which
// is faster than stock's. That of moves is gofmt's. The other two are their shares, 48% and 10%, of a call of a
// recursive Fibonacci function, which takes 15 instructions on amd64.
var costs = form.Costs{
	goshape.Encoding: {PerInstruction: 5},
	goshape.Prologue: {Bytes: 26, PerCall: 7},
	goshape.Epilogue: {Bytes: 5, PerCall: 1.5},
	goshape.Moves:    {PerInstruction: 2.7, PerBody: 0.58},
}

// Costs lists the compact forms.
func (Arch) Costs() form.Costs { return costs }

// Alignment has no compact form, because a function has no address. The fast one is the room that the linker counts for each.
func (Arch) Alignment() form.Alignment { return form.Alignment{Fast: 16} }
