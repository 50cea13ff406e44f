// Package lto decides inside lld's link-time optimization, where the whole program is in view.
//
// Lld takes the list of passes to run from its command line. Ours are [Passes]:
//
//  1. Dead functions go, and equal ones are merged, so that the counts of calls are true.
//  2. We read the program and tag its functions (forceattrs), as package host describes.
//  3. The inliner asks the policy about each call, and simplifies each function as it does at -Oz.
//  4. Lld's usual passes run. Their inliner takes a tag for a huge cost, so it decides only what we left to it.
//  5. We read the program again, and choose the shape of each function's machine code (shape.go).
//
// A [Plan] overrules the policy, function by function. Under ThinLTO no one sees the whole program, and only step 5 is ours.
package lto

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Passes returns the value for lld's --lto-newpm-passes.
// Functions are merged only for a link that folds identical code, since a debugger cannot tell them apart.
func (l *Link) Passes(foldsCode bool) string {
	if l.IsThin {
		return "thinlto<O2>,forceattrs"
	}
	passes := "globalopt,globaldce"
	if foldsCode {
		passes += ",mergefunc"
	}
	return passes + ",forceattrs,scc-oz-module-inliner,lto<O2>,forceattrs"
}

// ErrUnsuited is wrapped by the error for a link that has to run as it would without us.
var ErrUnsuited = errors.New("the link is left to lld")

// A Link is one run of the linker. It is a [host.Link], and keeps a record of what was decided.
type Link struct {
	Plan   Plan
	IsThin bool
	// Explore, if set, may change each of the policy's decisions.
	Explore host.Review

	// Module is the program before inlining, and Callees are those of its functions whose calls the policy decides.
	Module  *ir.Module
	Callees map[*ir.Function]*Callee
	// Shapes lists the lines of a plan that would each give a function another shape than it got.
	Shapes []Line
	// Heeded holds the plan's lines that made a difference.
	Heeded Plan

	names map[string]string // the results of Name
	// The instructions of the functions that are for size, and of those among them that the rule gave a frame pointer.
	instructions, framed int
}

// A Callee is what became of the calls of a function.
type Callee struct {
	Inlined, Declined int
	Cost              float64 // the sum of cost_sum over them all
}

// combinedModule is the name of the module into which lld links all the bitcode that is not for ThinLTO.
const combinedModule = "ld-temp.o"

// check refuses a module on which our passes would be wrong.
func (l *Link) check(m *ir.Module) error {
	// Passes that are named on the command line do not get the linker's summary of the program, which these intrinsics need.
	testsTypes := func(f *ir.Function) bool {
		return strings.HasPrefix(f.Name, "llvm.") && strings.Contains(f.Name, ".type.")
	}
	switch {
	case slices.ContainsFunc(m.Functions, testsTypes):
		return fmt.Errorf("%w: it uses control-flow integrity or -fwhole-program-vtables", ErrUnsuited)
	case !l.IsThin && m.ID != combinedModule:
		return fmt.Errorf("%w: %s was compiled with -flto=thin", ErrUnsuited, m.ID)
	case l.IsThin && m.ID == combinedModule && len(m.Functions) > 0:
		return fmt.Errorf("%w: it mixes -flto and -flto=thin", ErrUnsuited)
	case l.IsThin && !gainsByFrames(m):
		return fmt.Errorf("%w: under ThinLTO there is nothing to decide for %s", ErrUnsuited, m.Triple)
	}
	return nil
}

// Choose implements [host.Link]. It leaves to LLVM the functions that are compiled for speed,
// and all that they call, since the inliner does not tell us the caller.
func (l *Link) Choose(m *ir.Module) (isChosen func(*ir.Function) bool, err error) {
	if err := l.check(m); err != nil {
		return nil, err
	}
	l.Module, l.names = m, stableNames(m)
	l.Callees = make(map[*ir.Function]*Callee)
	calls := make(map[*ir.Function][]*ir.Function)
	var forSpeed []*ir.Function
	for _, f := range m.Functions {
		for _, caller := range f.Callers {
			calls[caller] = append(calls[caller], f)
		}
		switch {
		case f.ForSize && f.Linkage != ir.Declared:
			l.Callees[f] = new(Callee)
		case f.Linkage != ir.Declared:
			forSpeed = append(forSpeed, f)
		}
	}
	for i := 0; i < len(forSpeed); i++ {
		for _, callee := range calls[forSpeed[i]] {
			if l.Callees[callee] != nil {
				delete(l.Callees, callee)
				forSpeed = append(forSpeed, callee)
			}
		}
	}
	if len(l.Callees) == 0 {
		return nil, fmt.Errorf("%w: its code is not compiled with -Oz or -Os", ErrUnsuited)
	}
	return func(f *ir.Function) bool { return l.Callees[f] != nil }, nil
}

var costSum = slices.IndexFunc(llvm.InlineCallee.Features, func(f spec.Spec) bool { return f.Name == "cost_sum" })

// Review implements [host.Link].
func (l *Link) Review(call host.Call) bool {
	callee := l.Callees[call.Callee]
	if callee == nil {
		return false // LLVM's own inliner comes next.
	}
	if l.Explore != nil {
		call.Inline = l.Explore(call)
	}
	inline := l.decide(Choice{Inlining, l.Name(call.Callee.Name)}, call.Inline)
	callee.Cost += call.Feature(costSum)
	if inline {
		callee.Inlined++
	} else {
		callee.Declined++
	}
	return inline
}

// decide returns the plan's answer to a choice, or else the usual one.
func (l *Link) decide(choice Choice, usual bool) bool {
	planned, isPlanned := l.Plan[choice]
	if !isPlanned || planned == usual {
		return usual
	}
	l.heed(choice)
	return planned
}

func (l *Link) heed(choice Choice) {
	if l.Heeded == nil {
		l.Heeded = make(Plan)
	}
	l.Heeded[choice] = l.Plan[choice]
}

// Name returns what a plan calls the function with a symbol.
func (l *Link) Name(symbol string) string { return cmp.Or(l.names[symbol], symbol) }

// Missing returns the number of the plan's lines that name no function of the program.
func (l *Link) Missing() (count int) {
	exists := make(map[string]bool)
	for _, f := range l.Module.Functions {
		exists[l.Name(f.Name)] = true
	}
	for choice := range l.Plan {
		count += spec.Bit(!exists[choice.Function])
	}
	return count
}

// renumbered matches what the linker adds to a static function's name if another file has taken it.
var renumbered = regexp.MustCompile(`\.\d+$`)

// stableNames names the functions that the linker has numbered. Its number changes with nearly any edit,
// so we count the functions of each name instead, in the order of the link: init, init@2, init@3.
func stableNames(m *ir.Module) map[string]string {
	namesakes := make(map[string][]string)
	for _, f := range m.Functions {
		if f.Linkage != ir.Declared {
			name := renumbered.ReplaceAllString(f.Name, "")
			namesakes[name] = append(namesakes[name], f.Name)
		}
	}
	names := make(map[string]string)
	for name, symbols := range namesakes {
		slices.SortFunc(symbols, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		names[symbols[0]] = name
		for i := 1; i < len(symbols); i++ {
			names[symbols[i]] = fmt.Sprint(name, "@", i+1)
		}
	}
	return names
}
