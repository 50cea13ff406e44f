// Package ir reads the functions and calls of a module in LLVM's textual IR.
//
// It is no parser. LLVM prints each definition and each instruction on a line of its own, so it
// is enough to know which function a line belongs to, and which global names (@name) it holds.
// A name followed by a parenthesis is a call, and any other takes the function's address.
package ir

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Linkage says who else may have or use a function, and so whether it goes away once all its calls are inlined.
type Linkage int

const (
	Declared  Linkage = iota // the module has no body for it
	Internal                 // static: no other module knows of it
	LinkOnce                 // inline, or a template: each module that still calls it emits it, and the linker keeps one
	External                 // always emitted, for other modules to call
	Available                // available_externally: the body is only for inlining, and is never emitted
)

// A Module lists functions in the order of their first mention.
type Module struct {
	ID, Triple string
	Functions  []*Function
	byName     map[string]*Function
	aliases    []alias
	groups     map[string][]*Function // by the number of their attributes, as in "#3"
}

// A Function is a function of a module, or any other global name, which then counts as Declared.
type Function struct {
	Name    string
	Linkage Linkage

	Instructions int
	InlineHint   bool // the source says inline
	NoUnwind     bool // it throws nothing
	Personality  bool // it has cleanups or catches exceptions

	ForSize bool // it is compiled at -Oz or -Os, and without a profile
	Shape

	Callers    []*Function // one for each direct call, with those of one function together
	Invokes    int         // how many of those calls have a landing pad
	References int         // other uses, as in a virtual table

	// Aliases are its other names, whose uses count as its own. Clang calls most constructors through one.
	Aliases []string
}

// A Shape is what bears on the form of a function's machine code.
type Shape struct {
	Calls, TailCalls int // other than of LLVM's intrinsics; a tail call is one that may become a jump
	Switches         int
	HasAssembly      bool
	NoRecursion      bool // LLVM has proved that no chain of calls leads back to it
	UnwindTable      bool // it has one even if it throws nothing
	FramePointer     bool // it was told to keep one
}

// An alias is another name for a function.
type alias struct {
	name, target *Function
	isLocal      bool
}

// Read reads a module.
func Read(text io.Reader) (*Module, error) {
	m := &Module{byName: make(map[string]*Function), groups: make(map[string][]*Function)}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, math.MaxInt) // an array's initializer is one line

	var current *Function
	var attributes []byte // the comment above a definition
	defer m.resolveAliases()
	for lines.Scan() {
		line := lines.Bytes()
		switch {
		case hasPrefix(line, "; ModuleID = "):
			m.ID = strings.Trim(string(line[len("; ModuleID = "):]), "'")
		case hasPrefix(line, "target triple = "):
			m.Triple = strings.Trim(string(line[len("target triple = "):]), `"`)
		case hasPrefix(line, "; Function Attrs:"):
			attributes = append(attributes[:0], line...)
		case hasPrefix(line, "declare "):
			attributes = attributes[:0]
		case hasPrefix(line, "define "):
			current = m.define(line, attributes)
			attributes = attributes[:0]
		case hasPrefix(line, "@"):
			m.addGlobal(line)
		case hasPrefix(line, "}"):
			current = nil
		case current != nil && hasPrefix(line, "  ") && !hasPrefix(line, "   "): // deeper lines are debug records, or go on from the last
			current.Instructions++
			current.Shape.add(line)
			m.addUses(line, current)
		case hasPrefix(line, "attributes #"):
			group, list, _ := bytes.Cut(line[len("attributes "):], []byte(" "))
			for _, f := range m.groups[string(group)] {
				f.FramePointer = contains(list, `"frame-pointer"=`) && !contains(list, `"frame-pointer"="none"`)
			}
		case hasPrefix(line, "!"):
			return m, nil // all that follows is metadata, which can be most of the text
		}
	}
	return m, lines.Err()
}

func hasPrefix(line []byte, prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) }

func contains(line []byte, word string) bool { return bytes.Contains(line, []byte(word)) }

func (m *Module) function(name []byte) *Function {
	f := m.byName[string(name)]
	if f == nil {
		f = &Function{Name: string(name)}
		m.byName[f.Name] = f
		m.Functions = append(m.Functions, f)
	}
	return f
}

func (m *Module) define(line, attributes []byte) *Function {
	name, rest := nextName(line)
	f := m.function(name)
	switch linkage := line[len("define "):]; {
	case hasPrefix(linkage, "internal "), hasPrefix(linkage, "private "):
		f.Linkage = Internal
	case hasPrefix(linkage, "linkonce"):
		f.Linkage = LinkOnce
	case hasPrefix(linkage, "available_externally "):
		f.Linkage = Available
	default:
		f.Linkage = External
	}
	f.InlineHint = contains(attributes, " inlinehint")
	f.NoUnwind = contains(attributes, " nounwind")
	f.Personality = contains(rest, " personality ")
	f.ForSize = (contains(attributes, " optsize") || contains(attributes, " minsize")) && !contains(rest, " !prof ")
	f.NoRecursion = contains(attributes, " norecurse")
	f.UnwindTable = contains(attributes, " uwtable")
	_, group, _ := bytes.Cut(rest, []byte(" #"))
	number, _, _ := bytes.Cut(group, []byte(" "))
	m.groups["#"+string(number)] = append(m.groups["#"+string(number)], f)
	return f
}

// add counts an instruction.
func (s *Shape) add(line []byte) {
	isCall := contains(line, " call ") || contains(line, " invoke ") || contains(line, " callbr ")
	switch {
	case hasPrefix(line, "  switch "):
		s.Switches++
	case !isCall || contains(line, " @llvm."):
	case contains(line, " asm "):
		s.HasAssembly = true
	case contains(line, " tail call "):
		s.Calls++
		s.TailCalls++
	default:
		s.Calls++
	}
}

// firmAlias matches the definition of an alias up to its target. It leaves out a weak one, for which the linker may take another function.
var firmAlias = regexp.MustCompile(`^ = (?:(internal|private|weak_odr|linkonce_odr) )?(?:(?:dso_local|hidden|protected|\w*unnamed_addr) )*alias [^@]*, ptr @`)

// addGlobal reads the definition of a variable or of an alias.
func (m *Module) addGlobal(line []byte) {
	name, definition := nextName(line)
	match := firmAlias.FindSubmatch(definition)
	if match == nil {
		m.addUses(definition, nil)
		return
	}
	target, _ := nextName(definition)
	isLocal := string(match[1]) == "internal" || string(match[1]) == "private"
	m.aliases = append(m.aliases, alias{m.function(name), m.function(target), isLocal})
}

// resolveAliases moves the uses of each alias to its function.
func (m *Module) resolveAliases() {
	order := make(map[*Function]int, len(m.Functions))
	for i, f := range m.Functions {
		order[f] = i
	}
	for _, a := range m.aliases {
		f := a.target
		f.Aliases = append(f.Aliases, a.name.Name)
		f.Callers = append(f.Callers, a.name.Callers...)
		f.Invokes += a.name.Invokes
		f.References += a.name.References
		if f.Linkage == Internal && !a.isLocal {
			f.References++ // other modules reach it under that name
		}
		slices.SortStableFunc(f.Callers, func(a, b *Function) int { return order[a] - order[b] })
		a.name.Callers, a.name.Invokes, a.name.References = nil, 0, 0
	}
}

// addUses counts the names in an instruction of caller, or in an initializer if that is nil.
func (m *Module) addUses(line []byte, caller *Function) {
	for rest := line; ; {
		var name []byte
		name, rest = nextName(rest)
		if name == nil {
			return
		}
		f := m.function(name)
		if caller == nil || !hasPrefix(rest, "(") {
			f.References++
			continue
		}
		f.Callers = append(f.Callers, caller)
		if contains(line, " invoke ") {
			f.Invokes++
		}
	}
}

// nextName returns the first global name in text, or nil, and what follows it.
func nextName(text []byte) (name, rest []byte) {
	for {
		i := bytes.IndexAny(text, `@"`)
		if i < 0 {
			return nil, nil
		}
		isName := text[i] == '@'
		text = text[i+1:]
		switch {
		case !isName:
			_, text, _ = bytes.Cut(text, []byte(`"`)) // a quote in a string is written \22
		case hasPrefix(text, `"`):
			name, rest, _ = bytes.Cut(text[1:], []byte(`"`))
			return unescape(name), rest
		default:
			end := bytes.IndexAny(text, " (),]}>")
			if end < 0 {
				end = len(text)
			}
			return text[:end], text[end:]
		}
	}
}

// unescape replaces each \XX with that byte, and \\ with a backslash.
func unescape(quoted []byte) []byte {
	name := make([]byte, 0, len(quoted))
	for len(quoted) > 0 {
		c, length := quoted[0], 1
		if hasPrefix(quoted, `\\`) {
			length = len(`\\`)
		} else if c == '\\' && len(quoted) >= len(`\XX`) {
			value, _ := strconv.ParseUint(string(quoted[1:3]), 16, 8)
			c, length = byte(value), len(`\XX`)
		}
		name, quoted = append(name, c), quoted[length:]
	}
	return name
}
