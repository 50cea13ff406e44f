// Package machine is the seam between code shape and the architectures.
//
// Each architecture has a folder here, which says what compact forms it has, what each saves and costs,
// and how to make them. The costs are plain Go, so that training reads the very table that the compiler
// goes by. The edits need the assembler's types, and are built only inside the compiler.
// Package form has what the architectures share.
package machine

import (
	"maps"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/amd64"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/arm64"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/wasm"
)

// An Arch is an architecture with compact forms.
type Arch interface {
	// Costs lists the parts of a function that have a compact form.
	Costs() form.Costs
	// Alignment returns where a function may start, in each of the two forms.
	Alignment() form.Alignment
	editor
}

var archs = map[string]Arch{
	"amd64": amd64.Arch{},
	"arm64": arm64.Arch{},
	"wasm":  wasm.Arch{},
}

// All returns every architecture, in a fixed order.
func All() (all []Arch) {
	for _, goarch := range slices.Sorted(maps.Keys(archs)) {
		all = append(all, archs[goarch])
	}
	return all
}

// For returns the architecture that a value of GOARCH names, or nil if all its code keeps the stock shape.
func For(goarch string) Arch { return archs[goarch] }
