package train

// This file saves a run between two rounds, and reads it back. Users keep checkpoints across
// versions of mlpolicy, so the format may only grow, and a damaged one must get a clear error.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

const (
	checkpointFile    = "checkpoint.json"
	checkpointVersion = 1
)

// A checkpoint is a run between two rounds.
type checkpoint struct {
	Version int           `json:"version"`
	Done    int           `json:"done"` // the number of rounds
	Curve   Table         `json:"curve"`
	Elapsed time.Duration `json:"elapsed,omitzero"`
	// The method fills in these two.
	Learners []learn.State   `json:"learners"`
	Method   json.RawMessage `json:"method,omitzero"`
}

var errOtherRun = errors.New("it is not a checkpoint of this run")

// damaged returns the error for a checkpoint that cannot be used.
func (l *loop) damaged(why error) error {
	return fmt.Errorf("%s: %w; remove it to start again", filepath.Join(l.dir, checkpointFile), why)
}

// saveCheckpoint saves the rounds so far, with what the method adds.
func (l *loop) saveCheckpoint(m method) error {
	c := &checkpoint{Version: checkpointVersion, Done: len(l.record.Curve.Rows), Curve: l.record.Curve, Elapsed: l.elapsed()}
	if err := m.save(c); err != nil {
		return err
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return files.Write(filepath.Join(l.dir, checkpointFile), data, files.StartsWith("a checkpoint", `{"version"`))
}

// loadCheckpoint takes the curve, the clock and the method back to the workspace's checkpoint, if it has one.
func (l *loop) loadCheckpoint(ctx context.Context, m method) error {
	data, err := os.ReadFile(filepath.Join(l.dir, checkpointFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	c, err := parseCheckpoint(data, len(l.record.Curve.Columns)-1)
	if err != nil {
		return l.damaged(err)
	}
	l.record.Curve.Rows = c.Curve.Rows
	l.start = l.start.Add(-c.Elapsed)
	return m.resume(ctx, c)
}

// parseCheckpoint reads a checkpoint whose curve must have so many figures in each row.
func parseCheckpoint(data []byte, figures int) (*checkpoint, error) {
	c := new(checkpoint)
	if err := json.Unmarshal(data, c); err != nil {
		return nil, err
	}
	hasOtherColumns := slices.ContainsFunc(c.Curve.Rows, func(row Row) bool { return len(row.Values) != figures })
	if c.Version != checkpointVersion || c.Done < 1 || c.Done != len(c.Curve.Rows) || hasOtherColumns {
		return nil, errOtherRun
	}
	return c, nil
}

// restore gives the learners their saved states.
func (c *checkpoint) restore(learners ...*learn.Learner) error {
	if len(c.Learners) != len(learners) {
		return errOtherRun
	}
	for i, l := range learners {
		if err := l.Restore(c.Learners[i]); err != nil {
			return err
		}
	}
	return nil
}
