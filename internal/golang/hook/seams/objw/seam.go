//go:build mlpolicy_hook

package objw

// KeepProgs gives each function memory of its own for its instructions, so that they outlast its turn in the back end.
var KeepProgs bool
