package train

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A method is a way to improve a policy from rollouts. The loop drives it round after round:
// it plans some rollouts, the environment runs them, and it learns from them.
type method interface {
	// columns names the figures that learn returns.
	columns() []string
	// resume goes back to where a checkpoint was saved, which is after at least one round.
	resume(ctx context.Context, c *checkpoint) error
	// plan returns a round's rollouts, or none if training is over.
	plan(round int) []Rollout
	// save adds to a checkpoint what resume will need, beyond the rollouts' folders.
	save(c *checkpoint) error
	// learn runs a round's rollouts, takes in their results, and returns its row of the learning curve.
	learn(ctx context.Context, round int, rollouts []Rollout) ([]float64, error)
	// finish measures the final policy, completes its record, and returns it.
	finish(ctx context.Context, r *Record) (*graph.Graph, error)
}

// A loop is one run of training against an environment.
type loop struct {
	*Options
	env    Environment
	work   *workspace
	record *Record
	// writeModel writes the model of a rollout.
	writeModel func(dir string, g *graph.Graph) error
	start      time.Time // earlier than it really was by what a resumed run had already spent
}

// elapsed returns how much of the budget has been spent.
func (l *loop) elapsed() time.Duration { return time.Since(l.start) }

// run trains with a method, and writes the model's folder. Settings are those of the method that decide the model.
func (l *loop) run(ctx context.Context, m method, initial *model.Model, settings ...any) (_ *Record, err error) {
	if err := checkFolder(l.Out, initial.Path); err != nil {
		return nil, err
	}
	l.start = time.Now()
	task := l.env.Task()
	l.work, err = l.openWorkspace(slices.Concat(task.Identity, settings)...)
	if err != nil {
		return nil, err
	}
	defer l.work.close(&err)
	defer l.status("")

	l.record = l.newRecord(task.Corpus)
	l.record.Curve.Columns = append([]string{"round"}, m.columns()...)
	if err := l.rounds(ctx, m); err != nil {
		return nil, err
	}
	policy, err := m.finish(ctx, l.record)
	if err != nil {
		return nil, err
	}
	return l.record, writeModel(l.Out, policy, l.record)
}

func (l *loop) rounds(ctx context.Context, m method) error {
	curve := &l.record.Curve
	resumed, err := l.work.resume(curve)
	if err != nil {
		return err
	}
	if resumed.Done > 0 {
		l.start = l.start.Add(-resumed.Elapsed)
		if err := m.resume(ctx, resumed); err != nil {
			return err
		}
	}
	for round := resumed.Done; ; round++ {
		rollouts := m.plan(round)
		if len(rollouts) == 0 {
			return nil
		}
		// A checkpoint follows the preparing of its next round, whose folders hold the latest policy.
		isPrepared := round > 0 && round == resumed.Done
		if !isPrepared {
			if err := l.prepare(rollouts); err != nil {
				return err
			}
		}
		if round > resumed.Done {
			c := &checkpoint{Done: round, Curve: *curve, Elapsed: l.elapsed()}
			if err := m.save(c); err != nil {
				return err
			}
			if err := l.work.save(c); err != nil {
				return err
			}
		}
		figures, err := m.learn(ctx, round, rollouts)
		if err != nil {
			return err
		}
		curve.Add(round+1, figures...)
	}
}

// rolloutDir returns the folder of one of a round's rollouts.
func (l *loop) rolloutDir(round, index int) string {
	return filepath.Join(l.work.dir, fmt.Sprintf("%d-%d", round+1, index))
}

// stream returns the number of one of a round's random streams.
func stream(round, index int) int { return round<<16 | index }

// MaxRollouts is the most that a user may ask for in a round.
const MaxRollouts = 1000

// prepare writes the rollouts' folders.
func (l *loop) prepare(rollouts []Rollout) error {
	for _, r := range rollouts {
		if err := os.MkdirAll(r.Dir, 0o777); err != nil {
			return err
		}
		if r.Model != nil {
			if err := l.writeModel(filepath.Join(r.Dir, ModelDir), r.Model); err != nil {
				return err
			}
		}
		if err := l.env.Prepare(r); err != nil {
			return err
		}
	}
	return nil
}

// roll runs those of the prepared rollouts that have no result yet, and shows their progress after a title.
func (l *loop) roll(ctx context.Context, rollouts []Rollout, title string) error {
	var done atomic.Int32
	show := func(count int32) { l.status("%s: %d of %d %s done", title, count, len(rollouts), l.env.Task().Noun) }
	show(0)
	return l.launch(ctx, rollouts, func() { show(done.Add(1)) })
}
