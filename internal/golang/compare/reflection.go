package compare

import (
	"os"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// This file finds out why a program keeps methods that it never calls, and what it would save without them.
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

// WithoutReflection tells what a plan's reflect lines could do for a program.
type WithoutReflection struct {
	// Saving is the bytes that "reflect none" would take off the policy's build.
	Saving int64 `json:"saved_bytes"`
	// Methods are those that it would drop, and whose names occur in the strings or the embedded files
	// that are used outside the standard library. Those of the standard library come last.
	Methods []string `json:"methods"`
}

// describeReflection fills in what p says of reflection, from the chain in each of its builds.
func (c *comparer) describeReflection(p *Program, chains [Builds][]string, verb []string, pkg goPackage) error {
	policy := c.policies[pkg.ImportPath]
	if chains[Policy] == nil || len(policy.Link.Reflect) > 0 {
		return nil
	}
	p.Reflection = chains[Policy]
	if chains[NoInlining] != nil {
		p.Reflection = chains[NoInlining] // with no inlining, the chain names every function on the way
	}
	if policy.Settings.Stock {
		return nil // the stock linker drops no more
	}
	binary, printed, err := c.link(Policy, verb, pkg, stripped+" -"+wire.SurveyFlag)
	if err != nil {
		return err
	}
	defer os.Remove(binary)
	info, err := os.Stat(binary)
	if err == nil && info.Size() < p.Bytes[Policy] { // a program that loads plugins keeps every method
		p.WithoutReflection = &WithoutReflection{Saving: p.Bytes[Policy] - info.Size(), Methods: suggestions(printed)}
	}
	return err
}

// suggestions returns the methods that the linker listed under [wire.SurveyFlag].
func suggestions(printed string) []string {
	methods := []string{}
	for line := range strings.Lines(printed) {
		if method, ok := strings.CutPrefix(strings.TrimSpace(line), wire.SurveyMark); ok {
			methods = append(methods, method)
		}
	}
	return methods
}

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
