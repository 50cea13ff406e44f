package train

// This file is the part of [Reinforce] that runs rollouts and scores policies.
//
// A policy's score is its mean reward on fixed seeds, with no exploring. The highest of many scores
// owes something to luck, so the figures on the card come from seeds that nothing else has used.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
)

// The first number of the seeds for each use.
const (
	scoringSeeds   = 0
	judgingSeeds   = 1 << 12
	exploringSeeds = 1 << 13
)

// workSeed returns the seed with a given number. They are consecutive, so that a pass which takes
// its seed modulo the size of its corpus goes through all of it, and they fit in an int32.
func (m *reinforceMethod) workSeed(number int) uint64 {
	const span = 1 << 29
	return span + m.random(0).Uint64N(span) + uint64(number)
}

// timedRoll runs rollouts afresh, and notes how long they took.
func (m *reinforceMethod) timedRoll(ctx context.Context, rollouts []Rollout, title string) error {
	start := time.Now()
	err := m.rollAfresh(ctx, rollouts, title)
	m.PerRollout = time.Since(start) / time.Duration(len(rollouts))
	return err
}

// read returns the episodes of finished rollouts, with a sample of at most limit decisions.
func (m *reinforceMethod) read(rollouts []Rollout, limit int, random *rand.Rand) (*episode.Set, error) {
	logs := make([][]string, len(rollouts))
	for i, r := range rollouts {
		var err error
		logs[i], err = logfile.Find([]string{filepath.Join(r.Dir, resultFile)})
		if err != nil {
			return nil, err
		}
	}
	if m.schema == nil {
		if err := m.readSchema(slices.Concat(logs...)); err != nil {
			return nil, err
		}
	}
	set := episode.NewSet(m.schema, limit, random)
	for i, r := range rollouts {
		err := set.ReadRun(r.Seed, logs[i])
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("%w; the command must close its log before it exits", err)
		}
		if err != nil {
			return nil, err
		}
		if set.BadReward != nil {
			return nil, fmt.Errorf("%s: %w, and rewards must be finite", filepath.Join(r.Dir, resultFile), set.BadReward)
		}
	}
	return set, nil
}

// readSchema takes the meaning of the columns from the first log that is not empty.
func (m *reinforceMethod) readSchema(paths []string) error {
	for log, err := range logfile.Each(paths) {
		if err != nil {
			return err
		}
		if log.Header().Score == nil {
			return errors.New("the command writes no rewards: its log has no score, so it must set LogOptions.Rewards, and call Reward")
		}
		m.schema, err = episode.NewSchema(log.Header(), m.Columns)
		return log.Blame(err)
	}
	return errors.New("the command's log is empty: it must close the log before it exits")
}

// rewards returns what a model, or the heuristic if that is nil, earns on each of the seeds from firstSeed on.
func (m *reinforceMethod) rewards(ctx context.Context, model *graph.Graph, firstSeed int, title string) ([]float64, error) {
	rollouts := make([]Rollout, m.Scoring)
	for i := range rollouts {
		rollouts[i] = Rollout{Dir: m.scratchDir(i), Purpose: Measure, Policy: NewPolicy(model), Seed: m.workSeed(firstSeed + i)}
	}
	if err := m.timedRoll(ctx, rollouts, title); err != nil {
		return nil, err
	}
	set, err := m.read(rollouts, 0, m.random(0))
	if err != nil {
		return nil, err
	}
	return set.Rewards(), nil
}

// score returns the mean reward of a model, or of the heuristic if that is nil, on the first round's seeds.
func (m *reinforceMethod) score(ctx context.Context, model *graph.Graph) (float64, error) {
	rewards, err := m.rewards(ctx, model, scoringSeeds, m.title()+", scoring")
	if err != nil {
		return 0, err
	}
	return stat.Mean(rewards, nil), nil
}

// startScores sets the scores that a new policy has to beat, from the first round's episodes.
// An initial model takes the heuristic's place, here and in every figure, so the pass need not have a heuristic.
func (m *reinforceMethod) startScores(first *episode.Set) {
	m.HeuristicScore = first.MeanReward()
	if m.Init.Graph != nil {
		m.BestScore = m.HeuristicScore
	}
}

// rival names what the policy is compared with.
func (m *reinforceMethod) rival() string {
	if m.Init.Graph != nil {
		return "initial model"
	}
	return "heuristic"
}

// scoreLatest scores the policy in training, and keeps it if it is the best so far.
func (m *reinforceMethod) scoreLatest(ctx context.Context) (err error) {
	m.LatestScore, err = m.score(ctx, m.agent.Greedy(m.agent.Weights()))
	if err != nil {
		return err
	}
	m.Unscored = 0
	isFirst := m.Best == nil && m.Init.Graph == nil
	if !isFirst && m.LatestScore <= m.BestScore {
		return nil
	}
	m.Best, m.BestScore = slices.Clone(m.agent.Weights()), m.LatestScore
	m.hasNewBest = true
	return nil
}

// publishBest writes the best policy so far to the output folder, unless it is there already.
func (m *reinforceMethod) publishBest() error {
	if !m.hasNewBest {
		return nil
	}
	m.hasNewBest = false
	m.record.Features = m.agent.Ranges()
	m.record.Summary = fmt.Sprintf("Training has not finished. This is its best model so far, which earns %.6g where the %s earns %.6g.",
		m.BestScore, m.rival(), m.HeuristicScore)
	return m.publish(NewPolicy(m.best()))
}

// best returns the model with the highest score so far.
func (m *reinforceMethod) best() *graph.Graph {
	if m.Best == nil {
		return m.Init.Graph
	}
	return m.agent.Greedy(m.Best)
}

// gainPercent compares two rewards. It is 0 if the heuristic's is.
func gainPercent(reward, heuristic float64) float64 {
	if heuristic == 0 {
		return 0
	}
	return 100 * (reward - heuristic) / math.Abs(heuristic)
}

// finish lets the last policy and the best compete on new seeds, and returns the winner.
func (m *reinforceMethod) finish(ctx context.Context) (*Policy, error) {
	if err := m.publishBest(); err != nil {
		return nil, err
	}
	contenders := []*graph.Graph{m.Init.Graph, m.agent.Greedy(m.agent.Weights())} // The heuristic, or what takes its place, comes first.
	if !slices.Equal(m.Best, m.agent.Weights()) {
		contenders = append(contenders, m.best())
	}
	var rewards [][]float64
	winner := 1
	for i, model := range contenders {
		earned, err := m.rewards(ctx, model, judgingSeeds, "measuring")
		if err != nil {
			return nil, err
		}
		rewards = append(rewards, earned)
		if i > winner && stat.Mean(earned, nil) > stat.Mean(rewards[winner], nil) {
			winner = i
		}
	}
	isNotZero := func(reward float64) bool { return reward != 0 }
	if m.Total > 0 && !m.Informed && !slices.ContainsFunc(slices.Concat(rewards...), isNotZero) {
		return nil, errZeroRewards
	}
	m.report(m.record, rewards[0], rewards[winner])
	return NewPolicy(contenders[winner]), nil
}

// report completes the record from the rewards of the heuristic and of the policy on the same seeds.
func (m *reinforceMethod) report(r *Record, heuristic, ours []float64) {
	gains := floats.SubTo(make([]float64, len(ours)), ours, heuristic)
	gain, deviation := stat.MeanStdDev(gains, nil)
	standardError := stat.StdErr(deviation, float64(len(gains)))
	before, after := stat.Mean(heuristic, nil), stat.Mean(ours, nil)

	r.Features = m.agent.Ranges()
	r.HeldOut.Columns = []string{"work", "gain %", m.rival() + "'s reward", "policy's reward", "standard error of the difference"}
	r.HeldOut.Add(fmt.Sprintf("%d new seeds", len(ours)), gainPercent(after, before), before, after, standardError)
	r.Summary = fmt.Sprintf("The model decides %s, which is %s. It learned from %d runs of the command, by %s.",
		m.schema.Point.Decision.Name, m.agent.Decision(), m.Total, m.methodName())
	if !(gain > 2*standardError) {
		warning := "does not clearly beat the " + m.rival()
		r.Summary += " It " + warning + "."
		m.notef("the model %s: try a larger --budget, or features that say more", warning)
	}
}
