//go:build mlpolicy_hook

package amd64

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

const wordSize = 8

// Edit makes the compact forms of the frame and of the stack check.
func (Arch) Edit(f *form.Func) {
	if f.Compact[goshape.StackLayout] {
		addressFromFramePointer(f)
	}
	if f.Compact[goshape.StackCheck] || f.Compact[goshape.ArgumentSaves] {
		compactStackCheck(f)
	}
}
