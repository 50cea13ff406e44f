package plan

// This file has the lines that tell the linker which methods a Go program looks up by a name that is not a constant:
//
//	reflect func example.com/app.(*User).Name
//	reflect package example.com/app/views
//	reflect none

import (
	"fmt"
	"go/token"
	"slices"
	"strings"
)

// Reflect is the verb of those lines.
const Reflect Verb = "reflect"

// None is the kind of the entry "reflect none", which has no pattern.
const None = "none"

// ReflectForm lets a grammar have those lines.
var ReflectForm = Form{Verbs: []Verb{Reflect}, Kinds: []string{Package, Func}}

func (g Grammar) hasReflect() bool { return g.formOf(Entry{Verb: Reflect, Kind: Func}) != nil }

// checkReflect refuses a line that says the opposite of an earlier one for the same command, and one that can name no method.
func (p *parser) checkReflect(e Entry) error {
	method := e.Pattern[strings.LastIndexByte(e.Pattern, '.')+1:]
	if e.Kind == Func && !strings.Contains(e.Pattern, wildcard) && !token.IsExported(method) {
		return fmt.Errorf("%.60q is not an exported method, and reflection finds no others", e.Pattern)
	}
	q := question{command: e.Command, subject: string(Reflect)}
	i, ok := p.decided[q]
	if !ok {
		p.decided[q] = len(p.plan) - 1
	} else if first := p.plan[i]; (first.Kind == None) != (e.Kind == None) {
		return fmt.Errorf("%q contradicts %q on line %d", e, first, first.Line)
	}
	return nil
}

// Reflection returns the reflect lines that count in the result of [Plan.For], in an order that does not
// depend on the file's. A command's own lines add to those for all, unless one of the two says "none".
func (p Plan) Reflection() (lines Plan) {
	for _, e := range p {
		if e.Verb != Reflect {
			continue
		}
		if e.Kind == None || len(lines) > 0 && lines[0].Kind == None {
			lines = nil
		}
		lines = append(lines, Entry{Verb: e.Verb, Kind: e.Kind, Pattern: e.Pattern})
	}
	return lines.Canonical()
}

// MatchMethod is [Patterns.Match] for an exported method, which goes by either kind of receiver. Nothing matches any other function.
func (p Patterns) MatchMethod(pkg, name string) Plan {
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 || !token.IsExported(name[dot+1:]) {
		return nil
	}
	return slices.Concat(p.Match(pkg, name), p.Match(pkg, OtherReceiver(name)))
}

// OtherReceiver turns T.M into (*T).M, and (*T).M into T.M. Only the second may start with a package.
func OtherReceiver(method string) string {
	if before, rest, ok := strings.Cut(method, "(*"); ok {
		return before + strings.Replace(rest, ")", "", 1)
	}
	return "(*" + strings.Replace(method, ".", ").", 1)
}
