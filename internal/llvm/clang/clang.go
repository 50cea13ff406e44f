// Package clang runs a stock clang whose MLGO decisions are answered by models.
//
// Package host has the pipes and the advisors. This package has all that depends on the command
// lines of clang and of its linkers:
//
//	command.go  the parser, which cc and train share, with options.go and files.go
//	call.go     how LLVM's options get into a command, and what that command compiles
//	linker.go   link-time optimization, where the linker asks the questions
//	refuse.go   commands that cannot work
//	probe.go    a trial compilation, which shows what a compiler can do
//	inliner.go  compiling for a trainer
//
// This file has [Run], which is `mlpolicy cc`.
package clang

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Options name the model for each decision point. Clang makes the others as usual.
type Options struct {
	Inline, Evict, Priority string
	// LogDir, if set, gets a log for each compilation and decision point.
	LogDir string
}

// Run runs a clang command on this process's standard files.
// If clang fails, the error is its [exec.ExitError] and no log is kept.
// Run changes settings of the Go runtime, so a process should do nothing else meanwhile.
func Run(options Options, words []string) error {
	c := &call{Command: Parse("", words), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, bypassesCaches: options.LogDir != ""}
	dir, _ := os.Getwd()
	s := &host.Session{Compiler: c, LogDir: options.LogDir, LogKey: fmt.Sprintf("%q %q %q", dir, c.Prefix, c.expanded)}
	err := errors.Join(
		c.advise(s, llvm.Inline, options.Inline),
		c.advise(s, llvm.Evict, options.Evict),
		c.advise(s, llvm.Priority, options.Priority))
	if err != nil {
		return err
	}
	if err := c.refuse(s); err != nil {
		return err
	}
	// We read a source that comes on stdin. It may be compiled twice, and clang
	// runs in a process group of its own, from which it could not read a terminal.
	if slices.ContainsFunc(c.Inputs, Input.isStdin) {
		c.source, err = io.ReadAll(c.stdin)
		if err != nil {
			return err
		}
	}
	warnings, err := s.Run()
	if err != nil {
		c.explain(s, err)
		return err
	}
	c.warnOfLinker(s)
	for _, warning := range warnings {
		c.warn(warning)
	}
	return nil
}

// advise leaves a decision point to the named model, if there is one and it has anything to do.
func (c *call) advise(s *host.Session, point *policies.Point, model string) error {
	if model == "" {
		return nil
	}
	policy, err := host.LoadPolicy(point, model)
	if err != nil {
		return err
	}
	if policy == host.Heuristic && s.LogDir == "" {
		return nil // Clang needs no help to decide as it always does.
	}
	left := ""
	if point == llvm.Inline {
		left = c.leftToClang(policy)
	}
	if left == "" {
		s.Advise(point, policy)
		return nil
	}
	if s.LogDir != "" && len(c.Units(point).Sources) > 0 {
		c.warn(model + " leaves " + left + " to clang, so there is no log of inlining: --inline default would write one")
	}
	return c.checkIsClang()
}

// leftToClang names the kind of code in the command for which an inlining policy was not made, or returns "" if it was.
func (c *call) leftToClang(policy *host.Policy) string {
	units := c.Units(llvm.Inline)
	hasCxx := slices.ContainsFunc(units.Sources, func(u host.Unit) bool { return u.IsCxx })
	switch {
	case policy.ReadsCallee() && len(units.Sources) == 0:
		return "links" // whose objects may have been compiled for speed
	case policy.ReadsCallee() && !c.isForSize():
		return "every level but -Oz and -Os" // where the callee cannot be told
	case policy.Declares(llvm.CxxOnly) && !hasCxx && (len(units.Sources) > 0 || !units.Link.IsCxx):
		return "C"
	case policy.Declares(llvm.ExceptionsOnly) && c.DisablesExceptions():
		return "code without exceptions"
	}
	return ""
}

// explain adds what clang cannot say about its own failure: that a signal killed it, or that it lacks the pipes.
func (c *call) explain(s *host.Session, err error) {
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case !ok:
	case !exit.Exited():
		fmt.Fprintf(c.stderr, "mlpolicy: %s died (%v)\n", c.Compiler(), exit)
	case !s.Idle() && !s.WasAsked():
		_, err = probe(c.Prefix)
		if errors.Is(err, host.ErrNoProtocol) {
			fmt.Fprintln(c.stderr, "mlpolicy:", err)
		}
	}
}

func (c *call) warn(message string) {
	fmt.Fprintln(c.stderr, "mlpolicy: warning:", message)
}
