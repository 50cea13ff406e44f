package gotool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// This file is the shim, which stands between the go command and each tool that it runs.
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
	toolchain.ServeCache()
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
	const fixed = 3 // the arguments before the chain
	chained := -1
	if len(args) > fixed {
		chained, _ = strconv.Atoi(args[2])
	}
	if chained < 0 || chained >= len(args)-fixed {
		return errors.New(shimFlag + " is only for the go command")
	}
	dir, reuse, rest := args[0], args[1] == "true", args[fixed:]
	os.Setenv("MLPOLICY_CACHE", filepath.Dir(dir)) // a relative one would move with go -C
	s, err := loadSetup(dir)
	if err != nil {
		return err
	}
	os.Setenv(wire.SetupVariable, dir) // tells an "mlpolicy toolexec" in the chain to stand aside
	return s.runTool(newToolCall(rest[:chained], rest[chained:]), reuse)
}

// runTool runs any of the go command's tools under the setup, in its patched form if it has one.
// With reuse, a package's object may come from an earlier build. It may replace this process.
func (s *setup) runTool(call toolCall, reuse bool) (err error) {
	if call.isCompiler() {
		call.path, err = s.patched(context.Background(), toolchain.Compile, call.dir, os.Getenv, nil)
		if err := cmp.Or(err, s.Settings.Export(s.dir)); err != nil {
			return err
		}
	}
	switch {
	case call.asksVersion():
		trimGoCache()
		return s.printVersion(call)
	case call.isCompiler():
		return s.runCompiler(call, reuse)
	case call.name == "preprofile":
		return runPreprofile(call)
	case call.name == "link" && call.flag("importcfg") != "":
		return s.runLinker(call)
	}
	return call.replaceProcess()
}

// printVersion prints the line by which Go's build cache knows a tool, with all of ours that changes the tool's output.
func (s *setup) printVersion(call toolCall) error {
	var ours []string
	if call.isCompiler() {
		ours = append(ours, s.id())
	}
	if call.name == "link" && !s.Settings.Stock {
		ours = append(ours, toolchain.Link.SourceHash())
	}
	if call.name == "link" && s.Settings.Bisect != "" {
		ours = append(ours, "bisect="+s.Settings.Bisect) // or the go command would take the last binary for up to date
	}
	if call.name == "preprofile" {
		build, err := cache.ThisBuild()
		if err != nil {
			return err
		}
		ours = append(ours, string(cache.NewKey("mlpolicy", build)))
	}
	if ours == nil {
		return call.replaceProcess()
	}
	return call.run(func(cmd *exec.Cmd) error {
		line, err := Output(cmd)
		if err == nil {
			_, err = fmt.Println(strings.TrimSpace(string(line)), strings.Join(ours, " "))
		}
		return err
	})
}

// toolexecFlag returns the flag that makes the go command use s.
func (s *setup) toolexecFlag(chain []string, reuse bool) (string, error) {
	shim, err := shimPath()
	if err != nil {
		return "", err
	}
	words, err := toolchain.JoinWords(append([]string{shim, shimFlag, s.dir, strconv.FormatBool(reuse), strconv.Itoa(len(chain))}, chain...))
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
