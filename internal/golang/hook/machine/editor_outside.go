//go:build !mlpolicy_hook

package machine

// Outside the compiler there are no instructions to edit.
type editor any
