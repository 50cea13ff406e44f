package host

// LLVM's pass forceattrs lets us read a module and give its functions attributes, as callees.go describes.
// A compiler runs that pass once, before it inlines. A linker can be told to run it anywhere, and this file
// says what each run is for: the first tags the callees, and any other chooses the shape of the machine code.

import (
	"fmt"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
)

// A Link takes part in link-time optimization. An error from it ends the link.
type Link interface {
	// Choose is shown the program before the inliner runs. It says which functions' calls the policy is to decide.
	// It is not called if the session has no policy for inlining.
	Choose(*ir.Module) (isChosen func(*ir.Function) bool, err error)
	// Review is a [Review] of the policy's decisions.
	Review(Call) (inline bool)
	// Shape is shown each module when only machine code is left to make, and returns attributes for its functions.
	Shape(*ir.Module) ([]Attribute, error)
}

// An Attribute is one of LLVM's, for the named function.
type Attribute struct{ Function, Key, Value string }

// CanName reports whether LLVM's list of attributes can name a function. A number stands for one without a name.
func CanName(name string) bool {
	return !strings.ContainsAny(name, ",\r\n\x00") && strings.Trim(name, "0123456789") != ""
}

// formatAttributes returns the list that LLVM waits for.
func formatAttributes(attributes []Attribute) (list []byte) {
	for _, a := range attributes {
		list = fmt.Appendf(list, "%s,%s=%s\n", a.Function, a.Key, a.Value)
	}
	return list
}

func everyFunction(*ir.Function) bool { return true }

// attributes answers a run of forceattrs.
func (s *Session) attributes(module *ir.Module) (_ []Attribute, err error) {
	added, isChosen := s.tagFor, everyFunction
	if added == nil {
		return s.Link.Shape(module)
	}
	if s.Link != nil {
		s.tagFor = nil // A program is tagged once.
		isChosen, err = s.Link.Choose(module)
		if err != nil {
			return nil, err
		}
	}
	table := newCalleeTable(module, isChosen)
	added.next.Store(table)
	return table.tags(), nil
}
