package train

// This file is the method for a compiler whose rollouts build programs, and show the size of each function.
//
// Each round builds the programs with some of the latest policy's decisions reversed. The environment's own
// step then learns the next policy afresh, from every build so far. So the rollouts' folders, which hold
// their policies, are all that it takes to resume. At the end the policy is measured against the heuristic.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// Builds is an environment whose jobs end with [WriteResult], together with the step that learns from them.
type Builds struct {
	Environment
	// Baseline is the policy of the very first build, and Start the one that the first round explores around.
	Baseline, Start *Policy
	// Improve is the step of training: rollouts in, a better policy out.
	Improve func(context.Context, Step) (*Lesson, error)
	// Figures names the figures of the learning curve. The first is the change in size from the baseline
	// to the round's last build, and the others are those of a [Lesson].
	Figures []string
	// Results names the columns of the final table: a program, its change, and its sizes under the heuristic and the policy.
	Results []string
}

// A Step is what there is to learn from in one round.
type Step struct {
	// Rollouts are those that no earlier step was given, in order. The first of all is the [Baseline].
	Rollouts []Rollout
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
func (b *Builds) Train(ctx context.Context, o Options) (*Record, error) {
	m := &buildMethod{loop: &loop{Options: &o, env: b.Environment}, builds: b, rounds: o.Rounds, lesson: &Lesson{Policy: b.Start}}
	return m.run(ctx, m, b.identity(&o))
}

// CanResume reports whether [Builds.Train] would go on from a checkpoint.
func (b *Builds) CanResume(o Options) bool {
	return exists(filepath.Join(o.workspace(b.identity(&o)), checkpointFile))
}

func (b *Builds) identity(o *Options) []any {
	return slices.Concat(b.Identity, []any{o.Rounds, o.Rollouts})
}

type buildMethod struct {
	*loop
	builds *Builds
	rounds int       // as many as the budget allows
	unseen []Rollout // those of a resumed run's earlier rounds, until a step has had them
	lesson *Lesson   // the latest
}

func (m *buildMethod) begin(context.Context) ([]string, error) {
	return append([]string{"round"}, m.builds.Figures...), nil
}

func (m *buildMethod) isOver(rounds int) bool { return rounds >= m.rounds }

// plan returns a round's rollouts, under the latest policy.
func (m *buildMethod) plan(round int) (rollouts []Rollout) {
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
func (m *buildMethod) save(c *checkpoint) error { return m.writePolicies(c.Done) }

func (m *buildMethod) writePolicies(round int) error {
	for _, r := range m.plan(round) {
		if err := r.Policy.Write(filepath.Join(r.Dir, modelDir)); err != nil {
			return err
		}
	}
	return nil
}

func (m *buildMethod) resume(ctx context.Context, c *checkpoint) error {
	if m.isOver(c.Done) {
		return m.damaged(errOtherRun)
	}
	for round := range c.Done {
		m.unseen = append(m.unseen, m.plan(round)...)
	}
	// A rollout with no policy would be taken for one of the heuristic.
	for _, r := range slices.Concat(m.unseen, m.plan(c.Done)) {
		if !exists(filepath.Join(r.Dir, modelDir)) {
			return m.damaged(fmt.Errorf("the policy in %s is gone", r.Dir))
		}
	}
	m.notef("resuming after round %d of %d", c.Done, m.rounds)
	return m.roll(ctx, m.unseen, "resuming")
}

func (m *buildMethod) learn(ctx context.Context, round int) ([]float64, error) {
	const exploringPasses, lastPasses = 3, 8
	if round == 0 {
		if err := m.writePolicies(round); err != nil {
			return nil, err
		}
	}
	title := fmt.Sprintf("round %d of %d", round+1, m.rounds)
	rollouts, start := m.plan(round), time.Now()
	if err := m.roll(ctx, rollouts, title); err != nil {
		return nil, err
	}
	m.keepToBudget(round, time.Since(start)/time.Duration(len(rollouts)))

	step := Step{
		Rollouts: slices.Concat(m.unseen, rollouts),
		IsLast:   m.isOver(round + 1),
		Passes:   exploringPasses,
		Random:   m.random(stream(round, 0)), // that of the baseline, which needs none
		Status:   func(doing string) { m.status("%s: %s", title, doing) },
	}
	if step.IsLast {
		step.Passes = lastPasses
	}
	m.unseen = nil
	before, after, err := readSizes(m.rolloutDir(0, 0), rollouts[len(rollouts)-1].Dir)
	if err != nil {
		return nil, err
	}
	m.lesson, err = m.builds.Improve(ctx, step)
	if err != nil {
		return nil, err
	}
	return append([]float64{meanChange(before, after)}, m.lesson.Figures...), nil
}

// keepToBudget makes a round the last if there is no time for another, and for the measuring after it.
func (m *buildMethod) keepToBudget(round int, perRollout time.Duration) {
	const measuring, learning = 2, 2 // as a number of rollouts; learning takes about one, in this round and the next
	needed := perRollout * time.Duration(m.Rollouts+measuring+learning)
	if m.Budget > 0 && m.elapsed()+needed > m.Budget && round+1 < m.rounds {
		m.notef("the budget allows only %d of %d rounds", round+1, m.rounds)
		m.rounds = round + 1
	}
}

func (m *buildMethod) finish(ctx context.Context) (*Policy, error) {
	heuristic := Rollout{Dir: filepath.Join(m.dir, "stock"), Purpose: Measure}
	ours := Rollout{Dir: filepath.Join(m.dir, "policy"), Purpose: Measure, Policy: m.lesson.Policy}
	if err := m.rollAfresh(ctx, []Rollout{heuristic, ours}, "measuring"); err != nil {
		return nil, err
	}
	before, after, err := readSizes(heuristic.Dir, ours.Dir)
	if err != nil {
		return nil, err
	}
	r := m.record
	r.Summary, r.Features, r.HeldOut.Columns = m.lesson.Summary, m.lesson.Ranges, m.builds.Results
	for i, size := range before {
		r.HeldOut.Add(size.Program, meanChange(before[i:i+1], after[i:i+1]), float64(size.Bytes), float64(after[i].Bytes))
	}
	if len(before) > 1 {
		r.HeldOut.Add("geometric mean", meanChange(before, after))
	}
	return m.lesson.Policy, nil
}

// readSizes returns the sizes of the same programs in two finished rollouts.
func readSizes(beforeDir, afterDir string) (before, after []Size, err error) {
	before, err = ReadResult(beforeDir, nil)
	if err != nil {
		return nil, nil, err
	}
	after, err = ReadResult(afterDir, nil)
	if err == nil && len(before) != len(after) {
		err = errors.New("two rollouts have other programs: the source changed during training")
	}
	return before, after, err
}

// meanChange returns the geometric mean of the changes in some programs' sizes, in percent.
func meanChange(before, after []Size) float64 {
	sum := 0.0
	for i := range before {
		sum += math.Log(float64(after[i].Bytes) / float64(before[i].Bytes))
	}
	return 100 * math.Expm1(sum/float64(len(before)))
}
