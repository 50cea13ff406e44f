package train

// This file is the rollout: one run of a compiler under one policy.
//
// A rollout is a folder that holds all that it needs, so any machine that sees the folder can run it:
//
//	job.json  what to do, in an envelope that gives the job's kind
//	model/    the policy, unless the compiler's own heuristic decides
//	result    what came of it, which appears whole or not at all
//
// The job and the result are scratch between two processes of one mlpolicy, and may change with any version.

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/mlpolicy/mlpolicy/internal/files"
)

// The parts of a rollout's folder.
const (
	jobFile    = "job.json"
	modelDir   = "model"
	resultFile = "result"
)

// An Environment is a compiler together with some work for it.
type Environment struct {
	// Job returns the work of a rollout.
	Job func(Rollout) Job
	// Identity holds everything that decides the results, as values that %#v prints in full.
	// Only a run with the same identity and options resumes from a checkpoint. So a change to
	// the values, or to the names of their types and fields, orphans users' checkpoints.
	Identity []any
	// Corpus describes the work, in lines for the model card.
	Corpus []string
	// Noun is the plural for rollouts in the line of progress, such as "builds".
	Noun string
	// CPUs is how many processors one rollout can keep busy.
	CPUs int
}

// A Rollout is one run of an environment's work.
type Rollout struct {
	Dir     string
	Purpose Purpose
	Round   int     // from 0
	Policy  *Policy // nil for the compiler's own heuristic
	Seed    uint64
}

// A Purpose says why a rollout is run.
type Purpose int

const (
	// Explore is for learning. A build reverses some of the policy's decisions, chosen by the seed.
	Explore Purpose = iota
	// Baseline is the very first build, with which the others are compared. It reverses nothing.
	Baseline
	// Measure judges a policy. It reverses nothing, and uses the held-out work if there is any.
	Measure
)

// A Job is the work of one rollout. It is a pointer to a struct that JSON can carry to another process.
type Job interface {
	// Kind tells this type of job from the others.
	Kind() string
	// Run does the job, and ends by writing the result into the rollout's folder, dir.
	// Policy is the policy's folder, or empty if the compiler's own heuristic decides.
	Run(ctx context.Context, dir, policy string) error
}

// An envelope is the contents of a job's file.
type envelope[T any] struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Job     T      `json:"job"`
}

// jobVersion must rise whenever any kind of job or of result changes.
const jobVersion = 4

// writeJob puts a job in a rollout's folder. A result stays only if it is of that very job.
// So a run that another version of mlpolicy began builds again, under the policies that it saved.
func writeJob(dir string, job Job) error {
	text, err := json.MarshalIndent(envelope[Job]{jobVersion, job.Kind(), job}, "", "\t")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, jobFile)
	if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return nil
	}
	if err := os.RemoveAll(filepath.Join(dir, resultFile)); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}

// ReadJob returns the job in a rollout's folder. Kinds has an empty job of each kind, of which it fills one.
func ReadJob(dir string, kinds ...Job) (Job, error) {
	text, err := os.ReadFile(filepath.Join(dir, jobFile))
	if err != nil {
		return nil, fmt.Errorf("%s holds no job that train has prepared: %w", dir, err)
	}
	var e envelope[json.RawMessage]
	err = json.Unmarshal(text, &e)
	i := slices.IndexFunc(kinds, func(job Job) bool { return job.Kind() == e.Kind })
	if err != nil || e.Version != jobVersion || i < 0 || json.Unmarshal(e.Job, kinds[i]) != nil {
		return nil, fmt.Errorf("the job in %s is damaged, or comes from another version of mlpolicy", dir)
	}
	return kinds[i], nil
}

// RunJob runs a job in a rollout's folder, unless that has its result.
func RunJob(ctx context.Context, dir string, job Job) error {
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
	policy := filepath.Join(dir, modelDir)
	if !exists(policy) {
		policy = ""
	}
	return job.Run(ctx, dir, policy)
}

func isDone(dir string) bool { return exists(filepath.Join(dir, resultFile)) }

// A Cost is what training lowers for one program, such as its linked size in bytes.
type Cost struct {
	Program string
	Value   float64
}

// A result is the contents of a build's result file.
type result[T any] struct {
	Costs   []Cost
	Details T
}

// WriteResult ends a job that has built some programs. The details are for its learner, in any form that gob takes.
func WriteResult[T any](dir string, costs []Cost, details T) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(result[T]{costs, details}); err != nil {
		return err
	}
	anyFile := files.StartsWith("a rollout's result", "")
	return files.Write(filepath.Join(dir, resultFile), data.Bytes(), anyFile)
}

// ReadResult returns what [WriteResult] wrote in dir.
func ReadResult[T any](dir string) (costs []Cost, details T, err error) {
	var r result[T]
	path := filepath.Join(dir, resultFile)
	data, err := os.ReadFile(path)
	if err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&r) != nil {
		err = fmt.Errorf("%s is damaged; remove it to run that rollout again", path)
	}
	return r.Costs, r.Details, err
}
