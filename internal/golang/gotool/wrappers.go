package gotool

// This file deals with other programs that wrap the go command's tools.
//
// The go command takes one -toolexec, so wrappers are written one after the other, and each runs the rest.
// One that comes after mlpolicy is handed the patched tool. Two cannot work in any order, and are refused.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// splitChain takes the arguments of a -toolexec program: any other wrappers, a tool's path, and the tool's arguments.
// The go command tells its tools which folder they are in. Whatever else it runs, such as a C compiler, needs nothing of us.
func splitChain(args []string) toolCall {
	toolDir := os.Getenv("GOTOOLDIR")
	tool := max(0, slices.IndexFunc(args, func(arg string) bool { return filepath.Dir(arg) == toolDir }))
	return newToolCall(args[:tool], args[tool:])
}

var refusedWrappers = []struct {
	name     string
	variable string // which it sets for a go command that it runs
	why      string
}{
	{"garble", "GARBLE_SHARED", "it renames the packages and functions that the safety rules know by name, and brings its own linker"},
	{"orchestrion", "ORCHESTRION_JOBSERVER_URL", "it compiles the packages that it adds with the stock compiler, and the patched one cannot import those"},
}

// checkWrappers refuses a build that has one of those wrappers among some words, which name the programs that take part in it.
func checkWrappers(words []string) error {
	for _, wrapper := range refusedWrappers {
		isWrapper := func(word string) bool {
			name, _, _ := strings.Cut(toolName(word), "@") // as after "go run"
			return name == wrapper.name
		}
		if slices.ContainsFunc(words, isWrapper) || os.Getenv(wrapper.variable) != "" {
			return fmt.Errorf("a policy cannot be combined with %s: %s", wrapper.name, wrapper.why)
		}
	}
	return nil
}
