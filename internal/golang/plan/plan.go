// Package plan reads the files that decide some of a program in place of the model.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// Header is the first line of a plan.
const Header = planMark + planVersion

const planMark, planVersion = "mlpolicy plan ", "1"

// A Plan takes parts of a program away from the model. As text it reads:
//
//	mlpolicy plan 1
//	stock package example.com/app/codec/...   # hot
//	stock func example.com/app.(*Parser).next
//	noinline call example.com/app.serve > (*conn).read@2
type Plan []Entry

// An Entry is a line of a plan.
type Entry struct {
	Verb Verb
	// Kind is "package" if Pattern matches import paths, "func" if it matches functions' names,
	// and "call" if it is the name of one call. Only a call can have another verb than [Stock].
	Kind string
	// Pattern is literal text. Except in a call, "..." stands for anything.
	Pattern string
	// Line is not part of a Config's JSON, so that editing a comment rebuilds nothing.
	Line int `json:"-"`
}

// A Verb says what a plan wants of some calls.
type Verb string

// The rules still apply to each of these, and a profile outranks the last two.
const (
	Stock    Verb = "stock"
	Inline   Verb = "inline"
	NoInline Verb = "noinline"
)

// CallEntry returns the entry that decides one call.
func CallEntry(name string, inline bool) Entry {
	if inline {
		return Entry{Verb: Inline, Kind: "call", Pattern: name}
	}
	return Entry{Verb: NoInline, Kind: "call", Pattern: name}
}

func (e Entry) String() string { return string(e.Verb) + " " + e.Kind + " " + e.Pattern }

// ID is what a compiler reports if the entry names something in its package.
func (e Entry) ID() symbol.ID {
	if e.Kind == "call" {
		return symbol.NameID(e.Pattern)
	}
	return symbol.NameID(e.String())
}

// Parse reads a plan. Errors begin with the given file name and a line number.
func Parse(file string, text []byte) (Plan, error) {
	var plan Plan
	calls := make(map[string]Entry)
	number, started := 0, false
	for line := range strings.Lines(string(text)) {
		number++
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		var err error
		if started {
			var entry Entry
			entry, err = parseEntry(words)
			entry.Line = number
			plan = append(plan, entry)
			if first := cmp.Or(calls[entry.Pattern], entry); entry.Kind == "call" {
				if calls[entry.Pattern] = first; first.Verb != entry.Verb {
					err = fmt.Errorf("line %d has already decided that call", first.Line)
				}
			}
		} else {
			started, err = true, checkHeader(words)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, number, err)
		}
	}
	if !started {
		return nil, fmt.Errorf("%s is empty: a plan starts with the line %q", file, Header)
	}
	return plan, nil
}

func checkHeader(words []string) error {
	version, ok := strings.CutPrefix(strings.Join(words, " "), planMark)
	if !ok {
		return fmt.Errorf("a plan starts with the line %q", Header)
	}
	if version != planVersion {
		return fmt.Errorf("the plan has version %.20q, and this mlpolicy reads version %s", version, planVersion)
	}
	return nil
}

var entryForms = []string{"stock package", "stock func", "stock call", "inline call", "noinline call"}

func parseEntry(words []string) (Entry, error) {
	if len(words) < 3 || !slices.Contains(entryForms, words[0]+" "+words[1]) {
		return Entry{}, fmt.Errorf("found %.60q, want one of %q and then a name", strings.Join(words, " "), entryForms)
	}
	e, text := Entry{Verb: Verb(words[0]), Kind: words[1]}, strings.Join(words[2:], " ")
	// A name copied from a profile has type arguments, and those may have spaces.
	if strings.Count(text, "[") != strings.Count(text, "]") {
		return Entry{}, fmt.Errorf("the brackets in %.60q do not match", text)
	}
	names := strings.Split(symbol.WithoutTypeArgs(text), strings.TrimSpace(symbol.StepSeparator))
	if (len(names) > 1) != (e.Kind == "call") {
		return Entry{}, fmt.Errorf(`found %.60q, but a call and nothing else is named as "CALLER > CALLEE"`, text)
	}
	for i, name := range names {
		if len(strings.Fields(name)) != 1 {
			return Entry{}, fmt.Errorf("found %.60q, want one pattern on each line", text)
		}
		names[i] = strings.TrimSuffix(symbol.PlainName(strings.TrimSpace(name)), "@1")
	}
	e.Pattern = strings.Join(names, symbol.StepSeparator)
	if e.Kind == "package" && (e.Pattern == "." || strings.HasPrefix(e.Pattern, "./") || strings.HasPrefix(e.Pattern, "../")) {
		return Entry{}, fmt.Errorf("%.60q is a folder: name packages by import path", e.Pattern)
	}
	return e, nil
}

// Match returns the entries that cover the whole of the function pkg.name.
func (p Plan) Match(pkg, name string) Plan {
	if len(p) == 0 {
		return nil
	}
	var matched Plan
	full := pkg + "." + symbol.PlainName(name)
	for _, e := range p {
		if e.Kind == "func" && match(e.Pattern, full) || e.coversPackage(pkg) {
			matched = append(matched, e)
		}
	}
	return matched
}

// coversPackage follows the go command, in which "net/..." matches net too. It also covers a package's tests.
func (e Entry) coversPackage(path string) bool {
	if e.Kind != "package" {
		return false
	}
	parent := strings.TrimSuffix(e.Pattern, "/...")
	return match(e.Pattern, path) || match(parent, path) || match(parent, strings.TrimSuffix(path, "_test"))
}

func match(pattern, name string) bool {
	part, pattern, wild := strings.Cut(pattern, "...")
	name, ok := strings.CutPrefix(name, part)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		if part, pattern, wild = strings.Cut(pattern, "..."); !wild {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
}
