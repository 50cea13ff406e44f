package inline

// This file finds the recursion to show when that rule holds a call.

import (
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// shortestCycle returns the functions on a shortest path of calls from start to itself, or nil if there is none.
func shortestCycle(calls []wire.Call, start string) []string {
	callees := make(map[string][]string)
	for _, call := range calls {
		callees[call.Caller] = append(callees[call.Caller], call.Callee)
	}
	for paths := [][]string{{start}}; len(paths) > 0; paths = paths[1:] {
		last := paths[0][len(paths[0])-1]
		for _, callee := range callees[last] {
			path := append(slices.Clone(paths[0]), callee)
			if callee == start {
				return path
			}
			paths = append(paths, path)
		}
		delete(callees, last) // any later path to it is no shorter
	}
	return nil
}

// cycleText returns a cycle for people to read.
func cycleText(cycle []string) string {
	if cycle == nil {
		return "none by direct calls, but the compiler cannot rule out one through an interface or a function value"
	}
	var names []string
	for _, name := range cycle {
		names = append(names, symbol.PlainName(name))
	}
	return strings.Join(names, " -> ")
}
