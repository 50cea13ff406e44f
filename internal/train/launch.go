package train

import (
	"bytes"
	"cmp"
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
	// Jobs is the most rollouts to run at once, and CPUs the processors for each. Either may be 0, for a default.
	Jobs, CPUs int
}

func (l Launcher) isLocal() bool { return !l.Slurm && len(l.Prefix) == 0 }

// width returns how many rollouts may run at once.
func (l *loop) width() int {
	const underScheduler = 64 // each is a process that waits here, and a burden on the scheduler
	switch {
	case l.Launcher.Jobs > 0:
		return l.Launcher.Jobs
	case l.Launcher.isLocal():
		return max(1, runtime.GOMAXPROCS(0)/cmp.Or(l.Launcher.CPUs, l.env.Task().CPUs, 1))
	}
	return underScheduler
}

// launch returns once each of the rollouts has its result, and calls done for each.
func (l *loop) launch(ctx context.Context, rollouts []Rollout, done func()) error {
	if l.Launcher.Slurm && len(l.Launcher.Prefix) == 0 {
		prefix, err := slurmPrefix(ctx, l.Launcher.CPUs, l.env.Task().CPUs)
		if err != nil {
			return err
		}
		l.Launcher.Prefix = prefix
	}
	prefix := l.Launcher.Prefix
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(l.width())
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
