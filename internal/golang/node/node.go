// Package node runs Go's programs for WebAssembly under Node.js, for tests and measurements.
package node

import (
	_ "embed"
	"path/filepath"
)

//go:embed wasip1.js
var wasip1 string

// Launcher returns the words of a command, after which come a binary for js or wasip1 and its arguments.
// A binary for js has little room for its environment.
func Launcher(goos, goroot string) []string {
	const stack = "--stack-size=8192" // in kilobytes, as in Go's own launcher
	if goos == "js" {
		return []string{"node", stack, filepath.Join(goroot, "lib/wasm/wasm_exec_node.js")}
	}
	// Node 20 can crash if it collects garbage during a fast call of WASI.
	return []string{"node", stack, "--no-warnings", "--no-turbo-fast-api-calls", "--experimental-wasi-unstable-preview1", "--eval", wasip1, "--"}
}
