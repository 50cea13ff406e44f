// Package host answers LLVM's MLGO questions with models, over LLVM's pipe protocol.
//
// Given the right options, any program that runs LLVM writes each question, a row of features, to a pipe,
// and waits for the answer on another. A [Session] makes the pipes, starts the program, and runs an advisor
// for each decision point. The advisor evaluates the model, and logs the row if it was asked to.
//
// The package knows no command line. A [Compiler] puts LLVM's options into one, and says what it compiles.
// Several files deal with what LLVM gets wrong or leaves out:
//
//	added.go, callees.go  the features that we add to the inliner's
//	link.go               the same in a linker, and the attributes that shape its machine code
//	defaults.go           the heuristic's own answer, which LLVM 19 misplaces
//	evict.go              evictions that would crash or hang the register allocator
//	rewards.go            the rewards in that allocator's logs
package host

import (
	"fmt"
	"os/exec"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// A Compiler is one call of a program that runs LLVM. The call may hold many compilations, or none.
type Compiler interface {
	// Name names the program in messages.
	Name() string
	// Process returns a new process for the call, which has not been started. It gives LLVM more options:
	// those that make it ask, and those that make it tag each function of a module that it compiles from source.
	// For a session with a [Link], the second kind are for the linker instead.
	Process(asking, tagging []string) *exec.Cmd
	// Units says what the compilations that ask at a point compile.
	Units(point *policies.Point) Units
	// AllowsTags reports whether the call may have its functions tagged, as callees.go describes.
	// A tag must not reach any heuristic, which would take it for a cost.
	AllowsTags() bool
	// MisplacesDefault returns what [Probe] finds for the program.
	MisplacesDefault() (bool, error)
}

// A Unit is what one compilation compiles.
type Unit struct {
	Name  string
	IsCxx bool
}

// Units lists a call's compilations. LLVM does not say whose a question is, so we go by their order.
type Units struct {
	Sources []Unit
	// Link stands for the modules that a linker compiles after the sources. Each gets its name and a number.
	Link Unit
}

func (u Units) at(i int) Unit {
	if i < len(u.Sources) {
		return u.Sources[i]
	}
	return Unit{Name: fmt.Sprint(u.Link.Name, ".", i-len(u.Sources)+1), IsCxx: u.Link.IsCxx}
}

// A Session is one run of a compiler, and the advisors that answer it.
type Session struct {
	Compiler Compiler
	// LogDir, if set, gets a log for each compilation and decision point.
	// Two sessions replace each other's logs only if they have the same LogKey.
	LogDir, LogKey string
	// Scores, if set, is read once the compiler has exited, for the rewards in the register allocator's logs.
	Scores *remarks.Collector
	// Link, if set, takes part in the linker's optimization. The inliner then asks only there.
	Link Link
	// SharesProcess is set where other goroutines have work to do, so that the Go runtime must be left as it is.
	SharesProcess bool

	advisors []*advisor
	tagFor   *addedFeatures // if set, LLVM is made to tell it the callees
	quiet    bool           // whether to discard what the compiler prints
}

// Advise leaves a decision point to a policy.
func (s *Session) Advise(point *policies.Point, policy *Policy) {
	a := &advisor{point: point, policy: policy, units: s.Compiler.Units(point)}
	if s.LogDir != "" {
		a.logs = &logSet{dir: s.LogDir, key: s.LogKey, point: point, units: a.units}
	}
	s.advisors = append(s.advisors, a)
}

// Advises reports whether a policy decides at a point.
func (s *Session) Advises(point *policies.Point) bool {
	return slices.ContainsFunc(s.advisors, func(a *advisor) bool { return a.point == point })
}

// Idle reports whether the compiler makes every decision itself.
func (s *Session) Idle() bool { return len(s.advisors) == 0 && s.Link == nil }

// WasAsked reports whether any compilation has reached one of the advisors.
func (s *Session) WasAsked() bool {
	return slices.ContainsFunc(s.advisors, func(a *advisor) bool { return a.compilations > 0 })
}

// Run runs the compiler, answers it until it exits, and returns any warnings about the models' answers.
// If the compiler fails, the error is its [exec.ExitError] and no log is kept.
// Unless the session shares its process, Run changes settings of the Go runtime.
func (s *Session) Run() (warnings []string, err error) {
	for _, a := range s.advisors {
		defer a.logs.discard()
		if a.point != llvm.Inline {
			if a.logs != nil {
				a.logs.hasRewards = s.Scores != nil
			}
			continue
		}
		if err := s.arrangeFeatures(a); err != nil {
			return nil, err
		}
	}
	if err := s.run(); err != nil {
		return nil, err
	}
	var allocations []remarks.Allocation
	if s.Scores != nil {
		allocations, err = s.Scores.Allocations()
		if err != nil {
			return nil, err
		}
	}
	for _, a := range s.advisors {
		replaced := a.guard.summary()
		if replaced != "" {
			warnings = append(warnings, a.policy.name+" "+replaced)
		}
		if err := a.logs.commit(allocations); err != nil {
			return warnings, err
		}
	}
	return warnings, nil
}

// arrangeFeatures sees to it that the inliner's model gets the features that it reads.
func (s *Session) arrangeFeatures(a *advisor) error {
	a.added = &addedFeatures{withCallee: a.policy.ReadsCallee() || s.Link != nil}
	if !a.added.withCallee {
		return s.arrangeDefault(a)
	}
	for _, feature := range llvm.Inline.Features {
		if llvm.Displaced(feature) && a.policy.reads(feature) {
			return fmt.Errorf("--inline %s reads both %s and features of the callee that cc adds, and clang can tell only one or the other: use cost_sum for the cost",
				a.policy.name, feature.Name)
		}
	}
	if s.Link != nil {
		a.review = s.Link.Review
	}
	if s.Link != nil || s.Compiler.AllowsTags() {
		s.tagFor = a.added
	}
	return nil
}
