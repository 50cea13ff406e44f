package train

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/files"
)

// A Command is the [Environment] of a user's own pass: a shell command that takes a model and a seed
// from its environment variables, and writes a log with rewards.
type Command struct {
	task Task
	job  commandJob
}

// The variables that a command gets.
const (
	modelVariable = "MLPOLICY_MODEL"
	logVariable   = "MLPOLICY_LOG"
	seedVariable  = "MLPOLICY_SEED"
)

// CommandJobFile holds the job in the folder of a [Command]'s rollout.
const CommandJobFile = "command.json"

const commandJobVersion = 1

type commandJob struct {
	Version  int
	Command  string
	Dir      string // where it runs
	Seed     uint64
	HasModel bool
	Timeout  time.Duration
}

// NewCommand returns the environment of a command that runs in the current folder, and is stopped after timeout.
func NewCommand(command string, timeout time.Duration) (*Command, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return &Command{
		task: Task{Identity: []any{command, dir}, Corpus: []string{command}, Noun: "runs", CPUs: 1},
		job:  commandJob{Version: commandJobVersion, Command: command, Dir: dir, Timeout: timeout},
	}, nil
}

// Task describes the command.
func (c *Command) Task() *Task { return &c.task }

// Prepare writes a rollout's job.
func (c *Command) Prepare(r Rollout) error {
	job := c.job
	job.Seed, job.HasModel = r.Seed, r.Model != nil
	data, err := json.MarshalIndent(job, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.Dir, CommandJobFile), data, 0o666)
}

// Run is [RunCommand].
func (c *Command) Run(ctx context.Context, dir string) error { return RunCommand(ctx, dir) }

// RunCommand runs the job that a [Command] has prepared in dir. The result is its log, or its folder of logs.
func RunCommand(ctx context.Context, dir string) error {
	job, err := readCommandJob(dir)
	if err != nil {
		return err
	}
	// The command of an earlier attempt, whose trainer was killed, may still be writing.
	attempt := filepath.Join(dir, fmt.Sprintf("%08x", rand.Uint32()))
	logPath, outputPath := attempt+".log", attempt+".out"
	model := ""
	if job.HasModel {
		model = filepath.Join(dir, ModelDir)
	}

	err = job.run(ctx, model, logPath, outputPath)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil && !exists(logPath) {
		err = fmt.Errorf("wrote no log: it must write one to the file that $%s names", logVariable)
	}
	if err != nil {
		return fmt.Errorf("the command %w\n%s%s", err, job.describe(model), lastLines(outputPath))
	}
	return os.Rename(logPath, filepath.Join(dir, ResultFile))
}

func readCommandJob(dir string) (*commandJob, error) {
	path := filepath.Join(dir, CommandJobFile)
	data, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	job := new(commandJob)
	if err := json.Unmarshal(data, job); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if job.Version != commandJobVersion {
		return nil, fmt.Errorf("%s has version %d, and this mlpolicy runs version %d", path, job.Version, commandJobVersion)
	}
	return job, nil
}

// run returns an error that completes "the command ...".
func (j *commandJob) run(ctx context.Context, model, logPath, outputPath string) error {
	// With a file, unlike a pipe, nothing waits for a daemon that the command has started.
	output, err := os.Create(outputPath)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer output.Close()
	ctx, cancel := context.WithTimeout(ctx, j.Timeout)
	defer cancel()

	cmd := shellCommand(ctx, j.Command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = j.Dir, output, output
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, modelVariable+"=") })
	cmd.Env = append(cmd.Env, logVariable+"="+logPath, fmt.Sprint(seedVariable, "=", j.Seed))
	if model != "" {
		cmd.Env = append(cmd.Env, modelVariable+"="+model)
	}
	err = cmd.Run()
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("did not finish within %v, and was stopped; if it is only slow, raise --timeout", j.Timeout)
	}
	return fmt.Errorf("failed: %w", err)
}

// describe says how to run the job by hand.
func (j *commandJob) describe(model string) string {
	if model == "" {
		return fmt.Sprintf("It ran with %s=%d and no %s: %s", seedVariable, j.Seed, modelVariable, j.Command)
	}
	return fmt.Sprintf("It ran with %s=%d %s=%s: %s", seedVariable, j.Seed, modelVariable, model, j.Command)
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
