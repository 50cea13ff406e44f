// Package callsite holds what the compiler's hook knows of functions and calls, in none of the compiler's types.
package callsite

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Func describes a function that makes a call or is called.
type Func struct {
	// Package is the import path of the package that defines the function,
	// which for a generic instance is not the one being compiled.
	Package string
	// Name is the full name, as in a stack trace but with any type arguments.
	Name string
	// TestPackage is the import path of a command, whose Package is "main". Stack traces of its tests have this instead.
	TestPackage string
	// Cost is the compiler's measure of the body. It is 0 if the body cannot be inlined.
	Cost int
	// Uses counts the references to the function in the package being compiled.
	Uses int
	// Heat and Cycle are as in the features caller_heat and caller_cycle. They are 0 for a shared body.
	Heat, Cycle int
	Summary
}

// A Summary is what a function's own package knows of its body.
// It reaches other packages through export data.
type Summary struct {
	Traits Traits
	Layout Layout
	Body   Body
}

// A Site is a call that the compiler could inline.
type Site struct {
	// Caller is the function being compiled.
	Caller *Caller
	Callee *Func
	// Parent is the inlined call whose body holds this one. It is nil in the caller's own code.
	Parent *Site

	File         string
	Line, Column int

	// Default is the stock compiler's decision.
	Default bool
	// Hot reports whether a profile given to -pgo marks the call hot.
	Hot bool
	Context

	// Copy describes the callee's body as inlined here. Beyond stock it is made only on demand.
	Copy *Copy
	// Fixed is set if the front end has built on its decision, so that the call cannot be edited.
	Fixed bool
	// ArgumentBytes is the room that the call needs in the caller's frame if it is not inlined.
	ArgumentBytes int32
	// Repeats is set if the call may run more than once in one run of the caller.
	Repeats bool
	// AfterCheck is set if a call of a function with a stack check comes before this one, in each iteration of any loop around it.
	AfterCheck bool
	// InLeaf is set if the caller may make no call at all under the stock compiler.
	InLeaf bool
	// Chain is the length of the longest chain of calls that starts here, in which each is the only use of its callee.
	Chain int

	// Decide sets these.
	Index int // in the record
	Step  string
	ID    symbol.ID
	Verb  plan.Verb // what the plan says of this one call
	Edge  wire.Heat
}

// A Caller is a function whose calls are being decided.
type Caller struct {
	// Func has the traits that a function literal inherits as well as its own.
	Func

	// MovedCost and CopiedCost sum up the bodies that have been inlined beyond stock.
	MovedCost, CopiedCost int
	// AddedFrame is what those bodies may have added to the frame, apart from room for the Arguments of their calls.
	AddedFrame, AddedArguments int32
	// DeclinedFrame is the most that the frame of a declined call may take, beyond what its body took in the caller's.
	DeclinedFrame int32
	// Growth is the estimated size of all that has been inlined, and Declined the number of calls that have not.
	Growth, Declined int

	id   symbol.ID
	seen map[siblings]int
}

// Holder returns the function in whose source the call stands.
func (s *Site) Holder() *Func {
	if s.Parent == nil {
		return &s.Caller.Func
	}
	return s.Parent.Callee
}

// Depth returns the number of inlined calls around s.
func (s *Site) Depth() int {
	depth := 0
	for p := s.Parent; p != nil; p = p.Parent {
		depth++
	}
	return depth
}

// Within reports whether the caller, or a function inlined around s, has any of the traits.
func (s *Site) Within(traits Traits) bool {
	for p := s.Parent; p != nil; p = p.Parent {
		if p.Callee.Is(traits) {
			return true
		}
	}
	return s.Caller.Is(traits)
}

// Touches reports whether s is within or calls a function with any of the traits.
func (s *Site) Touches(traits Traits) bool { return s.Callee.Is(traits) || s.Within(traits) }

// InHotCall reports whether s or a call inlined around it is hot.
// A profile names only the outermost, but the time is spent in them all.
func (s *Site) InHotCall() bool { return s != nil && (s.Hot || s.Parent.InHotCall()) }

// Sole reports whether inlining s moves the callee's code rather than copying it.
func (s *Site) Sole() bool { return s == nil || s.Callee.Uses == 1 && s.Parent.Sole() }
