package gotool

import (
	"fmt"
	"regexp"
	"strings"
)

// This file makes a bisection fast, by keeping the standard library in Go's cache from one step to the next.
//
// Go's bisect tool runs a test many times, each with a pattern that selects decisions by the last bits of their IDs.
// By [wire.BisectID], all those in the standard library end in 1, and no others do. So unless the fault is there,
// every pattern selects all of the library or none of it, and it is compiled twice in all and not once for each run.

// A pattern is some options, and then terms that add or take away the IDs with a suffix. "y" stands for all.
var (
	bisectSyntax = regexp.MustCompile(`^(!*)(n|(?:[-+]?(?:y|[01]+|x[[:xdigit:]]+))+)$`)
	bisectTerm   = regexp.MustCompile(`([-+]?)(y|[01]+|x[[:xdigit:]]+)`)
)

// The patterns under which the hook prints nothing, and keeps all its decisions or none.
const allEnabled, noneEnabled = "", "qn"

// standardPart returns the pattern for a package of the standard library, and what to print before compiling it.
// If the pattern selects the whole library, the hook would print a marker for each of its decisions. Two fixed markers
// are printed in their place, since the tool needs only to know that there is more than one to choose from.
func standardPart(pattern string) (simpler, markers string) {
	options := strings.TrimLeft(pattern, "v")
	m := bisectSyntax.FindStringSubmatch(options)
	if m == nil {
		return pattern, ""
	}
	inverted, terms := len(m[1])%2 == 1, m[2]
	if terms == "n" {
		inverted, terms = !inverted, "y"
	}
	selected := strings.HasPrefix(terms, "-")
	for _, term := range bisectTerm.FindAllStringSubmatch(terms, -1) {
		sign, suffix := term[1], term[2]
		switch {
		case suffix == "y" || suffix == "1":
			selected = sign != "-"
		case !strings.ContainsAny(suffix[len(suffix)-1:], "02468aceACE"):
			return pattern, "" // a longer odd suffix tells some of the library from the rest
		}
	}
	if selected && options != pattern {
		return pattern, "" // the option v asks for each decision by name
	}
	if selected {
		const marker = "[bisect-match 0x%016x]\n"
		markers = fmt.Sprintf(marker+marker, 0b01, 0b11)
	}
	if selected != inverted {
		return allEnabled, markers
	}
	return noneEnabled, markers
}
