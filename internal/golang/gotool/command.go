package gotool

// This file runs the go command and its tools. A user's command gets our standard streams, signals and exit code,
// so that mlpolicy can stand wherever go does.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
)

// Command returns a plain go command. When ctx is done it is interrupted, and so waits for its compilers.
func Command(ctx context.Context, args ...string) *exec.Cmd {
	return toolchain.Interruptible(ctx, "go", args...)
}

// Env runs cmd, a go command with no verb yet, to learn the values of some of its variables.
func Env(cmd *exec.Cmd, names ...string) (map[string]string, error) {
	cmd.Args = slices.Concat(cmd.Args, []string{"env", "-json"}, names)
	out, err := Output(cmd)
	if err != nil {
		return nil, err
	}
	values := make(map[string]string)
	return values, json.Unmarshal(out, &values)
}

// Output is cmd.Output, with what cmd wrote to stderr as the error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return out, err
	}
	said := string(bytes.TrimSpace(exit.Stderr))
	if said == "" {
		return out, fmt.Errorf("%s: %v", cmd.Path, exit)
	}
	return out, errors.New(said)
}

// List runs cmd, a go list -json, and returns what it says of each package.
func List[Package any](cmd *exec.Cmd) ([]Package, error) {
	out, err := Output(cmd)
	var packages []Package
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var pkg Package
		err = decoder.Decode(&pkg)
		packages = append(packages, pkg)
	}
	return packages, err
}

// RunStock runs a command as it is. It may replace this process.
func RunStock(args []string) error { return Exec(exec.Command(args[0], args[1:]...)) }

// Exec replaces this process with cmd, which thus gets its signals and gives its exit code.
// On Windows it is [Run].
func Exec(cmd *exec.Cmd) error {
	if runtime.GOOS == "windows" || cmd.Err != nil {
		return Run(cmd)
	}
	err := syscall.Exec(cmd.Path, cmd.Args, cmd.Environ())
	return &fs.PathError{Op: "exec", Path: cmd.Path, Err: err}
}

// Run runs cmd on this process's standard streams, and passes signals on to it.
func Run(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case sig := <-signals:
			cmd.Process.Signal(sig)
		case err := <-done:
			return err
		}
	}
}
