package train

// This file is the method for a compiler that only logs rewards. It plans each round's rollouts and hands
// their logs to an agent of package rl. Scoring policies is in judge.go, and keeping to the budget in pace.go.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/internal/train/rl"
	"github.com/mlpolicy/mlpolicy/policies"
)

// Reinforce trains a policy by reinforcement learning, and writes its folder.
// The result of each of the environment's rollouts must be a log with rewards, or a folder of them.
// The options must limit the budget or the rounds. If they do not give the rollouts of a round,
// those follow how much a rollout yields and how long it takes.
//
// The first round runs the heuristic, or the initial model, and imitates it. Each later one runs groups of
// rollouts that do the same work with different decisions, and learns from how their rewards differ.
// Now and then the policy is scored, with no exploring, on the first round's work. The best so far is
// kept in the output folder. At the end, the best and the last compete on new work; see judge.go.
func Reinforce(ctx context.Context, env Environment, o Options) (*Record, error) {
	m := &reinforceMethod{loop: &loop{Options: &o, env: env}}
	// Neither the budget nor the rounds are part of the identity, so a run may be resumed with others.
	return m.run(ctx, m, slices.Concat(env.Identity, []any{o.Init.Hash, o.Columns, o.Rollouts}))
}

type reinforceMethod struct {
	*loop
	reinforceState
	schema     *episode.Schema
	agent      *rl.Agent
	hasNewBest bool // the output folder lacks the best policy
}

// reinforceState is what a checkpoint holds besides the learners. The rest follows from the first round's logs.
type reinforceState struct {
	// Scoring is the number of seeds on which a policy is scored, which the first round has used.
	Scoring int `json:"scoring"`
	// RoundSize is the number of rollouts in the next round, and Progress the share of training that is done before it.
	RoundSize int     `json:"rollouts"`
	Progress  float64 `json:"progress"`
	// PerRollout is the wall time of a rollout, when many run at once.
	PerRollout time.Duration `json:"per_rollout"`
	// Unscored counts the rollouts since the policy was last scored, and Total all that have explored.
	Unscored int `json:"unscored"`
	Total    int `json:"total"`
	// EvolutionLimit is how many rollouts go to evolution strategies, before the policy gradient takes over.
	EvolutionLimit int `json:"evolution_limit"`
	// Informed is set once the rewards have depended on the decisions.
	Informed bool `json:"informed"`

	HeuristicScore float64 `json:"heuristic_score"`
	LatestScore    float64 `json:"latest_score"`
	BestScore      float64 `json:"best_score"`

	Horizon rl.Horizon `json:"horizon"`
	// Best holds the best policy's weights. It is nil while the initial model is the best.
	Best []float32 `json:"best"`
}

const (
	// groupSize is how many rollouts do the same work. Each is compared with the mean of the others.
	groupSize = 4
	// mostDecisions bounds those that a round learns from, and so its time and memory.
	mostDecisions = 1 << 15
	mostRollouts  = 256
)

// The random streams of a round.
const (
	planStream = iota
	learnStream
)

func (m *reinforceMethod) begin(context.Context) ([]string, error) {
	return []string{"round", "gain on the " + m.rival() + " %", "reward", "reward while exploring", "seconds"}, nil
}

func (m *reinforceMethod) isOver(int) bool { return m.Progress >= 1 }

// explore returns the rollouts of a later round. If it evolves, it also returns a trial for each pair of them.
func (m *reinforceMethod) explore(round int) (rollouts []Rollout, trials []learn.Trial) {
	random := m.random(stream(round, planStream))
	for i := range m.RoundSize {
		var model *graph.Graph
		switch {
		case !m.evolves():
			model = m.agent.Exploring(m.Progress, random)
		case i%2 == 0:
			trials = append(trials, m.agent.NewTrial(m.evolutionProgress(), random))
			model = m.agent.Mutant(trials[i/2], +1)
		default:
			model = m.agent.Mutant(trials[i/2], -1)
		}
		seed := m.workSeed(exploringSeeds + (m.Total+i)/groupSize)
		rollouts = append(rollouts, Rollout{Dir: m.scratchDir(i), Purpose: Explore, Round: round, Policy: NewPolicy(model), Seed: seed})
	}
	return rollouts, trials
}

// scratchDir returns the folder of a rollout whose result is read at once. Only the first round's logs are needed to resume.
func (m *reinforceMethod) scratchDir(index int) string {
	return filepath.Join(m.dir, fmt.Sprint("run-", index))
}

// firstRollouts returns some of the first round's rollouts.
func (m *reinforceMethod) firstRollouts(from, to int) (rollouts []Rollout) {
	for i := from; i < to; i++ {
		rollouts = append(rollouts, Rollout{Dir: m.rolloutDir(0, i), Purpose: Measure, Policy: NewPolicy(m.Init.Graph), Seed: m.workSeed(scoringSeeds + i)})
	}
	return rollouts
}

func (m *reinforceMethod) learn(ctx context.Context, round int) (_ []float64, err error) {
	start := time.Now()
	var exploringReward float64
	if round == 0 {
		err = m.imitate(ctx)
		exploringReward = m.HeuristicScore
	} else {
		exploringReward, err = m.improve(ctx, round)
	}
	if err != nil {
		return nil, err
	}
	m.advance(round, time.Since(start))
	if m.isScoringDue() {
		err = m.scoreLatest(ctx)
	}
	seconds := math.Round(10*m.elapsed().Seconds()) / 10
	return []float64{gainPercent(m.LatestScore, m.HeuristicScore), m.LatestScore, exploringReward, seconds}, err
}

// imitate is the first round. It runs the heuristic on more and more seeds, until it has seen enough of it.
// The first rollout runs alone, so that a mistake shows at once.
func (m *reinforceMethod) imitate(ctx context.Context) error {
	var set *episode.Set
	for count := 1; count > m.Scoring; {
		rollouts := m.firstRollouts(m.Scoring, count)
		// What an earlier run left may come from a pass that has been mended since.
		if err := m.timedRoll(ctx, rollouts, "running the "+m.rival()); err != nil {
			return err
		}
		m.Scoring = count
		var err error
		set, err = m.readFirstRound()
		if err != nil {
			return err
		}
		isEnough := rl.Sufficiency(set) >= 1
		hasTime := m.PerRollout*time.Duration(count) < m.roundTime()
		switch {
		case m.Rollouts > 0:
			count = wholeGroups(m.Rollouts)
		case count < groupSize:
			count = m.leastRollouts()
		case !isEnough && hasTime:
			count = min(2*count, mostRollouts)
		}
	}
	if err := m.newAgent(set); err != nil {
		return err
	}
	if err := m.chooseMethod(ctx, set); err != nil {
		return err
	}
	m.RoundSize = m.Scoring
	m.announce()
	m.status("imitating the %s", m.rival())
	if err := m.agent.Imitate(ctx, set, m.random(stream(0, learnStream))); err != nil {
		return err
	}
	m.startScores(set)
	return nil
}

// announce says what the decision has been taken to be, since the logs may not show all of it.
func (m *reinforceMethod) announce() {
	point := m.schema.Point
	hint := ""
	if point.Kind == policies.Choice && len(point.Choices) == 0 {
		hint = " (--choices gives other values)"
	}
	m.notef("taking %s to be %s%s", point.Decision.Name, m.agent.Decision(), hint)
}

// methodName says for the card how the policy has learned.
func (m *reinforceMethod) methodName() string {
	switch {
	case m.EvolutionLimit == 0:
		return "a policy gradient"
	case m.evolves():
		return "evolution strategies"
	}
	return "evolution strategies and then a policy gradient"
}

func (m *reinforceMethod) readFirstRound() (*episode.Set, error) {
	return m.read(m.firstRollouts(0, m.Scoring), mostDecisions, m.random(stream(0, planStream)))
}

// newAgent makes an untrained agent from the first round's episodes. A resumed run makes the same one.
func (m *reinforceMethod) newAgent(first *episode.Set) (err error) {
	if first.Usable == 0 {
		return errors.New("the command's logs hold no decision that a model could have made")
	}
	m.agent, err = rl.NewAgent(first, m.Hidden, m.random(stream(0, planStream)))
	return err
}

// chooseMethod decides whether to start with evolution strategies. It may repeat the first round, to look for noise.
func (m *reinforceMethod) chooseMethod(ctx context.Context, first *episode.Set) error {
	if !rl.HasFewRewards(first) {
		return nil
	}
	again, err := m.score(ctx, m.Init.Graph)
	m.EvolutionLimit = m.agent.EvolutionLimit(again != first.MeanReward())
	return err
}

func (m *reinforceMethod) evolves() bool { return m.Total < m.EvolutionLimit }

// evolutionProgress is like Progress, but reaches 1 when evolution ends.
func (m *reinforceMethod) evolutionProgress() float64 {
	return max(m.Progress, float64(m.Total)/float64(m.EvolutionLimit))
}

// improve is any later round. It returns the mean reward of the rollouts.
func (m *reinforceMethod) improve(ctx context.Context, round int) (float64, error) {
	rollouts, trials := m.explore(round)
	if err := m.timedRoll(ctx, rollouts, m.title()); err != nil {
		return 0, err
	}
	random := m.random(stream(round, learnStream))
	set, err := m.read(rollouts, mostDecisions, random)
	if err != nil {
		return 0, err
	}
	if m.evolves() {
		for i := range trials {
			trials[i].Gain = set.Runs[2*i].Reward - set.Runs[2*i+1].Reward
		}
		m.agent.Evolve(trials, m.evolutionProgress())
	} else if err := m.agent.Improve(ctx, set, m.Progress, random); err != nil {
		return 0, err
	}
	m.Total += len(rollouts)
	m.Unscored += len(rollouts)
	m.resize(set)
	return set.MeanReward(), m.checkInformed(set)
}

// title starts the line of progress.
func (m *reinforceMethod) title() string {
	round := len(m.record.Curve.Rows) + 1
	return fmt.Sprintf("%.0f%%, round %d, best gain %+.2f%%", 100*m.Progress, round, gainPercent(m.BestScore, m.HeuristicScore))
}

var errZeroRewards = errors.New("the command writes no rewards: all of them are 0, so it must call Reward")

// checkInformed fails if many rollouts have explored, and none has earned other than its siblings did.
func (m *reinforceMethod) checkInformed(set *episode.Set) error {
	decisionsDiffer := false
	for group := range slices.Chunk(set.Runs, groupSize) {
		for _, run := range group[1:] {
			decisionsDiffer = decisionsDiffer || run.Decisions != group[0].Decisions
			m.Informed = m.Informed || decisionsDiffer && run.Rewards != group[0].Rewards
		}
	}
	const (
		manyRollouts, manyDecisions = 4 * groupSize, 2000
		veryManyRollouts            = 64 * groupSize // since only a rare decision may matter
	)
	isClear := m.Total >= manyRollouts && m.Total*set.Usable/len(set.Runs) >= manyDecisions
	switch {
	case m.Informed, !isClear:
		return nil
	case !decisionsDiffer:
		return fmt.Errorf("the command logs the same decisions whatever the model: it must open the one that $%s names, if that is set", modelVariable)
	case !set.Rewarded:
		return errZeroRewards
	case m.Total < veryManyRollouts:
		return nil
	}
	return errors.New("the command's rewards are the same whatever is decided, so there is nothing to learn from them")
}

func (m *reinforceMethod) save(c *checkpoint) (err error) {
	if err := m.publishBest(); err != nil {
		return err
	}
	m.Horizon = m.agent.Horizon
	for _, l := range m.agent.Learners() {
		c.Learners = append(c.Learners, l.State())
	}
	c.Method, err = json.Marshal(m.reinforceState)
	return err
}

func (m *reinforceMethod) resume(ctx context.Context, c *checkpoint) error {
	if err := json.Unmarshal(c.Method, &m.reinforceState); err != nil {
		return m.damaged(err)
	}
	if m.Scoring < 1 || m.RoundSize < 1 || m.RoundSize%groupSize != 0 || max(m.Scoring, m.RoundSize) > MaxRollouts+groupSize {
		return m.damaged(errOtherRun)
	}
	m.notef("resuming after round %d", c.Done)
	first, err := m.readFirstRound()
	if err != nil {
		return m.damaged(err)
	}
	if err := m.newAgent(first); err != nil {
		return err
	}
	if err := c.restore(m.agent.Learners()...); err != nil {
		return m.damaged(err)
	}
	if m.Best != nil && len(m.Best) != len(m.agent.Weights()) || m.Best == nil && m.Init.Graph == nil {
		return m.damaged(errOtherRun)
	}
	m.agent.Horizon = m.Horizon
	// The pass may have been mended since, so its old scores are not trusted.
	m.HeuristicScore, err = m.score(ctx, m.Init.Graph)
	if err != nil {
		return err
	}
	m.BestScore, err = m.score(ctx, m.best())
	return err
}
