// Package clang runs a stock clang whose MLGO decisions are answered by models.
//
// Package host has the pipes and the advisors. This package has all that depends on the command
// lines of clang and of its linkers:
//
//	command.go    the parser, which cc and train share, with options.go and files.go
//	call.go       how LLVM's options get into a command, and what that command compiles
//	linker.go     link-time optimization, where the linker asks the questions
//	refuse.go     commands that cannot work
//	probe.go      a trial compilation, which shows what a compiler can do
//	policy.go     which model decides a command, if any
//	inliner.go    compiling and linking for a trainer or a search
//	allocator.go  the scores of register allocation
//
// This file has [Run], which is `mlpolicy cc`.
package clang

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Options name the model for each decision point. Clang makes the others as usual.
type Options struct {
	Inline, Evict, Priority string
	// LogDir, if set, gets a log for each compilation and decision point.
	LogDir string
	// Plan, if set, is the file of an [lto.Plan]. Only a link reads it.
	Plan string
}

// Run runs a clang command on this process's standard files.
// If clang fails, the error is its [exec.ExitError] and no log is kept.
// Run changes settings of the Go runtime, so a process should do nothing else meanwhile.
func Run(options Options, words []string) (err error) {
	c := &call{Command: Parse("", words), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, bypassesCaches: options.LogDir != ""}
	// We read a source that comes on stdin. It may be compiled twice, and clang
	// runs in a process group of its own, from which it could not read a terminal.
	if slices.ContainsFunc(c.Inputs, Input.isStdin) {
		c.source, err = io.ReadAll(c.stdin)
		if err != nil {
			return err
		}
	}
	return c.build(options)
}

// build runs the call. If it links and its policy can decide there, it first tries that.
// A plan has been measured, but what a policy does may have to be.
func (c *call) build(options Options) error {
	link, err := c.newLink(options)
	if err != nil {
		return err
	}
	if link != nil {
		err = c.runLink(options, link)
		isInDoubt := options.Plan == "" && (link.Module != nil || link.IsThin) && !link.IsSureToGain()
		if err == nil && isInDoubt && c.losesToUsualPasses(options) {
			return c.run(options)
		}
		if !errors.Is(err, lto.ErrUnsuited) {
			return err
		}
		if options.Plan != "" {
			c.warn(options.Plan + " is not used, and " + err.Error())
		}
	}
	return c.run(options)
}

// runLink runs the call with our passes in the linker. Only the bitcode can show that they do not suit it.
// The link is then stopped, and all that it printed is dropped.
func (c *call) runLink(options Options, link *lto.Link) error {
	var messages bytes.Buffer
	trial := *c
	trial.link, trial.stderr = link, &messages
	err := trial.run(options)
	if errors.Is(err, lto.ErrUnsuited) {
		return err
	}
	messages.WriteTo(c.stderr)
	if err == nil && options.Plan != "" && link.Module != nil && link.Missing() > len(link.Plan)/2 {
		c.warn(fmt.Sprintf("%d of the %d lines of %s name no function of this program: run mlpolicy tune again", link.Missing(), len(link.Plan), options.Plan))
	}
	return err
}

// losesToUsualPasses links once more, into a folder of its own, and reports whether that program is smaller than ours.
// Ours counts as larger if it cannot be measured.
func (c *call) losesToUsualPasses(options Options) bool {
	dir, err := os.MkdirTemp("", "mlpolicy-cc-")
	if err != nil {
		return true
	}
	defer os.RemoveAll(dir)
	usual := *c
	usual.Command, usual.stdout, usual.stderr = c.Into(dir), io.Discard, io.Discard
	options.LogDir = ""
	if usual.run(options) != nil {
		return false // It may not fit into the target's memory.
	}
	ours, errOurs := c.Size()
	theirs, errTheirs := usual.Size()
	return errOurs != nil || errTheirs != nil || theirs < ours
}

// run runs the call once, under the models that have anything to decide.
func (c *call) run(options Options) error {
	dir, _ := os.Getwd()
	s := &host.Session{Compiler: c, LogDir: options.LogDir, LogKey: fmt.Sprintf("%q %q %q", dir, c.Prefix, c.expanded), SharesProcess: c.ctx != nil}
	err := errors.Join(
		c.adviseInliner(s, options.Inline),
		advise(s, llvm.Evict, options.Evict),
		advise(s, llvm.Priority, options.Priority))
	if err != nil {
		return err
	}
	if err := c.refuse(s); err != nil {
		return err
	}
	stopCollecting, err := c.collectScores(s)
	if err != nil {
		return err
	}
	defer stopCollecting()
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
