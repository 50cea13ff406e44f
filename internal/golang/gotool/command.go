package gotool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"time"
)

// Command returns a plain go command. When ctx is done it is interrupted, and so waits for its compilers.
func Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if ctx.Done() != nil {
		cmd.WaitDelay = 5 * time.Second
	}
	return cmd
}

// Output is cmd.Output, with what cmd wrote to stderr as the error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return out, err
}

// Env runs cmd, a go command with no verb yet, to learn the values of some of its variables.
func Env(cmd *exec.Cmd, names ...string) (map[string]string, error) {
	cmd.Args = append(append(cmd.Args, "env", "-json"), names...)
	out, err := Output(cmd)
	if err != nil {
		return nil, err
	}
	var values map[string]string
	return values, json.Unmarshal(out, &values)
}

// List runs cmd, a go list -json, and returns what it says of each package.
func List[Package any](cmd *exec.Cmd) ([]Package, error) {
	out, err := Output(cmd)
	var packages []Package
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		packages = append(packages, *new(Package))
		err = decoder.Decode(&packages[len(packages)-1])
	}
	return packages, err
}
