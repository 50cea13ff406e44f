package clang

// This file refuses, before clang runs, the calls that would crash it or give a wrong object:
// launchers that keep the pipes from it, caches that cannot see the model, and targets with too many registers.

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// remoteLaunchers run clang in a server or on another machine, where our pipes are not.
var remoteLaunchers = []string{"sccache", "distcc", "icecc", "pump", "rewrapper", "gomacc", "recc"}

// compilerCaches know a compiler by its arguments and its own file. In front of us, they would see neither the model nor clang.
var compilerCaches = []string{"ccache", "sccache", "buildcache"}

// WithoutCaches returns a prefix that runs clang on this machine, and keeps nothing: the compiler alone, if any launcher would not.
func WithoutCaches(prefix []string) []string {
	isCache := func(word string) bool {
		return slices.Contains(slices.Concat(remoteLaunchers, compilerCaches), filepath.Base(word))
	}
	if slices.ContainsFunc(prefix, isCache) {
		return prefix[len(prefix)-1:]
	}
	return prefix
}

// manyRegisters matches the targets with a class of more than 32 registers.
// LLVM's eviction advisor has room for only that many, and does not check.
var manyRegisters = regexp.MustCompile(`^(amdgcn|r600|ve|powerpc64(le)?|ppc64(le)?)(-|$)`)

// refuse returns the reason why a call would crash clang or give a wrong object, if there is one.
func (c *call) refuse(s *host.Session) error {
	if s.Idle() {
		return nil
	}
	parent := programName(fmt.Sprintf("/proc/%d/exe", os.Getppid()))
	if slices.Contains(compilerCaches, parent) {
		return fmt.Errorf("%s in front of mlpolicy would not notice a change of the model or of clang: write `mlpolicy cc ... ccache clang`", parent)
	}
	if s.Advises(llvm.Evict) {
		target := c.largeRegisterTarget()
		if target != "" {
			return fmt.Errorf("--evict cannot be used for %s: it has more than the 32 registers of a kind that LLVM's advisor has room for, so clang would crash", target)
		}
	}
	return checkLaunchers(c.Prefix)
}

// largeRegisterTarget returns the target with too many registers that the command compiles for, or "".
func (c *Command) largeRegisterTarget() string {
	offloadsToAMD := slices.ContainsFunc(c.effective, func(arg Arg) bool {
		return arg.Is("--offload-arch") && strings.Contains(arg.Value, "gfx") || arg.Is("-fopenmp-targets") && strings.Contains(arg.Value, "amdgcn")
	})
	if offloadsToAMD || c.hasLanguage("hip") && !c.Has("--offload-host-only") {
		return "amdgcn"
	}
	return strings.TrimSuffix(manyRegisters.FindString(c.Target()), "-")
}

// checkLaunchers makes sure that clang will inherit our pipes.
func checkLaunchers(prefix []string) error {
	launchers := prefix
	if slices.ContainsFunc(prefix, func(word string) bool { return programName(word) == "ccache" }) {
		launchers = slices.Concat(prefix, strings.Fields(os.Getenv("CCACHE_PREFIX")))
	}
	for _, word := range launchers {
		name := programName(word)
		if slices.Contains(remoteLaunchers, name) {
			return fmt.Errorf("%s runs clang out of reach of the pipes over which it asks the model: leave it out, or use ccache", name)
		}
	}
	// Any other launcher is tried once, on a source of our own. So is the compiler, which may be a script around clang.
	_, err := probe(prefix)
	if len(prefix) == 1 && !errors.Is(err, errClosesPipes) {
		return nil // Whatever else is wrong with it, the real call will show.
	}
	if !errors.Is(err, host.ErrNoProtocol) {
		return err
	}
	// The trial failed. The launcher is to blame only if the compiler passes it alone.
	if _, err := probe(prefix[len(prefix)-1:]); err != nil {
		return err
	}
	return fmt.Errorf("%s %w", strings.Join(prefix[:len(prefix)-1], " "), errClosesPipes)
}

// checkIsClang refuses another compiler, such as gcc or rustc, for a command that a policy leaves alone.
// It would otherwise run as if the policy were at work.
func (c *call) checkIsClang() error {
	if strings.Contains(programName(c.Compiler()), "clang") || strings.Contains(filepath.Base(c.Compiler()), "clang") {
		return nil
	}
	_, err := probe([]string{c.Compiler()})
	if errors.Is(err, errClosesPipes) {
		return nil
	}
	return err
}

// programName returns the name of the file that a command would run, after any links: these launchers can pose as the compiler.
func programName(command string) string { return filepath.Base(programPath(command)) }

// programPath returns the file that a command would run, after any links, or else the command itself.
func programPath(command string) string {
	path, _ := exec.LookPath(command)
	target, err := filepath.EvalSymlinks(path)
	if path == "" || err != nil {
		return command
	}
	return target
}
