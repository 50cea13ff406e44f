package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// CriticOptions configure [WithCritic].
type CriticOptions struct {
	Options
	Rounds   int
	Rollouts int // in each round; the first has twice as many, and the baseline
}

// WithCritic trains a policy against an environment that assigns credit itself, and writes its folder.
//
// Each round explores around the latest policy. The critic then assesses every rollout so far,
// and a [classifier] learns the next policy afresh from its advantages. So the rollouts' folders
// are all that it takes to resume.
func WithCritic(ctx context.Context, critic Critic, o CriticOptions) (*Record, error) {
	task := critic.Task()
	initial, g, err := o.initial()
	if err != nil {
		return nil, err
	}
	l := &loop{Options: &o.Options, env: critic, writeModel: WriteModel}
	m := &criticMethod{loop: l, critic: critic, rounds: o.Rounds, rollouts: o.Rollouts}
	if g != nil {
		m.initial, err = trainableYesNo(g, task)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be trained for %s: %w", o.Init, task.Point.Title, err)
		}
	}
	m.policy = cmp.Or(m.initial, task.Start)
	return m.run(ctx, m, initial, o.Rounds, o.Rollouts)
}

// trainableYesNo returns g in the form that training changes, if it can be trained and then saved.
func trainableYesNo(g *graph.Graph, task *Task) (*graph.Graph, error) {
	learner, err := newYesNoLearner(g, task.Point.Features)
	if err != nil {
		return nil, err
	}
	g = learner.Graph()
	_, err = tflite.Encode(g)
	return g, err
}

type criticMethod struct {
	*loop
	critic           Critic
	rounds, rollouts int
	initial          *graph.Graph // what each round's classifier starts from, or nil for a new network
	policy           *graph.Graph
	ranges           []learn.Range
}

func (m *criticMethod) columns() []string { return m.critic.Task().Figures }

func (m *criticMethod) title(round int) string {
	return fmt.Sprintf("round %d of %d", round+1, m.rounds)
}

func (m *criticMethod) save(*checkpoint) error { return nil }

func (m *criticMethod) resume(ctx context.Context, c *checkpoint) error {
	if c.Done >= m.rounds {
		return m.work.damaged(errOtherRun)
	}
	m.notef("resuming after round %d of %d", c.Done, m.rounds)
	for round := range c.Done {
		if err := m.observe(ctx, round, m.plan(round)); err != nil {
			return err
		}
	}
	return nil
}

func (m *criticMethod) plan(round int) []Rollout {
	if round >= m.rounds {
		return nil
	}
	var rollouts []Rollout
	count := m.rollouts
	if round == 0 {
		count *= 2 // since it knows least
		rollouts = append(rollouts, Rollout{Dir: m.rolloutDir(round, 0), Purpose: Baseline, Model: m.critic.Task().Baseline})
	}
	for i := 1; i <= count; i++ {
		seed := m.random(stream(round, i)).Uint64()
		rollouts = append(rollouts, Rollout{Dir: m.rolloutDir(round, i), Purpose: Explore, Round: round, Model: m.policy, Seed: seed})
	}
	return rollouts
}

// observe runs a round's rollouts, and shows them to the critic.
func (m *criticMethod) observe(ctx context.Context, round int, rollouts []Rollout) error {
	if err := m.roll(ctx, rollouts, m.title(round)); err != nil {
		return err
	}
	for _, r := range rollouts {
		if err := m.critic.Observe(r); err != nil {
			return err
		}
	}
	return nil
}

func (m *criticMethod) learn(ctx context.Context, round int, rollouts []Rollout) ([]float64, error) {
	start := m.elapsed()
	if err := m.observe(ctx, round, rollouts); err != nil {
		return nil, err
	}
	m.keepToBudget(round, (m.elapsed()-start)/time.Duration(len(rollouts)))
	// Only the last policy is kept. The others just have to explore in the right places.
	passes := 3
	if round == m.rounds-1 {
		passes = 8
	}
	random := m.random(stream(round, 0)) // that of the baseline, which needs none

	m.status("%s: learning what each decision is worth", m.title(round))
	credit, err := m.critic.Assess(ctx, passes, random)
	if err != nil {
		return nil, err
	}
	if credit.Rows == 0 {
		return nil, errors.New("the compiler asked for no decision, so there is nothing to learn")
	}

	if credit.Policy != nil {
		m.policy = credit.Policy
		m.ranges = credit.sample(m.critic.Task().Point, random).Ranges()
		return credit.Figures, nil
	}

	m.status("%s: learning the policy", m.title(round))
	c, err := newClassifier(m.critic.Task().Point, credit, m.initial, m.Hidden, random)
	if err != nil {
		return nil, err
	}
	if err := c.fit(ctx, Steps(passes, credit.Rows)); err != nil {
		return nil, err
	}
	m.policy, m.ranges = c.Graph(), c.ranges
	return credit.Figures, nil
}

// keepToBudget makes a round the last if there is no time for another, and for the measuring after it.
func (m *criticMethod) keepToBudget(round int, perRollout time.Duration) {
	const measuring, learning = 2, 2 // as a number of rollouts; learning takes about one, in this round and the next
	needed := perRollout * time.Duration(m.rollouts+measuring+learning)
	if m.Budget > 0 && m.elapsed()+needed > m.Budget && round+1 < m.rounds {
		m.notef("the budget allows only %d of %d rounds", round+1, m.rounds)
		m.rounds = round + 1
	}
}

func (m *criticMethod) finish(ctx context.Context, r *Record) (_ *graph.Graph, err error) {
	heuristic := Rollout{Dir: filepath.Join(m.work.dir, "stock"), Purpose: Measure}
	policy := Rollout{Dir: filepath.Join(m.work.dir, "policy"), Purpose: Measure, Model: m.policy}
	both := []Rollout{heuristic, policy}
	if err := m.prepare(both); err != nil {
		return nil, err
	}
	if err := m.roll(ctx, both, "measuring"); err != nil {
		return nil, err
	}
	r.Features = m.ranges
	r.HeldOut, r.Summary, err = m.critic.Report(heuristic, policy)
	return m.policy, err
}
