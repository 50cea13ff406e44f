// Package amd64 has the compact forms of x86-64 code.
package amd64

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// Arch is the architecture.
type Arch struct{}

// The bytes are those of the instructions and table entries that each form removes. The times are fitted to those of six training
// programs, which make a call every 85 instructions: the first four forms that cost any take 3.4% together in every
// function, and so does the order of blocks. How the four share that is an estimate. docs/bundled.md has the method.
var costs = form.Costs{
	goshape.Alignment:     {Bytes: 16, PerCall: 0.35, PerBody: 0.007},
	goshape.JumpPadding:   {PerInstruction: 0.08, PerBody: 0.005},
	goshape.Epilogue:      {Bytes: 1, PerExtraReturn: 9, PerCall: 0.5},
	goshape.StackLayout:   {Bytes: 6, PerStackAccess: 1.5},
	goshape.StackCheck:    {Bytes: 14, PerCall: 1},
	goshape.LineTable:     {Bytes: 8},
	goshape.ArgumentSaves: {Bytes: 1, PerExtraArgWord: 10},
	goshape.Encoding:      {PerInstruction: 0.08},
	goshape.BlockOrder:    {PerInstruction: 0.05, PerBody: 0.034},
}

// Costs lists the compact forms.
func (Arch) Costs() form.Costs { return costs }

// Alignment returns that of functions. Instructions themselves need none.
func (Arch) Alignment() form.Alignment { return form.Alignment{Fast: 32, Compact: 1} }
