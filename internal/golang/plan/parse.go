package plan

// This file reads the text of a plan, a line at a time. It refuses a line that no decision point
// knows, and one that contradicts an earlier line.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// Header is the first line of a plan. The version rises when a line changes its meaning.
// A new form of line leaves it alone, since an older reader refuses that line by its number.
const Header = planMark + planVersion

const planMark, planVersion = "mlpolicy plan ", "1"

// The lines after "command PATH" apply only to that command, and those after "command all" to every one again.
const commandWord, allCommands = "command", "all"

// CommandLine returns the line that starts the entries of a command, or those for all if it is empty.
func CommandLine(command string) string {
	return commandWord + " " + cmp.Or(command, allCommands)
}

// A Form is a family of lines: any of some verbs, followed by any of some kinds and a name.
type Form struct {
	Verbs []Verb
	Kinds []string
	// Question is set if the verbs contradict each other, so that a plan may give each name only one.
	// It is what they decide, as an error calls it.
	Question string
}

// A Grammar lists the forms of line that name code. Each decision point brings its own.
type Grammar []Form

// formOf returns the form of an entry, or nil if it has none.
func (g Grammar) formOf(e Entry) *Form {
	for i, form := range g {
		if slices.Contains(form.Verbs, e.Verb) && slices.Contains(form.Kinds, e.Kind) {
			return &g[i]
		}
	}
	return nil
}

// Decides reports whether an entry settles a [Form.Question], as the lines that tuning writes do.
func (g Grammar) Decides(e Entry) bool {
	form := g.formOf(e)
	return form != nil && form.Question != ""
}

// String lists every form of line, for an error.
func (g Grammar) String() (list string) {
	for _, form := range g {
		verbs := strings.Trim(fmt.Sprint(form.Verbs), "[]")
		list += fmt.Sprintf(`"%s %s NAME", `, strings.ReplaceAll(verbs, " ", "|"), strings.Join(form.Kinds, "|"))
	}
	if g.hasReflect() {
		list += `"reflect none", `
	}
	return list + `or "policy|profile|command NAME"`
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// Lines splits a plan's text at any kind of line end. [Entry.Line] counts them from 1.
func Lines(text []byte) []string { return strings.Split(lineEnds.Replace(string(text)), "\n") }

// Parse reads a plan. Errors begin with the given file name and a line number.
func (g Grammar) Parse(file string, text []byte) (Plan, error) {
	p := parser{grammar: g, decided: make(map[question]int)}
	for i, line := range Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if err := p.parseLine(strings.TrimSpace(line), i+1); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
	}
	if !p.started {
		return nil, fmt.Errorf("%s is empty: a plan starts with the line %q", file, Header)
	}
	return p.plan, nil
}

type parser struct {
	grammar Grammar
	plan    Plan
	started bool             // the header has been read
	command string           // to which the next line applies
	decided map[question]int // the index of the entry that answers it
}

// A question is something that a plan may answer in only one way.
type question struct{ command, subject, name string }

func (p *parser) parseLine(line string, number int) error {
	words := strings.Fields(line)
	switch {
	case len(words) == 0:
		return nil
	case !p.started:
		p.started = true
		return checkHeader(words)
	case words[0] == commandWord && len(words) == 2:
		p.command = words[1]
		if p.command == allCommands {
			p.command = ""
		}
		return checkImportPath(p.command)
	}
	entry, err := p.parseEntry(line, words)
	if err != nil {
		return err
	}
	entry.Command, entry.Line = p.command, number
	p.plan = append(p.plan, entry)
	return p.checkConflict(entry)
}

// checkConflict compares the latest entry with those before it.
func (p *parser) checkConflict(e Entry) error {
	var q question
	switch {
	case e.Verb == Reflect:
		return p.checkReflect(e)
	case p.grammar.Decides(e):
		q = question{e.Command, p.grammar.formOf(e).Question, e.Kind + e.Pattern}
	case e.Verb == Policy:
		q = question{e.Command, "policy", ""}
	default:
		return nil
	}
	i, ok := p.decided[q]
	if !ok {
		p.decided[q] = len(p.plan) - 1
		return nil
	}
	if first := p.plan[i]; first.Verb != e.Verb || first.Pattern != e.Pattern {
		return fmt.Errorf("line %d has already decided that %s", first.Line, q.subject)
	}
	return nil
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

func checkImportPath(path string) error {
	if path == "." || strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") {
		return fmt.Errorf("%.60q is a folder: name packages by import path", path)
	}
	return nil
}

// parseEntry reads a line that is neither the header nor a command's, and puts any name in its plain form.
func (p *parser) parseEntry(line string, words []string) (Entry, error) {
	verb := Verb(words[0])
	if (verb == Policy || verb == Profile) && len(words) > 1 {
		path := strings.TrimSpace(strings.TrimPrefix(line, words[0])) // it may have spaces
		return Entry{Verb: verb, Pattern: strings.Trim(path, `"'`)}, nil
	}
	if verb == Reflect && len(words) == 2 && words[1] == None && p.grammar.hasReflect() {
		return Entry{Verb: verb, Kind: None}, nil
	}
	if len(words) < 3 || p.grammar.formOf(Entry{Verb: verb, Kind: words[1]}) == nil {
		return Entry{}, fmt.Errorf("found %.60q, want one of %s", strings.Join(words, " "), p.grammar)
	}
	e := Entry{Verb: verb, Kind: words[1]}
	text := strings.Join(words[2:], " ")

	// A name copied from a profile has type arguments, and those may have spaces.
	plain := text
	if strings.ContainsAny(text, "[]") {
		if strings.Count(text, "[") != strings.Count(text, "]") {
			return Entry{}, fmt.Errorf("the brackets in %.60q do not match", text)
		}
		plain = symbol.WithoutTypeArgs(text)
	}
	names := strings.Split(plain, strings.TrimSpace(symbol.StepSeparator))
	if (len(names) > 1) != (e.Kind == Call) {
		return Entry{}, fmt.Errorf(`found %.60q, but a call and nothing else is named as "CALLER > CALLEE"`, text)
	}
	for i, name := range names {
		name = strings.TrimSpace(name)
		if name == "" || strings.Contains(name, " ") {
			return Entry{}, fmt.Errorf("found %.60q, want one pattern on each line", text)
		}
		names[i] = strings.TrimSuffix(symbol.PlainName(name), "@1") // the first call has no number
	}
	e.Pattern = strings.Join(names, symbol.StepSeparator)
	if e.Kind == Package {
		return e, checkImportPath(e.Pattern)
	}
	return e, nil
}
