// Package arm64 has the compact forms of 64-bit Arm code.
package arm64

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// Arch is the architecture.
type Arch struct{}

// The bytes are those of the instructions and table entries that each form removes. The times are those of amd64.
var costs = form.Costs{
	goshape.Alignment:     {Bytes: 6, PerCall: 0.15, PerBody: 0.003},
	goshape.Epilogue:      {Bytes: 1, PerExtraReturn: 12, PerCall: 0.2},
	goshape.LineTable:     {Bytes: 8},
	goshape.StackCheck:    {Bytes: 2, PerCall: 0.4},
	goshape.ArgumentSaves: {Bytes: 1},
	goshape.Prologue:      {Bytes: 40, PerCall: 6},
	goshape.StackLayout:   {PerStackAccess: 0.2},
	goshape.Encoding:      {PerStackAccess: 0.4},
}

// Costs lists the compact forms.
func (Arch) Costs() form.Costs { return costs }

// Alignment returns that of functions. The compact one is the size of an instruction.
func (Arch) Alignment() form.Alignment { return form.Alignment{Fast: 16, Compact: 4} }
