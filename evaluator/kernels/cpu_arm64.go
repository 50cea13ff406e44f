//go:build !purego

package kernels

// Every arm64 has NEON.
var useAsm = true
