package train

import (
	"context"
	"math/rand/v2"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies"
)

// An Environment is a compiler together with some work for it. Given a model and a seed,
// it does that work once and records what came of the model's decisions. That is a rollout.
//
// A rollout is a folder that holds all that it needs, so any machine that sees the folder can run it.
type Environment interface {
	// Task describes the environment. It does not change.
	Task() *Task
	// Prepare writes a rollout's job into r.Dir. The folder exists, and its [ModelDir] holds r.Model.
	Prepare(r Rollout) error
	// Run does the job in dir, and ends by writing [ResultFile] there, whole or not at all.
	// Under a launcher, `mlpolicy rollout DIR` does the same in another process.
	Run(ctx context.Context, dir string) error
}

// The parts of a rollout's folder that every environment shares.
const (
	// ModelDir holds the model, unless the compiler's own heuristic decides.
	ModelDir = "model"
	// ResultFile marks the rollout as done. What it holds is the environment's business.
	ResultFile = "result"
)

// A Task is what the training loop must know of an [Environment] before it starts.
type Task struct {
	// Identity holds everything that decides the results, as values that %#v prints in full.
	// Only a run with the same identity and options resumes from a checkpoint.
	Identity []any
	// Corpus describes the work, in lines for the model card.
	Corpus []string
	// Noun is the plural for rollouts in the line of progress, such as "builds".
	Noun string
	// CPUs is how many processors one rollout can keep busy.
	CPUs int

	// The rest is for a [Critic].

	// Point is the question, whose answer is one yes or no. Its features make up a row.
	Point *policies.Point
	// Figures names the columns of the learning curve.
	Figures []string
	// Start is the policy to explore from if the user gives none, and Baseline the one for
	// the [Baseline] rollout. Where either is nil, the compiler's own heuristic decides.
	Start, Baseline *graph.Graph
}

// A Rollout is one run of an environment's work.
type Rollout struct {
	Dir     string
	Purpose Purpose
	Round   int          // from 0
	Model   *graph.Graph // nil for the compiler's own heuristic
	Seed    uint64
}

// A Purpose says why a rollout is run.
type Purpose int

const (
	// Explore is for learning. A [Critic] reverses some of the model's decisions, chosen by the seed.
	Explore Purpose = iota
	// Baseline is a [Critic]'s very first rollout, with which it compares the others. It reverses nothing.
	Baseline
	// Measure judges a policy. It reverses nothing, and uses the held-out work if there is any.
	Measure
)

// A Critic is an environment that assigns credit itself: from what it knows of its compiler,
// it works out what each yes or no was worth.
type Critic interface {
	Environment
	// Observe takes in a finished rollout. The [Baseline] comes first, and then those that explore,
	// in order. A resumed run observes them all again.
	Observe(r Rollout) error
	// Assess returns the credit that all the rollouts so far imply. If that takes learning,
	// it should go over the decisions about passes times; see [Steps].
	Assess(ctx context.Context, passes int, random *rand.Rand) (*Credit, error)
	// Report compares the two [Measure] rollouts. It returns the results and the summary for the card.
	Report(heuristic, policy Rollout) (results Table, summary string, err error)
}

// Credit says what the decisions that a [Critic] has observed are worth.
type Credit struct {
	// Rows is the number of distinct rows of features, and Row returns one as a log would hold it.
	Rows int
	Row  func(i int) []byte
	// Advantages returns for each row what yes gains over no, summed over the decisions that have
	// that row, in any unit. Since that may depend on the other decisions, yes gives the probability
	// that the policy in training says yes to each row. It is nil at first.
	Advantages func(yes []float64) []float64
	// Policy is set instead by a critic that has searched for the next policy itself.
	Policy *graph.Graph
	// Figures has a value for each of [Task.Figures].
	Figures []float64
}

// Steps returns the number of gradient steps for some passes over some rows.
func Steps(passes, rows int) int {
	const least = 200 // for Adam to settle, however few the rows
	return least + passes*rows/learn.Batch
}
