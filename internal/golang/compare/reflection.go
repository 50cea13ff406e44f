package compare

import (
	"slices"
	"strings"
)

// This file finds out why a program keeps methods that it never calls.
//
// The linker drops a method that nothing calls, unless the program may look methods up by reflection, with a
// name that is not a constant. Then it keeps every exported method of every type that reaches an interface.
// Its flag -dumpdep prints an edge for each symbol when it first reaches it, and marks those that do such a lookup.

const (
	dumpEdges     = "-dumpdep"
	reflectMark   = "<ReflectMethod>"
	interfaceMark = "<UsedInIface>"
)

var withoutMarks = strings.NewReplacer(" "+interfaceMark+reflectMark, "", " "+interfaceMark, "", " "+reflectMark, "")

// reflectionChain returns the references by which the linker reached the first such function, or nil if there is none.
// Any later one may have been reached only through the methods that the first one keeps.
func reflectionChain(edges string) (chain []string) {
	parents := make(map[string]string)
	culprit := ""
	for line := range strings.Lines(edges) {
		from, to, ok := strings.Cut(strings.TrimSpace(line), " -> ")
		if !ok {
			continue
		}
		name := withoutMarks.Replace(to)
		if parents[name] == "" {
			parents[name] = withoutMarks.Replace(from)
		}
		if strings.HasSuffix(to, reflectMark) {
			culprit = name
			break
		}
	}
	// Symbols that are private to a package can share a name, and so could make a cycle.
	for name := culprit; name != "" && name != "_" && !slices.Contains(chain, name); name = parents[name] {
		chain = append(chain, name)
		if name == "main.main" {
			break // the rest is the runtime's start
		}
	}
	slices.Reverse(chain)
	return chain
}
