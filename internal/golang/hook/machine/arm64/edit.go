//go:build mlpolicy_hook

package arm64

import "github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"

// Edit does nothing, because all of this architecture's forms are those of package form.
func (Arch) Edit(*form.Func) {}

// DefineRoutines does nothing, because no form calls one.
func (Arch) DefineRoutines() {}
