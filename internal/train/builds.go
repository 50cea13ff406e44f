package train

// This file is the method for a compiler whose rollouts build programs, and show the size or the score of each function.
//
// Each round builds the programs with some of the latest policy's decisions reversed. The environment's own
// step then learns the next policy afresh, from every build so far. So the rollouts' folders, which hold
// their policies, are all that it takes to resume. At the end the policy is measured against the heuristic.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// Builds is an environment whose jobs end with [WriteResult], together with the step that learns from them.
// T is the type of a result's details.
type Builds[T any] struct {
	// These are as in [Environment].
	Job      func(Rollout) Job
	Identity []any
	Corpus   []string
	// Baseline is the policy of the very first build, and Start the one that the first round explores around.
	Baseline, Start *Policy
	// Observe takes in a finished build. The [Baseline] comes first, and a resumed run shows every build again.
	Observe func(T) error
	// Improve is the step of training: from all the builds so far, it makes a better policy.
	Improve func(context.Context, Step) (*Lesson, error)
	// Figures names the figures of the learning curve. The first is the change in cost from the baseline
	// to the round's last build, and the others are those of a [Lesson].
	Figures []string
	// Results names the columns of the final table: a program, its change, and its costs under the heuristic and the policy.
	Results []string
}

// A Step says how to learn in one round.
type Step struct {
	// Builds is how many have been observed.
	Builds int
	// IsLast is set if the policy will be measured and kept. Any other only has to explore in the right places.
	IsLast bool
	// Passes is how hard to work: about how many times a learner should go over the decisions.
	Passes int
	Random *rand.Rand
	// Status shows what the step is doing, in the line of progress.
	Status func(doing string)
}

// A Lesson is what a step has learned.
type Lesson struct {
	Policy  *Policy
	Figures []float64
	// Summary and Ranges are for the [Record].
	Summary string
	Ranges  []learn.Range
}

// Train learns a policy, and writes its folder. The options must give the rounds and the rollouts.
// The first round has twice as many, and the baseline. A budget may cut the later rounds.
func (b *Builds[T]) Train(ctx context.Context, o Options) (*Record, error) {
	env := Environment{Job: b.Job, Corpus: b.Corpus, Noun: "builds", CPUs: runtime.GOMAXPROCS(0)}
	m := &buildMethod[T]{loop: &loop{Options: &o, env: env}, builds: b, rounds: o.Rounds, lesson: &Lesson{Policy: b.Start}}
	return m.run(ctx, m, b.identity(&o))
}

// CanResume reports whether [Builds.Train] would go on from a checkpoint.
func (b *Builds[T]) CanResume(o Options) bool {
	return exists(filepath.Join(o.workspace(b.identity(&o)), checkpointFile))
}

func (b *Builds[T]) identity(o *Options) []any {
	return slices.Concat(b.Identity, []any{o.Rounds, o.Rollouts})
}

type buildMethod[T any] struct {
	*loop
	builds *Builds[T]
	rounds int      // as many as the budget allows
	costs  [][]Cost // of the programs in each build that has been observed
	lesson *Lesson  // the latest
}

func (m *buildMethod[T]) begin(context.Context) ([]string, error) {
	return append([]string{"round"}, m.builds.Figures...), nil
}

func (m *buildMethod[T]) isOver(rounds int) bool { return rounds >= m.rounds }

// plan returns a round's rollouts, under the latest policy.
func (m *buildMethod[T]) plan(round int) (rollouts []Rollout) {
	count := m.Rollouts
	if round == 0 {
		count *= 2 // since it knows least
		rollouts = append(rollouts, Rollout{Dir: m.rolloutDir(round, 0), Purpose: Baseline, Policy: m.builds.Baseline})
	}
	for i := 1; i <= count; i++ {
		seed := m.random(stream(round, i)).Uint64()
		rollouts = append(rollouts, Rollout{Dir: m.rolloutDir(round, i), Purpose: Explore, Round: round, Policy: m.lesson.Policy, Seed: seed})
	}
	return rollouts
}

// save writes the latest policy into the folders of the next round, where a resumed run finds it.
func (m *buildMethod[T]) save(c *checkpoint) error { return m.writePolicies(c.Done) }

func (m *buildMethod[T]) writePolicies(round int) error {
	for _, r := range m.plan(round) {
		if err := r.Policy.Write(filepath.Join(r.Dir, modelDir)); err != nil {
			return err
		}
	}
	return nil
}

func (m *buildMethod[T]) resume(ctx context.Context, c *checkpoint) error {
	if m.isOver(c.Done) {
		return m.damaged(errOtherRun)
	}
	m.notef("resuming after round %d of %d", c.Done, m.rounds)
	for round := range c.Done {
		if err := m.observe(ctx, round); err != nil {
			return err
		}
	}
	return nil
}

func (m *buildMethod[T]) title(round int) string {
	return fmt.Sprintf("round %d of %d", round+1, m.rounds)
}

// observe runs those of a round's rollouts that have no result yet, and shows them all to the environment.
func (m *buildMethod[T]) observe(ctx context.Context, round int) error {
	rollouts := m.plan(round)
	// A rollout with no policy would be taken for one of the heuristic.
	if slices.ContainsFunc(rollouts, func(r Rollout) bool { return !exists(filepath.Join(r.Dir, modelDir)) }) {
		return m.damaged(errors.New("the folder of one of its rollouts has lost its model"))
	}
	if err := m.roll(ctx, rollouts, m.title(round)); err != nil {
		return err
	}
	for _, r := range rollouts {
		costs, details, err := ReadResult[T](r.Dir)
		if err != nil {
			return err
		}
		m.costs = append(m.costs, costs)
		if len(costs) != len(m.costs[0]) {
			return errOtherPrograms
		}
		if err := m.builds.Observe(details); err != nil {
			return err
		}
	}
	return nil
}

var errOtherPrograms = errors.New("two rollouts have other programs: the source changed during training")

func (m *buildMethod[T]) learn(ctx context.Context, round int) (_ []float64, err error) {
	const exploringPasses, lastPasses = 3, 8
	if round == 0 {
		if err := m.writePolicies(round); err != nil {
			return nil, err
		}
	}
	start := time.Now()
	if err := m.observe(ctx, round); err != nil {
		return nil, err
	}
	m.keepToBudget(round, time.Since(start)/time.Duration(len(m.plan(round))))

	step := Step{
		Builds: len(m.costs),
		IsLast: m.isOver(round + 1),
		Passes: exploringPasses,
		Random: m.random(stream(round, 0)), // that of the baseline, which needs none
		Status: func(doing string) { m.status("%s: %s", m.title(round), doing) },
	}
	if step.IsLast {
		step.Passes = lastPasses
	}
	m.lesson, err = m.builds.Improve(ctx, step)
	if err != nil {
		return nil, err
	}
	return append([]float64{meanChange(m.costs[0], m.costs[len(m.costs)-1])}, m.lesson.Figures...), nil
}

// keepToBudget makes a round the last if there is no time for another, and for the measuring after it.
func (m *buildMethod[T]) keepToBudget(round int, perRollout time.Duration) {
	const measuring, learning = 2, 2 // as a number of rollouts; learning takes about one, in this round and the next
	needed := perRollout * time.Duration(m.Rollouts+measuring+learning)
	if m.Budget > 0 && m.elapsed()+needed > m.Budget && round+1 < m.rounds {
		m.notef("the budget allows only %d of %d rounds", round+1, m.rounds)
		m.rounds = round + 1
	}
}

func (m *buildMethod[T]) finish(ctx context.Context) (*Policy, error) {
	heuristic := Rollout{Dir: filepath.Join(m.dir, "stock"), Purpose: Measure}
	ours := Rollout{Dir: filepath.Join(m.dir, "policy"), Purpose: Measure, Policy: m.lesson.Policy}
	if err := m.rollAfresh(ctx, []Rollout{heuristic, ours}, "measuring"); err != nil {
		return nil, err
	}
	before, _, errBefore := ReadResult[T](heuristic.Dir)
	after, _, errAfter := ReadResult[T](ours.Dir)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	if len(before) != len(after) {
		return nil, errOtherPrograms
	}
	r := m.record
	r.Summary, r.Features, r.HeldOut.Columns = m.lesson.Summary, m.lesson.Ranges, m.builds.Results
	for i, cost := range before {
		r.HeldOut.Add(cost.Program, meanChange(before[i:i+1], after[i:i+1]), cost.Value, after[i].Value)
	}
	if len(before) > 1 {
		r.HeldOut.Add("geometric mean", meanChange(before, after))
	}
	if change := meanChange(before, after); change > 0 {
		r.Summary += fmt.Sprintf(" It loses to the compiler's own heuristic, by %.2g%%.", change)
	}
	return m.lesson.Policy, nil
}

// meanChange returns the geometric mean of the changes in some programs' costs, in percent.
func meanChange(before, after []Cost) float64 {
	sum := 0.0
	for i := range before {
		sum += math.Log(after[i].Value / before[i].Value)
	}
	return 100 * math.Expm1(sum/float64(len(before)))
}
