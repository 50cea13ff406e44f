package rollout

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// Slurm is the launcher that runs each rollout as a Slurm job.
var Slurm = []string{"srun", "--ntasks=1", "--job-name=mlpolicy-rollout"}

// A Launcher runs rollouts as commands: `mlpolicy rollout DIR`.
type Launcher struct {
	// Prefix is a scheduler's command, which runs the words after it and waits for them.
	// With none, rollouts run here and one at a time, as each keeps every core busy.
	Prefix  []string
	Retries int // of a rollout that fails under a scheduler
	Notef   func(format string, args ...any)
}

// Run returns once each of the rollouts has its result, and calls done for each.
func (l Launcher) Run(ctx context.Context, dirs []string, done func()) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if len(l.Prefix) == 0 {
		group.SetLimit(1)
		l.Retries = 0 // it would fail in the same way
	}
	for _, dir := range dirs {
		group.Go(func() error {
			for attempt := 0; !Done(dir); attempt++ {
				err := launch(ctx, slices.Concat(l.Prefix, []string{self, "rollout", dir}), dir)
				switch {
				case ctx.Err() != nil:
					return context.Cause(ctx)
				case err != nil && attempt >= l.Retries:
					return err
				case err != nil:
					l.Notef("trying again: %v", err)
				}
			}
			done()
			return nil
		})
	}
	return group.Wait()
}

func launch(ctx context.Context, args []string, dir string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	// A scheduler's command that is asked to stop takes its job with it. One that is killed does not.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("rollout %s: %w\n%s", dir, err, bytes.TrimSpace(out))
	}
	// A listing makes NFS look again for a file that it remembers as missing.
	if os.ReadDir(dir); !Done(dir) {
		return fmt.Errorf("rollout %s: %s ended without a result: it must wait for the job, and share that folder with it", dir, args[0])
	}
	return nil
}
