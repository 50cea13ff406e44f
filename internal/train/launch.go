package train

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// A Launcher says where rollouts run. The zero Launcher runs them on this machine.
type Launcher struct {
	// Prefix is a scheduler's command, which runs the words after it somewhere and waits for them.
	Prefix []string
	// Slurm stands for a Prefix that runs each rollout under srun.
	Slurm bool
	// Retries is how often a rollout that fails under a scheduler is tried again.
	Retries int
}

// prefix returns the scheduler's command for a rollout that can use so many processors, or nil.
func (l Launcher) prefix(cpus int) []string {
	if !l.Slurm {
		return l.Prefix
	}
	return []string{"srun", "--ntasks=1", "--job-name=mlpolicy-rollout"}
}

// launch returns once each of the rollouts has its result, and calls done for each.
func (l *loop) launch(ctx context.Context, rollouts []Rollout, done func()) error {
	cpus := max(1, l.env.Task().CPUs)
	prefix := l.Launcher.prefix(cpus)
	group, ctx := errgroup.WithContext(ctx)
	if len(prefix) == 0 {
		group.SetLimit(max(1, runtime.GOMAXPROCS(0)/cpus))
	}
	for _, r := range rollouts {
		group.Go(func() error {
			var err error
			if len(prefix) == 0 {
				err = RunOnce(ctx, r.Dir, l.env.Run) // with no retry, since it would fail in the same way
			} else {
				err = l.schedule(ctx, prefix, r.Dir)
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err == nil {
				done()
			}
			return err
		})
	}
	return group.Wait()
}

// schedule runs a rollout through a scheduler, as often as it takes and is allowed.
func (l *loop) schedule(ctx context.Context, prefix []string, dir string) error {
	for attempt := 0; !isDone(dir); attempt++ {
		err := submit(ctx, prefix, dir)
		if err == nil || ctx.Err() != nil || attempt >= l.Launcher.Retries {
			return err
		}
		l.notef("trying again: %v", err)
	}
	return nil
}

// stopGrace is how long a process that is asked to stop may take over it.
const stopGrace = 5 * time.Second

// submit runs `mlpolicy rollout DIR` after a scheduler's command.
func submit(ctx context.Context, prefix []string, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := slices.Concat(prefix, []string{self, "rollout", dir})
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	// A scheduler's command that is asked to stop takes its job with it. One that is killed does not.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("rollout %s: %w\n%s", dir, err, bytes.TrimSpace(out))
	}
	os.ReadDir(dir) // a listing makes NFS look again for a file that it remembers as missing
	if !isDone(dir) {
		return fmt.Errorf("rollout %s: %s ended without a result: it must wait for the job, and share that folder with it", dir, args[0])
	}
	return nil
}

// RunOnce calls run, which is an [Environment.Run], unless the rollout in dir has its result.
func RunOnce(ctx context.Context, dir string, run func(ctx context.Context, dir string) error) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	// A scheduler may start a job again while a lost attempt is still running.
	const pollInterval = 100 * time.Millisecond
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return err
	}
	defer lock.Close()
	if isDone(dir) {
		return nil
	}
	return run(ctx, dir)
}

func isDone(dir string) bool { return exists(filepath.Join(dir, ResultFile)) }
