package clang

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// remoteLaunchers run clang in a server or on another machine, where our pipes are not.
var remoteLaunchers = []string{"sccache", "distcc", "icecc", "pump", "rewrapper", "gomacc", "recc"}

// compilerCaches know a compiler by its arguments and its own file. In front of us, they would see neither the model nor clang.
var compilerCaches = []string{"ccache", "sccache", "buildcache"}

// LLVM's eviction advisor has room for 32 registers and does not check. These targets have a larger class of them.
var manyRegisters = regexp.MustCompile(`^(amdgcn|r600|ve|powerpc64(le)?|ppc64(le)?)(-|$)`)

// refuse returns the reason why a call would crash clang or give a wrong object, if there is one.
func (c *call) refuse() error {
	if len(c.advisors) == 0 {
		return nil
	}
	parent := programName(fmt.Sprintf("/proc/%d/exe", os.Getppid()))
	if slices.Contains(compilerCaches, parent) {
		return fmt.Errorf("%s in front of mlpolicy would not notice a change of the model or of clang: write `mlpolicy cc ... ccache clang`", parent)
	}
	if c.advisor(llvm.Evict) != nil {
		target := c.command.largeRegisterTarget()
		if target != "" {
			return fmt.Errorf("--evict cannot be used for %s: it has more than the 32 registers of a kind that LLVM's advisor has room for, so clang would crash", target)
		}
	}
	return c.command.checkLaunchers()
}

func (c *command) largeRegisterTarget() string {
	isHIP := c.value("-x", "-x") == "hip" || slices.ContainsFunc(c.sources(), func(u unit) bool { return filepath.Ext(u.name) == ".hip" })
	if isHIP && !c.has("--offload-host-only", "--cuda-host-only") || c.has("--offload-arch=gfx", "-fopenmp-targets=amdgcn") {
		return "amdgcn"
	}
	return strings.TrimSuffix(manyRegisters.FindString(c.target()), "-")
}

// checkLaunchers makes sure that clang will inherit our pipes.
func (c *command) checkLaunchers() error {
	launchers := c.prefix
	if slices.ContainsFunc(c.prefix, func(word string) bool { return programName(word) == "ccache" }) {
		launchers = slices.Concat(c.prefix, strings.Fields(os.Getenv("CCACHE_PREFIX")))
	}
	for _, word := range launchers {
		name := programName(word)
		if slices.Contains(remoteLaunchers, name) {
			return fmt.Errorf("%s runs clang out of reach of the pipes over which it asks the model: leave it out, or use ccache", name)
		}
	}
	if len(c.prefix) == 1 {
		return nil
	}
	// Any other launcher is tried once, on a source of our own.
	_, err := probe(c)
	if !errors.Is(err, errNoProtocol) {
		return err
	}
	if _, err := probe(&command{prefix: []string{c.compiler()}}); err != nil {
		return err
	}
	return fmt.Errorf("%s does not pass on to clang the pipes over which it asks the model: leave it out", strings.Join(c.prefix[:len(c.prefix)-1], " "))
}

// programName returns the name of the file that a command would run, after any links: these launchers can pose as the compiler.
func programName(command string) string {
	path, _ := exec.LookPath(command)
	target, err := filepath.EvalSymlinks(path)
	if path == "" || err != nil {
		return filepath.Base(command)
	}
	return filepath.Base(target)
}
