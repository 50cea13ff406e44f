// Package clang runs a stock clang whose MLGO decisions are answered by models, over LLVM's pipe protocol.
//
// [Run] starts clang with flags that make it write each question, a row of features, to a pipe and wait for the
// answer on another. An advisor serves each decision point: it evaluates the model, and logs the row if asked to.
// The files around it deal with what clang gets wrong or leaves out:
//
//	added.go, callees.go  the features that cc adds to the inliner's
//	defaults.go           the heuristic's own answer, which clang 19 misplaces
//	evict.go              evictions that would crash or hang clang
//	linker.go             link-time optimization, where the linker asks
//	refuse.go             commands that cannot work
package clang

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Default, in place of the inliner's model, stands for clang's own heuristic.
const Default = "default"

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
	c := &call{command: parseCommand(words), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	if options.LogDir != "" {
		c.logDir = options.LogDir
		c.env = append(os.Environ(), "CCACHE_DISABLE=1") // an object from a cache comes with no decisions
	}
	err := errors.Join(
		c.advise(llvm.Inline, options.Inline),
		c.advise(llvm.Evict, options.Evict),
		c.advise(llvm.Priority, options.Priority))
	if err != nil {
		return err
	}
	defer c.discardLogs()
	if err := c.refuse(); err != nil {
		return err
	}
	if err := c.bufferInput(); err != nil {
		return err
	}
	inliner := c.advisor(llvm.Inline)
	if inliner != nil {
		if err := c.arrangeFeatures(inliner); err != nil {
			return err
		}
	}
	if err := c.run(); err != nil {
		c.explain(err)
		return err
	}
	return c.finish()
}

// A call is one run of clang's driver, which may hold many compilations or none.
type call struct {
	command  *command
	advisors []*advisor
	tagFor   *addedFeatures // if set, clang is made to tell it the callees
	logDir   string
	// sharesProcess is set where other goroutines have work to do, so that the Go runtime must be left as it is.
	sharesProcess bool

	dir            string   // empty for our own
	env            []string // nil for our own
	stdin          io.Reader
	stdout, stderr io.Writer
}

// advise leaves a decision point to the named model, if there is one.
func (c *call) advise(point *policies.Point, model string) error {
	if model == "" {
		return nil
	}
	policy, err := loadPolicy(point, model)
	if err != nil {
		return err
	}
	if policy == heuristic && c.logDir == "" {
		return nil // clang needs no help to decide as it always does
	}
	if point == llvm.Inline && policy.isCxxOnly && !c.command.hasCxx() {
		if c.logDir != "" && len(c.command.sources()) > 0 {
			c.warn(model + " leaves C to clang, so there is no log of inlining: --inline default would write one")
		}
		return nil
	}
	a := &advisor{point: point, policy: policy, command: c.command}
	if c.logDir != "" {
		a.logs = &logSet{dir: c.logDir, point: point, command: c.command}
	}
	c.advisors = append(c.advisors, a)
	return nil
}

// advisor returns the advisor of a point, or nil.
func (c *call) advisor(point *policies.Point) *advisor {
	for _, a := range c.advisors {
		if a.point == point {
			return a
		}
	}
	return nil
}

// arrangeFeatures sees to it that the inliner's model gets the features that it reads.
func (c *call) arrangeFeatures(a *advisor) error {
	a.added = &addedFeatures{withCallee: slices.ContainsFunc(llvm.Callee, a.policy.reads)}
	if !a.added.withCallee {
		return c.arrangeDefault(a)
	}
	for _, feature := range llvm.Inline.Features {
		if llvm.Displaced(feature) && a.policy.reads(feature) {
			return fmt.Errorf("--inline %s reads both %s and features of the callee that cc adds, and clang can tell only one or the other: use cost_sum for the cost",
				a.policy.name, feature.Name)
		}
	}
	if c.command.allowsTags() {
		c.tagFor = a.added
	}
	return nil
}

// bufferInput reads a source that comes on stdin. It may be compiled twice, and
// clang runs in a process group of its own, from which it could not read a terminal.
func (c *call) bufferInput() error {
	if !slices.ContainsFunc(c.command.sources(), func(u unit) bool { return u.name == stdinName }) {
		return nil
	}
	source, err := io.ReadAll(c.stdin)
	c.stdin = bytes.NewReader(source)
	return err
}

// explain adds what clang cannot say about its own failure.
func (c *call) explain(err error) {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return
	}
	if !exit.Exited() {
		fmt.Fprintf(c.stderr, "mlpolicy: %s died (%v)\n", c.command.compiler(), exit)
		return
	}
	asked := slices.ContainsFunc(c.advisors, func(a *advisor) bool { return a.compilations > 0 })
	if asked || len(c.advisors) == 0 {
		return
	}
	_, err = probe(c.command)
	if errors.Is(err, errNoProtocol) {
		fmt.Fprintln(c.stderr, "mlpolicy:", err)
	}
}

func (c *call) finish() error {
	c.warnOfLinker()
	for _, a := range c.advisors {
		replaced := a.guard.summary()
		if replaced != "" {
			c.warn(a.policy.name + " " + replaced)
		}
		if err := a.logs.commit(); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) discardLogs() {
	for _, a := range c.advisors {
		a.logs.discard()
	}
}

func (c *call) warn(message string) {
	fmt.Fprintln(c.stderr, "mlpolicy: warning:", message)
}

// arguments returns the user's command with more options for LLVM: those that make it ask, and those for the tags.
func (c *call) arguments(asking, tagging []string) []string {
	prefix, args := c.command.prefix, c.command.args
	isPrivateTool := len(args) > 0 && strings.HasPrefix(args[0], "-cc1") // not clang's driver
	if len(asking) == 0 || isPrivateTool {
		return slices.Concat(prefix, args)
	}
	var forCompiler []string
	for _, option := range slices.Concat(asking, tagging) {
		// The driver would hand a plain -mllvm to some linkers too, whose threads would share the pipe.
		forCompiler = append(forCompiler, "-Xclang", "-mllvm", "-Xclang", option)
	}
	// A call that only links or assembles would warn of them, which -Werror makes fatal.
	forCompiler = slices.Concat([]string{"--start-no-unused-arguments"}, forCompiler, []string{"--end-no-unused-arguments"})

	// The linker's come last, to override the user's number of threads.
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	return slices.Concat(prefix, forCompiler, args[:end], c.linkerFlags(asking), args[end:])
}
