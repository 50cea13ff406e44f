// Package symbol names the functions and calls of a Go program, as plans and profiles do.
package symbol

import "strings"

// StepSeparator joins the steps of a name. A call goes by the path that leads to it, which outlasts most edits to the source:
//
//	example.com/app.serve > (*conn).read@2 > strings.Cut
//
// That is the first call of strings.Cut in the body that serve's second call of read puts there.
// Each step leaves out the package of the one before it. All instances of a generic function
// share their names, and a function literal that is called is just "func".
const StepSeparator = " > "

// An ID is the hash of a call's or a function's name. It is the same in every package and every folder.
type ID uint64

// The constants of the 64-bit FNV-1a hash.
const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211

// NameID returns the ID of a name.
func NameID(name string) ID { return ID(fnvOffset).add(name) }

// Step returns the ID of a call in the function, or in the inlined call, that has this ID.
func (id ID) Step(step string) ID { return id.add(StepSeparator).add(step) }

// add continues an FNV-1a hash.
func (id ID) add(text string) ID {
	for i := range len(text) {
		id = (id ^ ID(text[i])) * fnvPrime
	}
	return id
}

// PlainName returns a function's name as plans and profiles have it: in one word, without type arguments.
func PlainName(name string) string {
	if !strings.ContainsAny(name, "[% #") {
		return name
	}
	// Symbols escape the dots in the last element of an import path.
	name = strings.ReplaceAll(WithoutTypeArgs(name), "%2e", ".")
	return strings.ReplaceAll(strings.Join(strings.Fields(name), "_"), "#", "_")
}

// PackageOf returns the import path in a function's symbol, or "" if there is none.
func PackageOf(symbol string) string {
	// Only the symbol's own escapes tell where a path with dots in its last element ends.
	symbol, _, _ = strings.Cut(symbol, "[")
	slash := strings.LastIndexByte(symbol, '/') + 1
	last, _, ok := strings.Cut(symbol[slash:], ".")
	if !ok || strings.Contains(symbol, ":") {
		return ""
	}
	return PlainName(symbol[:slash] + last)
}

// WithoutTypeArgs returns a name without what is in square brackets.
func WithoutTypeArgs(name string) string {
	var b strings.Builder
	depth := 0
	for _, r := range name {
		switch {
		case r == '[':
			depth++
		case r == ']':
			depth--
		case depth == 0:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PortablePath returns a source file's path without GOROOT or a module's version.
// After -trimpath, that leaves its package's import path and its name.
func PortablePath(file string) string {
	if before, version, ok := strings.Cut(file, "@"); ok {
		_, after, _ := strings.Cut(version, "/")
		return before + "/" + after
	}
	return strings.TrimPrefix(file, "$GOROOT/src/")
}
