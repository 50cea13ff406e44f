package train

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// A workspace is the folder that holds what a run needs to resume. It is named for everything
// that decides the model, so the same command finds it again and no other does.
type workspace struct {
	dir  string
	lock *flock.Flock
}

func (o *Options) openWorkspace(identity ...any) (*workspace, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", []any{checkpointVersion, o.Seed, o.Hidden, identity}))
	dir, err := filepath.Abs(filepath.Join(cmp.Or(o.Work, o.Out), fmt.Sprintf(".train-%x", sum[:6])))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("the same training is already running in %s", dir)
	}
	return &workspace{dir, lock}, nil
}

// close removes the workspace, unless the run failed or was interrupted and has something to resume from.
func (w *workspace) close(err *error) {
	w.lock.Close()
	entries, _ := os.ReadDir(w.dir)
	holdsOnlyLock := len(entries) == 1
	if *err == nil || holdsOnlyLock {
		*err = errors.Join(*err, os.RemoveAll(w.dir))
	}
}

const checkpointVersion = 1

// A checkpoint is a run between two epochs or rounds.
type checkpoint struct {
	Version  int           `json:"version"`
	Done     int           `json:"done"` // epochs or rounds
	Curve    Table         `json:"curve"`
	Learners []learn.State `json:"learners"`
	// Only training against an environment has these.
	Elapsed time.Duration   `json:"elapsed,omitzero"`
	Method  json.RawMessage `json:"method,omitzero"`
}

var errOtherRun = errors.New("it is not a checkpoint of this run")

func (w *workspace) checkpointPath() string { return filepath.Join(w.dir, "checkpoint.json") }

// damaged returns the error for a checkpoint that cannot be used.
func (w *workspace) damaged(why error) error {
	return fmt.Errorf("%s: %w; remove it to start again", w.checkpointPath(), why)
}

func (w *workspace) save(c *checkpoint) error {
	c.Version = checkpointVersion
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return files.Write(w.checkpointPath(), data, files.StartsWith("a checkpoint", `{"version"`))
}

// resume returns the latest checkpoint, or an empty one, and restores the rows of the curve.
func (w *workspace) resume(curve *Table) (*checkpoint, error) {
	data, err := os.ReadFile(w.checkpointPath())
	if errors.Is(err, fs.ErrNotExist) {
		return new(checkpoint), nil
	}
	if err != nil {
		return nil, err
	}
	c, err := parseCheckpoint(data, len(curve.Columns)-1)
	if err != nil {
		return nil, w.damaged(err)
	}
	curve.Rows = c.Curve.Rows
	return c, nil
}

// parseCheckpoint reads a checkpoint whose curve must have so many figures in each row.
func parseCheckpoint(data []byte, figures int) (*checkpoint, error) {
	c := new(checkpoint)
	if err := json.Unmarshal(data, c); err != nil {
		return nil, err
	}
	if c.Version != checkpointVersion || c.Done != len(c.Curve.Rows) {
		return nil, errOtherRun
	}
	for _, row := range c.Curve.Rows {
		if len(row.Values) != figures {
			return nil, errors.New("its learning curve has other columns")
		}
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
