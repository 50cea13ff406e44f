package lto

// This file reads and writes the plan of a link. As text it is:
//
//	mlpolicy link plan 1
//	noinline func parse_header
//
//	# mlpolicy tune wrote the lines below, and will replace them.
//	inline func _ZN4File4OpenEv  # File::Open
//	noframe func init@2
//
// A line names a function and nothing else of the program, so it holds for as long as that function exists.

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/mlpolicy/mlpolicy/internal/files"
)

// An Aspect is something that a plan can decide of a function. It is the verb for yes, and "no" in front of it makes that for no.
type Aspect string

const (
	Inlining   Aspect = "inline" // of all its calls
	Frame      Aspect = "frame"  // whether it keeps a frame pointer
	JumpTables Aspect = "jumptables"
	TailCalls  Aspect = "tailcalls"
)

var aspects = []Aspect{Inlining, Frame, JumpTables, TailCalls}

// A Choice is a question that a plan can answer.
type Choice struct {
	Aspect   Aspect
	Function string
}

// A Line is a choice with its answer.
type Line struct {
	Choice
	Yes bool
}

// A Plan answers some choices in place of the policy.
type Plan map[Choice]bool

func (l Line) String() string {
	text := fmt.Sprint(l.Aspect, " func ", l.Function)
	if !l.Yes {
		text = "no" + text
	}
	return text
}

// A File is a plan as it is stored.
type File struct {
	// Own holds the lines that a person wrote, which win, and Tuned those that tune did.
	Own, Tuned Plan
	// IsStock is set by a line that leaves the whole link to lld.
	IsStock bool

	head string // the text above the tuned lines
}

const (
	formatName = "mlpolicy link plan"
	header     = formatName + " 1"
	tunedMark  = "# mlpolicy tune wrote the lines below, and will replace them."
	stockLine  = "stock"
)

// Kind is that of a plan's file, however an editor has saved it.
var Kind = files.Kind{Name: "the plan of a link", Match: func(head []byte) bool {
	return strings.Contains(strings.ReplaceAll(string(head), "\x00", ""), formatName)
}}

// NewFile returns a plan without any lines.
func NewFile() *File { return &File{Own: make(Plan), Tuned: make(Plan), head: header + "\n"} }

// ReadFile reads a plan.
func ReadFile(path string) (*File, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	f, err := parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return f, nil
}

var comment = regexp.MustCompile(`(^|\s)#.*`)

// parse reads the text of a plan. An error starts with the number of its line.
func parse(text string) (*File, error) {
	f := NewFile()
	text = strings.ReplaceAll(text, "\r\n", "\n")
	f.head, _, _ = strings.Cut(text, tunedMark)
	plan, hasHeader := f.Own, false
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(line, tunedMark) {
			plan = f.Tuned
		}
		words := strings.Fields(comment.ReplaceAllString(line, ""))
		line = strings.Join(words, " ")
		switch {
		case line == "":
		case !hasHeader && line == header:
			hasHeader = true
		case !hasHeader && strings.HasPrefix(line, formatName):
			return nil, fmt.Errorf("%d: this mlpolicy reads only %q, and not %q: upgrade it", i+1, header, line)
		case !hasHeader:
			return nil, fmt.Errorf("%d: the plan of a link starts with %q", i+1, header)
		case line == stockLine:
			f.IsStock = true
		default:
			verb, isNo := strings.CutPrefix(words[0], "no")
			if !slices.Contains(aspects, Aspect(verb)) || len(words) != 3 || words[1] != "func" {
				return nil, fmt.Errorf("%d: %q is not VERB func SYMBOL, where VERB is one of %v, with or without no in front", i+1, line, aspects)
			}
			plan[Choice{Aspect(verb), words[2]}] = !isNo
		}
	}
	if !hasHeader {
		return nil, fmt.Errorf("1: the plan of a link starts with %q", header)
	}
	return f, nil
}

// CanName reports whether a line can hold the name of a function.
func CanName(function string) bool {
	return slices.Equal(strings.Fields(function), []string{function}) && !strings.HasPrefix(function, "#")
}

// Plan returns all the lines.
func (f *File) Plan() Plan {
	plan := maps.Clone(f.Tuned)
	maps.Copy(plan, f.Own)
	return plan
}

// Text returns the file's contents. The tuned lines are sorted by function, so that two plans of a program have a short diff.
func (f *File) Text() []byte {
	text := fmt.Appendf(nil, "%s\n\n%s\n", strings.TrimSpace(f.head), tunedMark)
	if f.IsStock {
		text = fmt.Appendln(text, stockLine)
	}
	byFunction := func(a, b Choice) int {
		return cmp.Or(cmp.Compare(a.Function, b.Function), cmp.Compare(a.Aspect, b.Aspect))
	}
	for _, choice := range slices.SortedFunc(maps.Keys(f.Tuned), byFunction) {
		text = fmt.Append(text, Line{choice, f.Tuned[choice]})
		readable, err := demangle.ToString(choice.Function, demangle.NoParams, demangle.NoTemplateParams)
		if err == nil {
			text = fmt.Append(text, "  # ", readable)
		}
		text = append(text, '\n')
	}
	return text
}
