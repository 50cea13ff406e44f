package train

// This file runs a set of rollouts side by side: in this process, or each as the command
// `mlpolicy rollout DIR` behind a scheduler's. The first that fails for good stops the others.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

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
		return max(1, runtime.GOMAXPROCS(0)/cmp.Or(l.Launcher.CPUs, l.env.CPUs, 1))
	}
	return underScheduler
}

// rollAfresh gives each rollout an empty folder with its policy, and then runs them.
func (l *loop) rollAfresh(ctx context.Context, rollouts []Rollout, title string) error {
	for _, r := range rollouts {
		if err := errors.Join(os.RemoveAll(r.Dir), os.Mkdir(r.Dir, 0o777)); err != nil {
			return err
		}
		if r.Policy != nil {
			if err := r.Policy.writeScratch(filepath.Join(r.Dir, modelDir)); err != nil {
				return err
			}
		}
	}
	return l.roll(ctx, rollouts, title)
}

// roll runs the rollouts that have no result yet, under the policies in their folders. It shows their progress after a title.
func (l *loop) roll(ctx context.Context, rollouts []Rollout, title string) (err error) {
	if l.Launcher.Slurm && len(l.Launcher.Prefix) == 0 {
		l.Launcher.Prefix, err = slurmPrefix(ctx, l.Launcher.CPUs, l.env.CPUs)
		if err != nil {
			return err
		}
	}
	var done atomic.Int32
	show := func(count int32) { l.status("%s: %d of %d %s done", title, count, len(rollouts), l.env.Noun) }
	show(0)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(l.width())
	for _, r := range rollouts {
		group.Go(func() error {
			err := l.launch(ctx, r)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err == nil {
				show(done.Add(1))
			}
			return err
		})
	}
	return group.Wait()
}

// launch writes a rollout's job and runs it. Under a scheduler it tries as often as it takes and is allowed.
func (l *loop) launch(ctx context.Context, r Rollout) error {
	job := l.env.Job(r)
	if err := writeJob(r.Dir, job); err != nil {
		return err
	}
	if l.Launcher.isLocal() {
		return RunJob(ctx, r.Dir, job) // with no retry, since it would fail in the same way
	}
	for attempt := 0; !isDone(r.Dir); attempt++ {
		err := submit(ctx, l.Launcher.Prefix, r.Dir)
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
