package plan

// This file finds the lines of a plan that cover a function. The compiler asks that for every function,
// and a tuned plan has thousands of lines, so they are sorted by the literal text that they start with.

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

const wildcard = "..."

// Patterns holds a plan's entries for packages and functions. They are sorted by their stems,
// so that a lookup costs little more in a plan of 200,000 lines than in one of ten.
type Patterns []Entry

// Patterns returns the entries for packages and functions.
func (p Plan) Patterns() Patterns {
	var patterns Patterns
	for _, e := range p {
		if e.Kind == Package || e.Kind == Func {
			patterns = append(patterns, e)
		}
	}
	slices.SortStableFunc(patterns, func(a, b Entry) int { return strings.Compare(a.stem(), b.stem()) })
	return patterns
}

// stem returns text that starts the full name of every function that e covers.
func (e Entry) stem() string {
	stem, _, _ := strings.Cut(e.Pattern, wildcard)
	if e.Kind == Package {
		return strings.TrimSuffix(stem, "/")
	}
	return stem
}

// Match returns the entries that cover the whole of the function pkg.name.
// The most specific comes first: a function's before a package's, and then by the length of the pattern.
func (p Patterns) Match(pkg, name string) Plan {
	if len(p) == 0 {
		return nil
	}
	var matched Plan
	full := pkg + "." + symbol.PlainName(name)
	// Only an entry whose stem is a prefix of the name can match. Those sort before the name, longest last,
	// so the loop walks backwards. After each entry, no earlier stem can share more with the name than that
	// entry's did, so a binary search skips to the last one that may.
	for prefix := full; ; {
		p = p[:sort.Search(len(p), func(i int) bool { return p[i].stem() > prefix })]
		if len(p) == 0 {
			break
		}
		e := p[len(p)-1]
		p = p[:len(p)-1]
		prefix = commonPrefix(prefix, e.stem())
		if e.Kind == Func && match(e.Pattern, full) || e.coversPackage(pkg) {
			matched = append(matched, e)
		}
	}
	slices.SortStableFunc(matched, func(a, b Entry) int {
		return cmp.Or(strings.Compare(a.Kind, b.Kind), b.literalBytes()-a.literalBytes(), len(a.Pattern)-len(b.Pattern))
	})
	return matched
}

// literalBytes measures how specific a pattern is, by its length without the wildcards.
func (e Entry) literalBytes() int {
	return len(strings.ReplaceAll(strings.TrimSuffix(e.Pattern, "/"+wildcard), wildcard, ""))
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// coversPackage follows the go command, in which "net/..." matches net too. It also covers a package's tests.
func (e Entry) coversPackage(path string) bool {
	if e.Kind != Package {
		return false
	}
	parent := strings.TrimSuffix(e.Pattern, "/"+wildcard)
	return match(e.Pattern, path) || match(parent, path) || match(parent, strings.TrimSuffix(path, "_test"))
}

// match reports whether a name fits a pattern, in which each wildcard stands for any text.
func match(pattern, name string) bool {
	part, pattern, wild := strings.Cut(pattern, wildcard)
	name, ok := strings.CutPrefix(name, part)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		part, pattern, wild = strings.Cut(pattern, wildcard)
		if !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
		if !ok {
			return false
		}
	}
}
