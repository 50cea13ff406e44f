package gotool

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// The go command runs this program as its -toolexec with these arguments:
//
//	-mlpolicy.shim SETUP-FOLDER REUSE N CHAIN... TOOL ARGUMENTS...
//
// REUSE says whether objects may come from our own cache, and the N words of CHAIN are the user's own -toolexec.
const shimFlag = "-mlpolicy.shim"

// shimName is the name under which it runs, so that it can be given a response file.
const shimName = "compile"

// RunShim does the shim's work and exits, if the go command has started this process for that. Otherwise it returns.
// A program that builds under a policy calls it first in main, or in TestMain.
func RunShim() {
	var err error
	os.Args, err = expandResponse(os.Args)
	if err == nil && (len(os.Args) < 2 || os.Args[1] != shimFlag) {
		return
	}
	if err == nil {
		err = runShim(os.Args[2:])
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "mlpolicy:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runShim(args []string) error {
	const fixed = 3
	if len(args) <= fixed {
		return errors.New(shimFlag + " is only for the go command")
	}
	dir, reuse, rest := args[0], args[1] == "true", args[fixed:]
	n, err := strconv.Atoi(args[2])
	if err != nil || n < 0 || n >= len(rest) {
		return errors.New(shimFlag + " is only for the go command")
	}
	call := toolCall{chain: rest[:n], path: rest[n], args: rest[n+1:]}
	os.Setenv("MLPOLICY_CACHE", filepath.Dir(dir)) // a relative one would move with go -C
	os.Setenv(wire.SetupVariable, dir)
	if !call.takesPolicy() {
		return call.replaceProcess()
	}
	s, err := loadSetup(dir)
	if err != nil {
		return err
	}
	if toolName(call.path) == "compile" {
		return s.runCompiler(call, reuse)
	}
	return runHelper(call, s.Settings.Bisect)
}

func (c toolCall) takesPolicy() bool {
	name := toolName(c.path)
	return name == "compile" || name == "asm" || name == "link" || name == "preprofile"
}

// runHelper runs the assembler, the linker or the preprocessor of profiles, which need nothing of a policy but its bisection.
func runHelper(call toolCall, bisect string) error {
	switch {
	case toolName(call.path) == "asm":
		return runAssembler(call)
	case toolName(call.path) == "preprofile":
		return runPreprofile(call)
	case call.asksVersion() && bisect != "":
		return printVersion(call, "bisect="+bisect) // or the go command would take the last binary for up to date
	}
	if err := stampProgram(call); err != nil {
		return err
	}
	if flag, err := readMember(call.input(), linkFlagMember); err == nil && len(flag) > 0 {
		call.args = slices.Insert(call.args, 0, string(flag)) // the user's own come later, and win
	}
	return call.replaceProcess()
}

// printVersion adds to the line by which Go's build cache knows a tool.
func printVersion(call toolCall, more string) error {
	return call.run("", func(cmd *exec.Cmd) error {
		line, err := Output(cmd)
		if err != nil {
			return err
		}
		_, err = fmt.Println(strings.TrimSpace(string(line)), more)
		return err
	})
}

// toolexecFlag returns the flag that makes the go command use s.
func (s *setup) toolexecFlag(chain []string, reuse bool) (string, error) {
	shim, err := shimPath()
	if err != nil {
		return "", err
	}
	words, err := joinWords(append([]string{shim, shimFlag, s.dir, strconv.FormatBool(reuse), strconv.Itoa(len(chain))}, chain...))
	return "-toolexec=" + words, err
}

// shimPath returns a path to this program that ends in shimName.
func shimPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	build, err := cache.ThisBuild()
	if err != nil {
		return "", err
	}
	dir, err := cache.Get(cache.NewKey("shim", self, build), func(dir string) error {
		if runtime.GOOS != "windows" {
			return os.Symlink(self, filepath.Join(dir, shimName))
		}
		program, err := os.ReadFile(self) // a link would take a privilege
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, toolchain.Exe(shimName)), program, 0o777)
	})
	return filepath.Join(dir, toolchain.Exe(shimName)), err
}
