package train

// This file is the loop that all training goes through. It locks a workspace, resumes from the checkpoint
// there if it finds one, lets a method learn round after round, and writes the policy with its card.
// The workspace is named for everything that decides the model, so the same command finds it again and no other does.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A method is a way to improve a policy, one round at a time.
type method interface {
	// begin gets ready for the first round, and returns the columns of the learning curve.
	begin(ctx context.Context) ([]string, error)
	// resume goes back to where a checkpoint was saved, which is after at least one round.
	resume(ctx context.Context, c *checkpoint) error
	// isOver reports whether training ends after so many rounds.
	isOver(rounds int) bool
	// learn makes a better policy, and returns the round's row of the learning curve.
	learn(ctx context.Context, round int) ([]float64, error)
	// save keeps what resume will need, in the checkpoint or beside it.
	save(c *checkpoint) error
	// finish measures the final policy, completes the record, and returns the policy.
	finish(ctx context.Context) (*Policy, error)
}

// A loop is one run of training.
type loop struct {
	*Options
	env    Environment
	record *Record
	// saveInterval is the least time between two checkpoints, for a method whose rounds may be very short.
	saveInterval time.Duration

	dir   string    // the workspace, which holds the checkpoint and the rollouts
	start time.Time // earlier than it really was by what a resumed run had already spent
}

// workspace returns the folder of the run that has these options and an identity.
func (o *Options) workspace(identity []any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", []any{checkpointVersion, o.Seed, o.Hidden, identity}))
	return filepath.Join(cmp.Or(o.Work, o.Out), fmt.Sprintf(".train-%x", sum[:6]))
}

// run trains with a method, and writes the policy's folder. The identity is as in [Environment].
func (l *loop) run(ctx context.Context, m method, identity []any) (_ *Record, err error) {
	if err := checkFolder(l.Out, l.Init.Path); err != nil {
		return nil, err
	}
	lock, err := l.lockWorkspace(identity)
	if err != nil {
		return nil, err
	}
	isFinished := false
	defer func() {
		lock.Close()
		// A run that failed or was interrupted keeps its workspace, if that holds anything to resume from.
		entries, _ := os.ReadDir(l.dir)
		holdsOnlyLock := len(entries) == 1
		if isFinished || holdsOnlyLock {
			err = errors.Join(err, os.RemoveAll(l.dir))
		}
	}()
	defer l.status("")
	defer graph.Recover(&err) // A user's model may fail on any row that is encoded for it.

	l.start = time.Now()
	l.record = &Record{Version: recordVersion, Command: l.Command, Seed: l.Seed, Corpus: l.env.Corpus}
	l.record.Curve.Columns, err = m.begin(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.runRounds(ctx, m); err != nil {
		return nil, err
	}
	policy, err := m.finish(ctx)
	if err != nil {
		return nil, err
	}
	err = l.publish(policy)
	isFinished = err == nil
	return l.record, err
}

// lockWorkspace makes the run's workspace, and keeps other runs out of it.
func (l *loop) lockWorkspace(identity []any) (_ *flock.Flock, err error) {
	l.dir, err = filepath.Abs(l.workspace(identity))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(l.dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(l.dir, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("the same training is already running in %s", l.dir)
	}
	return lock, err
}

// runRounds goes through the rounds that are left, with a checkpoint between each and the next.
func (l *loop) runRounds(ctx context.Context, m method) error {
	if err := l.loadCheckpoint(ctx, m); err != nil {
		return err
	}
	curve, saved := &l.record.Curve, time.Now()
	for round := len(curve.Rows); !m.isOver(round); round++ {
		figures, err := m.learn(ctx, round)
		if err != nil {
			return err
		}
		curve.Add(round+1, figures...)
		if !m.isOver(round+1) && time.Since(saved) >= l.saveInterval {
			if err := l.saveCheckpoint(m); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	return nil
}

// elapsed returns how much of the budget has been spent.
func (l *loop) elapsed() time.Duration { return time.Since(l.start) }

// rolloutDir returns the folder of one of a round's rollouts.
func (l *loop) rolloutDir(round, index int) string {
	return filepath.Join(l.dir, fmt.Sprintf("%d-%d", round+1, index))
}
