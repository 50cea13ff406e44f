// Package arm64 has the compact forms of 64-bit Arm code.
package arm64

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// Arch is the architecture.
type Arch struct{}

// The bytes are those of the instructions and table entries that each form removes, as means over gofmt's functions. Those of
// the prologue come on top of the stack check and the argument saves, which it includes. No arm64 CPU was timed: the prologue
// runs three more instructions, one of them an indirect jump that many functions share, and the other times follow amd64's.
var costs = form.Costs{
	goshape.Alignment:     {Bytes: 6, PerCall: 0.35, PerBody: 0.007},
	goshape.Epilogue:      {Bytes: 10, PerExtraReturn: 12, PerCall: 1},
	goshape.StackLayout:   {PerStackAccess: 0.2},
	goshape.StackCheck:    {Bytes: 6, PerCall: 1},
	goshape.LineTable:     {Bytes: 8},
	goshape.ArgumentSaves: {Bytes: 1, PerExtraArgWord: 3.5},
	goshape.Prologue:      {Bytes: 20, PerCall: 6},
	goshape.Encoding:      {PerStackAccess: 0.45},
	goshape.BlockOrder:    {Bytes: 2},
}

// Costs lists the compact forms.
func (Arch) Costs() form.Costs { return costs }

// Alignment returns that of functions. The compact one is the size of an instruction.
func (Arch) Alignment() form.Alignment { return form.Alignment{Fast: 16, Compact: 4} }
