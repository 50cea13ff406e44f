package callsite

import (
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// Siblings are the calls that one step would name but for their numbers.
type siblings struct {
	parent *Site
	callee string
	// Only some packages are asked about the calls in a shared body that the stock compiler declines,
	// so those must not count.
	unseen bool
}

// SetName sets the step and the ID of s.
func (s *Site) SetName() {
	if s.Caller.seen == nil {
		s.Caller.id, s.Caller.seen = symbol.NameID(symbol.PlainName(s.Caller.Name)), make(map[siblings]int)
	}
	holder, id := s.Holder(), s.Caller.id
	if s.Parent != nil {
		id = s.Parent.ID
	}
	s.Step = symbol.PlainName(s.Callee.Name)
	if s.Callee.Body.Kind == Literal {
		s.Step = "func"
	} else if s.Callee.Package == holder.Package {
		s.Step = strings.TrimPrefix(strings.TrimPrefix(s.Step, holder.Package), ".")
	}
	key := siblings{s.Parent, s.Step, s.Caller.Is(Shared) && !s.Default}
	s.Caller.seen[key]++
	if s.Caller.seen[key] > 1 {
		s.Step += "@" + strconv.Itoa(s.Caller.seen[key])
	}
	s.ID = id.Step(s.Step)
}

// CallName returns the name of a call that has been decided.
func (s *Site) CallName() string {
	if s.Parent == nil {
		return symbol.PlainName(s.Caller.Name) + symbol.StepSeparator + s.Step
	}
	return s.Parent.CallName() + symbol.StepSeparator + s.Step
}

// PlainName returns f's name in the profile of a program, or in that of a test.
func (f *Func) PlainName(inTest bool) string {
	if inTest && f.TestPackage != "" {
		return symbol.PlainName(f.TestPackage + strings.TrimPrefix(f.Name, "main"))
	}
	return symbol.PlainName(f.Name)
}
