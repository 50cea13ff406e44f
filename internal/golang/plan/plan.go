// Package plan reads the files that decide some of a program in place of the model.
//
// A [Grammar] parses the text into a [Plan], which the driver narrows to the lines for one command.
// The compiler gets those as a [Table], and consults it through a [Reader].
package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A Plan takes parts of a program away from the model. As text it reads:
//
//	mlpolicy plan 1
//	policy speed
//	stock package example.com/app/codec/...   # hot
//	keep func example.com/app.(*Parser).next
//
//	command example.com/app/cmd/server
//	noinline call main.serve > (*conn).read@2
type Plan []Entry

// An Entry is a line of a plan.
type Entry struct {
	Verb Verb
	// Kind says what Pattern names. It is empty for [Policy] and [Profile].
	Kind string
	// Pattern is literal text. For a package or a function, "..." stands for anything.
	Pattern string

	// Command is the import path of the one command to which the entry applies, or empty for all.
	Command string
	Line    int
}

// The kinds of entry.
const (
	Package = "package" // by import path
	Func    = "func"
	Call    = "call" // one call, named as in package symbol
)

// A Verb says what a plan wants. A decision point may define more, and lists them in its [Grammar].
type Verb string

const (
	// Stock keeps the stock compiler's decisions.
	Stock Verb = "stock"
	// Inline and NoInline decide one call.
	Inline   Verb = "inline"
	NoInline Verb = "noinline"
	// Keep leaves a function its symbol: it is inlined only where the stock compiler inlines it.
	Keep Verb = "keep"
	// Compact and Fast choose the shape of a function's machine code.
	Compact Verb = "compact"
	Fast    Verb = "fast"

	// Policy and Profile stand in for the flags of those names. Their paths are relative to the plan.
	Policy  Verb = "policy"
	Profile Verb = "profile"
)

// CallEntry returns the entry that decides one call.
func CallEntry(name string, inline bool) Entry {
	if inline {
		return Entry{Verb: Inline, Kind: Call, Pattern: name}
	}
	return Entry{Verb: NoInline, Kind: Call, Pattern: name}
}

func (e Entry) String() string {
	if e.Kind == None {
		return string(e.Verb) + " " + None
	}
	if e.Kind == "" {
		return string(e.Verb) + " " + e.Pattern
	}
	return string(e.Verb) + " " + e.Kind + " " + e.Pattern
}

// ID identifies the entry among the [Table.Answers]. That of a call is the call's own.
func (e Entry) ID() symbol.ID {
	if e.Kind == Call {
		return symbol.NameID(e.Pattern)
	}
	return symbol.NameID(e.String())
}

// Commands returns the commands that have entries of their own.
func (p Plan) Commands() (commands []string) {
	for _, e := range p {
		if e.Command != "" && !slices.Contains(commands, e.Command) {
			commands = append(commands, e.Command)
		}
	}
	return commands
}

// For returns the entries that apply to a command: those for all, and then its own.
func (p Plan) For(command string) Plan {
	var common, own Plan
	for _, e := range p {
		switch e.Command {
		case "":
			common = append(common, e)
		case command:
			own = append(own, e)
		}
	}
	return append(common, own...)
}

// Rules returns the entries that name code.
func (p Plan) Rules() Plan {
	return slices.DeleteFunc(slices.Clone(p), func(e Entry) bool { return e.Kind == "" })
}

// Setting returns the values of [Policy] or [Profile] in the result of [Plan.For].
// A command's own values replace those for all.
func (p Plan) Setting(verb Verb) (values []string) {
	command := ""
	for _, e := range p {
		if e.Verb != verb {
			continue
		}
		if e.Command != command {
			command, values = e.Command, nil
		}
		values = append(values, e.Pattern)
	}
	return values
}

// Canonical returns the rules in the result of [Plan.For], in an order that does not depend on the file's.
// Each is there once. Of two entries for one call, the later stays.
func (p Plan) Canonical() Plan {
	order := func(a, b Entry) int {
		byName := cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Pattern, b.Pattern))
		if byName != 0 || a.Kind == Call {
			return byName
		}
		return cmp.Compare(a.Verb, b.Verb)
	}
	rules := p.Rules()
	slices.Reverse(rules)
	slices.SortStableFunc(rules, order)
	return slices.CompactFunc(rules, func(a, b Entry) bool { return order(a, b) == 0 })
}

// First returns the first of the entries' verbs that is among some, or "" if there is none.
func (p Plan) First(verbs ...Verb) Verb {
	for _, e := range p {
		if slices.Contains(verbs, e.Verb) {
			return e.Verb
		}
	}
	return ""
}
