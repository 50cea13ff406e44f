package train

// This file is the environment of a user's own pass: a shell command that takes a model and a seed
// from its environment variables, and writes a log with rewards. That log is the rollout's result.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/shell"
)

// The variables that a command gets.
const (
	modelVariable = "MLPOLICY_MODEL"
	logVariable   = "MLPOLICY_LOG"
	seedVariable  = "MLPOLICY_SEED"
)

// A Command is the [Job] of running a user's command once.
type Command struct {
	Line    string
	Dir     string // where it runs
	Seed    uint64
	Timeout time.Duration
}

// NewCommand returns the environment of a command that runs in the current folder, and is stopped after timeout.
func NewCommand(line string, timeout time.Duration) (Environment, error) {
	dir, err := os.Getwd()
	job := func(r Rollout) Job { return &Command{Line: line, Dir: dir, Seed: r.Seed, Timeout: timeout} }
	return Environment{Job: job, Identity: []any{line, dir}, Corpus: []string{line}, Noun: "runs", CPUs: 1}, err
}

// Kind implements [Job].
func (c *Command) Kind() string { return "command" }

// Run implements [Job]. The result is the command's log, or its folder of logs.
func (c *Command) Run(ctx context.Context, dir, model string) error {
	// The command of an earlier attempt, whose trainer was killed, may still be writing.
	attempt := filepath.Join(dir, fmt.Sprintf("%08x", rand.Uint32()))
	logPath, outputPath := attempt+".log", attempt+".out"
	err := c.execute(ctx, model, logPath, outputPath)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil && !exists(logPath) {
		err = fmt.Errorf("wrote no log: it must write one to the file that $%s names", logVariable)
	}
	if err != nil {
		return fmt.Errorf("the command %w\n%s%s", err, c.describe(model), lastLines(outputPath))
	}
	return os.Rename(logPath, filepath.Join(dir, resultFile))
}

// execute runs the command, and returns an error that completes "the command ...".
func (c *Command) execute(ctx context.Context, model, logPath, outputPath string) error {
	// With a file, unlike a pipe, nothing waits for a daemon that the command has started.
	output, err := os.Create(outputPath)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer output.Close()
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()

	cmd := shell.Command(ctx, c.Line)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, output, output
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, modelVariable+"=") })
	cmd.Env = append(cmd.Env, logVariable+"="+logPath, fmt.Sprint(seedVariable, "=", c.Seed))
	if model != "" {
		cmd.Env = append(cmd.Env, modelVariable+"="+model)
	}
	err = cmd.Run()
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("did not finish within %v, and was stopped; if it is only slow, raise --timeout", c.Timeout)
	}
	return fmt.Errorf("failed: %w", err)
}

// describe says how to run the job by hand.
func (c *Command) describe(model string) string {
	if model == "" {
		return fmt.Sprintf("It ran with %s=%d and no %s: %s", seedVariable, c.Seed, modelVariable, c.Line)
	}
	return fmt.Sprintf("It ran with %s=%d %s=%s: %s", seedVariable, c.Seed, modelVariable, model, c.Line)
}

// lastLines returns the end of a command's output, on lines of their own.
func lastLines(path string) string {
	const shownBytes = 2000
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	size, _ := f.Seek(0, io.SeekEnd)
	tail := make([]byte, min(size, shownBytes))
	n, _ := f.ReadAt(tail, size-int64(len(tail)))
	tail = bytes.TrimSpace(tail[:n])
	if len(tail) == 0 {
		return ""
	}
	return "\nIt printed:\n" + string(tail)
}
